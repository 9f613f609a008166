cimport cython

from lacsh._kernels.vecchia cimport Vecchia
from lacsh._kernels.vector cimport index
from lacsh._kernels.weights cimport Weights


@cython.final
cdef class SparseField(Weights):
    cdef Vecchia lattice
    cdef const index[::1] order
    cdef const int[:, ::1] members
    cdef float[:, ::1] packed
    cdef double[::1] whitened
    cdef double cell[2]
    cdef const float* corners[4]
    cdef list held

    cdef void pack(self, const double* rows, index first, index last) noexcept nogil
    cdef int fetch(self, const double* cell) except -1 with gil
