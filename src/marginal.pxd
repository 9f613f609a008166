cimport cython

from lacsh._kernels.field cimport Field
from lacsh._kernels.measurement cimport Measurement
from lacsh._kernels.vector cimport index
from lacsh._kernels.weights cimport Point


@cython.final
cdef class Marginal(Field):
    cdef Measurement metrics
    cdef index P, K
    cdef double beta_variance
    cdef double[::1] work
    # By a point's slot:
    cdef const double* Y[2]  # rotated
    cdef double* own_Y[2]  # where Y points if cells are missing
    cdef double* squares[2]  # Y'WY + Psi, in its place in the Gram matrix

    cdef const double* corner(self, const Point* point) noexcept nogil
    cdef void weigh_metrics(self, Point* point) noexcept nogil
    cdef bint factor(self, Point* point, double tau2) noexcept nogil
    cdef double log_density(self, const Point* point, const double* a) noexcept nogil
    cdef void residual(self, const double* w, const double* beta, double* out) noexcept nogil
