/* As much of 64-bit Windows's pyconfig.h as the kernels need. Linux's would switch on extensions to C11,
   and so hide any use of them. */
#include <io.h>
#include <stdint.h>

#define MS_WINDOWS
#define MS_WIN32
#define MS_WIN64
#define HAVE_DECLSPEC_DLL
#define HAVE_SSIZE_T 1
#define Py_ENABLE_SHARED
#define NT_THREADS
#define SIZEOF_INT 4
#define SIZEOF_LONG 4
#define SIZEOF_LONG_LONG 8
#define SIZEOF_SIZE_T 8
#define SIZEOF_VOID_P 8
#define SIZEOF_WCHAR_T 2
