cimport cython

from lacsh._kernels.vector cimport index


cdef struct Normal:
    double mean
    double variance


@cython.final
cdef class SpatialInverse:
    cdef readonly index size
    cdef bint independent
    cdef double[:, ::1] Q
    cdef double[::1] work

    cdef bint assign(self, const double* factor, index n) noexcept nogil
    cdef Normal conditional(self, index unit, const double* residual) noexcept nogil
    cdef void ahead(self, const double* residual, double* out) noexcept nogil
    cdef Normal conditional_in_sweep(self, index unit, const double* residual, double ahead) noexcept nogil
    cdef double regress(self, const double* correlations, double* coefficients) noexcept nogil
    cdef double regress_present(self, index unit, double* coefficients) noexcept nogil
    cdef void remove(self, index unit) noexcept nogil
    cdef double add(self, index unit, const double* correlations) noexcept nogil
