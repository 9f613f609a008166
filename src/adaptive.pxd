cimport cython

from lacsh._kernels.variates cimport bitgen_t
from lacsh._kernels.vector cimport index


@cython.final
cdef class Adaptive:
    cdef readonly index size
    cdef readonly double count, proposed, accepted
    cdef public bint learning
    cdef double delay, small_step, stretch
    cdef double[::1] mean, work
    cdef double[:, ::1] factor

    cdef void observe(self, const double* x) noexcept nogil
    cdef void propose(self, bitgen_t* rng, const double* x, double* out) noexcept nogil
    cdef bint decide(self, bitgen_t* rng, double log_ratio) noexcept nogil
