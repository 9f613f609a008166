"""Dense algebra on small matrices, and the arrays that hold them.

A small matrix of order n is stored by column with the stride lanes(n), so A[j, i] in Cython is row i of
column j. Triangular factors are lower, and their upper triangle holds rubbish.
"""

from libc.math cimport log
from libc.string cimport memset
from scipy.linalg.cython_blas cimport dgemm, dtrsm
from scipy.linalg.cython_lapack cimport dpotrf

from lacsh._kernels.vector cimport trsm

import numpy as np

cdef enum:
    LAPACK_ORDER = 48  # from here on, blocked routines repay their overhead


cpdef object zeros(object shape, object dtype=np.float64):
    """Zeros on cache lines of their own: loads are aligned, and no two threads write to one line."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 128, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start:start + size].view(dtype).reshape(shape)


cpdef object pad(object rows):
    """A copy with the last axis padded with zeros."""
    *leading, n = np.shape(rows)
    out = zeros((*leading, padded(n)))
    out[..., :n] = rows
    return out


cpdef object square(index n):
    return zeros((n, lanes(n)))


cdef bint cholesky(double* A, index n) noexcept nogil:
    """A <- L with L L' = A, from A's lower triangle. False unless A is positive definite."""
    cdef int order = n, stride = lanes(n), info = 0
    if n < LAPACK_ORDER:
        trsm(A, n, stride, A, n, stride)
    else:
        dpotrf("L", &order, A, &stride, &info)
    return info == 0 and A[(n - 1) * (stride + 1)] > 0


cdef void clear_upper(double* A, index n) noexcept nogil:
    cdef index j
    for j in range(1, n):
        memset(A + j * lanes(n), 0, j * sizeof(double))


cdef void divide(const double* L, index n, index stride, double* B) noexcept nogil:
    """B <- B L^-T."""
    cdef int order = n, lda = stride, ldb = lanes(n)
    cdef double one = 1
    if n < LAPACK_ORDER:
        trsm(L, n, stride, B, n, ldb)
    else:
        dtrsm("R", "L", "T", "N", &order, &order, &one, <double*> L, &lda, B, &ldb)


cdef void inverse_root(const double* L, index n, double* U) noexcept nogil:
    """U = L^-T, so that U U' is the inverse of L L'."""
    cdef index j, stride = lanes(n)
    memset(U, 0, n * stride * sizeof(double))
    for j in range(n):
        U[j * (stride + 1)] = 1
    divide(L, n, stride, U)


cdef void outer_square(const double* F, index n, index columns, double* out) noexcept nogil:
    """out = F F', both triangles."""
    cdef int order = n, inner = columns, stride = lanes(n)
    cdef double one = 1, zero = 0
    dgemm("N", "T", &order, &order, &inner, &one, <double*> F, &stride, <double*> F, &stride, &zero, out,
          &stride)


cdef void transpose(const double* A, index n, double* out) noexcept nogil:
    cdef index i, j, stride = lanes(n)
    for j in range(n):
        for i in range(n):
            out[i + j * stride] = A[j + i * stride]


cdef void solve(const double* L, index n, index stride, double* x) noexcept nogil:
    """x <- L^-1 x."""
    cdef index i, j
    cdef double total
    for i in range(n):
        total = x[i]
        for j in range(i):
            total -= L[i + j * stride] * x[j]
        x[i] = total * (1 / L[i + i * stride])  # the reciprocal need not wait for the sum


cdef void solve_transposed(const double* L, index n, index stride, double* x) noexcept nogil:
    """x <- L^-T x."""
    cdef index i, j
    cdef double total
    for j in range(n - 1, -1, -1):
        total = x[j]
        for i in range(n - 1, j, -1):
            total -= L[i + j * stride] * x[i]
        x[j] = total * (1 / L[j + j * stride])


cdef double log_diagonal(const double* L, index n, index stride) noexcept nogil:
    """log det L for a triangular L."""
    cdef index j
    cdef double total = 0, product = 1
    for j in range(n):
        product *= L[j * (stride + 1)]
        if not 1e-150 < product < 1e150:
            total += log(product)
            product = 1
    return total + log(product)


def _test_factor(A, b):
    """(L, log det L, A^-1, A^-1 b), or None if A is not positive definite."""
    cdef index n = len(A)
    cdef double[:, ::1] L = square(n), U = square(n), inverse = square(n)
    cdef double[::1] x = np.array(b)
    np.asarray(L)[:, :n] = A
    if not cholesky(&L[0, 0], n):
        return None
    inverse_root(&L[0, 0], n, &U[0, 0])
    outer_square(&U[0, 0], n, n, &inverse[0, 0])
    solve(&L[0, 0], n, lanes(n), &x[0])
    solve_transposed(&L[0, 0], n, lanes(n), &x[0])
    clear_upper(&L[0, 0], n)
    transpose(&L[0, 0], n, &U[0, 0])
    return np.array(U)[:, :n], log_diagonal(&L[0, 0], n, lanes(n)), np.array(inverse)[:, :n], np.array(x)
