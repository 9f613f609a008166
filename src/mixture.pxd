cimport cython

from lacsh._kernels.variates cimport bitgen_t
from lacsh._kernels.vector cimport index


@cython.final
cdef class Mixture:
    cdef index size, modes, pieces
    cdef double df
    cdef const double[:, ::1] weights, heights
    cdef const double[:, :, ::1] centres
    cdef const double[:, :, :, ::1] roots, inverse_roots

    cdef void draw(self, bitgen_t* rng, index mode, double* out) noexcept nogil
    cdef double density(self, index mode, const double* x) noexcept nogil
