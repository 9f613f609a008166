cimport cython

from lacsh._kernels.variates cimport bitgen_t
from lacsh._kernels.vector cimport index


@cython.final
cdef class Regressors:
    cdef readonly index size, stride, columns, fixed
    cdef double[:, ::1] X, Z  # one padded row per column
    cdef double[::1] T, work
    cdef int[::1] dose_powers, score_powers  # of the columns after the fixed ones
    cdef double peak  # R is peak times `work`
    cdef double residual_squares

    cdef void build(self, const double* gamma, double sigma2) noexcept nogil


@cython.final
cdef class Propensity:
    cdef Regressors regressors
    cdef readonly index size
    cdef double[::1] gamma
    cdef double sigma2, shape, scale, prior_precision
    cdef double[:, ::1] axes
    cdef double[::1] spread, target, work

    cdef void draw(self, bitgen_t* rng) noexcept nogil
