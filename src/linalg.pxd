from scipy.linalg.cython_blas cimport daxpy, ddot

from lacsh._kernels.vector cimport BLOCK, LANES, index

cdef enum:
    SHORT = 24  # up to this length a plain loop beats a call


cdef inline index padded(index n) noexcept nogil:
    """The stored length of a vector over n units."""
    return (n + BLOCK - 1) & -BLOCK


cdef inline index lanes(index n) noexcept nogil:
    """The stride of a small matrix with n rows."""
    return (n + LANES - 1) & -LANES


cdef inline double dot(int n, const double* x, const double* y) noexcept nogil:
    """x'y."""
    cdef int i, one = 1
    cdef double total = 0
    if n > SHORT:
        return ddot(&n, <double*> x, &one, <double*> y, &one)
    for i in range(n):
        total += x[i] * y[i]
    return total


cdef inline void axpy(int n, double alpha, const double* x, double* y) noexcept nogil:
    """y += alpha x."""
    cdef int one = 1
    daxpy(&n, &alpha, <double*> x, &one, y, &one)


cpdef object zeros(object shape, object dtype=*)
cpdef object pad(object rows)
cpdef object square(index n)

cdef bint cholesky(double* A, index n) noexcept nogil
cdef void clear_upper(double* A, index n) noexcept nogil
cdef void divide(const double* L, index n, index stride, double* B) noexcept nogil
cdef void inverse_root(const double* L, index n, double* U) noexcept nogil
cdef void outer_square(const double* F, index n, index columns, double* out) noexcept nogil
cdef void transpose(const double* A, index n, double* out) noexcept nogil
cdef void solve(const double* L, index n, index stride, double* x) noexcept nogil
cdef void solve_transposed(const double* L, index n, index stride, double* x) noexcept nogil
cdef double log_diagonal(const double* L, index n, index stride) noexcept nogil
