cimport cython

from lacsh._kernels.correlation cimport Family
from lacsh._kernels.vector cimport index


@cython.final
cdef class Vecchia:
    cdef Family family
    cdef readonly index size
    cdef readonly double lag, lowest, highest
    cdef public double spacing
    cdef readonly object order, members
    cdef object name, apart, cache, locks, capacity

    cdef double semivariance(self, double log_phi) noexcept nogil
    cdef void locate(self, double ratio, double log_phi, double* cell, double* along) noexcept nogil
