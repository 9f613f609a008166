project(
  'lacsh', 'c', 'cython',
  version: '0.2.0',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

subdir('lacsh/_kernels')

install_subdir(
  'lacsh',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_files: ['_kernels/meson.build'],
)
