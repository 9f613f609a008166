# Builds src/*.pyx into this package.
kernels = [
  'vector',
  'linalg',
  'variates',
  'correlation',
  'lattice',
  'spatial_inverse',
  'health',
  'treatment',
  'measurement',
  'adaptive',
  'mixture',
  'scale',
  'weights',
  'field',
  'vecchia',
  'sparse',
  'chain',
  'factors',
  'index',
  'modular',
  'joint',
  'marginal',
  'loadings',
  'collapsed',
  'gibbs',
  'dose',
  'evidence',
  'population',
  'scores',
  'redraw',
  'paths',
]

fs = import('fs')
cc = meson.get_compiler('c')
source = meson.project_source_root() / 'src'

numpy_include = run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true).stdout().strip()
numpy_dep = declare_dependency(
  compile_args: ['-I' + numpy_include, '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION'],
  dependencies: cc.find_library('m', required: false),
)

# Cython finds `lacsh._kernels.x` by its path, so the headers are laid out here as a package.
headers = [fs.copyfile('__init__.py')]
foreach name : kernels
  if fs.exists(source / name + '.pxd')
    headers += fs.copyfile(source / name + '.pxd')
  endif
endforeach
headers_dep = declare_dependency(sources: headers)

checked = get_option('boundscheck') ? 'True' : 'False'
directives = [
  '-X', 'boundscheck=@0@,initializedcheck=@0@,wraparound=False,cdivision=True'.format(checked),
  '-X', 'auto_pickle=False,binding=False,cpow=True',
]

# Memoryview support is compiled once and not into every module, which halves the build.
shared = custom_target(
  output: '_shared.c',
  command: [meson.get_compiler('cython').cmd_array(), '-3', '--generate-shared=@OUTPUT@'],
)
py.extension_module(
  '_shared', shared,
  override_options: ['optimization=1'],
  limited_api: '3.11', install: true, subdir: 'lacsh/_kernels',
)

# The vector loops may reorder their sums. Unlike -ffast-math, these flags keep NaN and infinity.
reorder = cc.get_argument_syntax() == 'gcc' ? ['-fassociative-math', '-fno-signed-zeros', '-fno-trapping-math'] : []
plain = cc.get_supported_arguments('-fno-math-errno', '-ffp-contract=fast')

foreach name : kernels
  py.extension_module(
    name, source / name + '.pyx',
    cython_args: directives + [
      '-I', meson.project_build_root(),
      '--module-name', 'lacsh._kernels.' + name,
      '--shared', 'lacsh._kernels._shared',
    ],
    c_args: plain + (name == 'vector' ? reorder : []),
    dependencies: [numpy_dep, headers_dep],
    limited_api: '3.11', install: true, subdir: 'lacsh/_kernels',
  )
endforeach
