cimport cython

from lacsh._kernels.variates cimport bitgen_t
from lacsh._kernels.vector cimport index


@cython.final
cdef class Loadings:
    cdef index P, stride
    cdef double df, variance, weight
    cdef double[:, ::1] S_inverse, M, M_inverse, M_inverse_transposed, G, G_transposed
    cdef double[::1] a_white, w_white, normal_to_plane, noise

    cdef void set_scatter(self, const double* factor) noexcept nogil
    cdef double spread(self, const double* a) noexcept nogil
    cdef void draw_precision(self, bitgen_t* rng, const double* a) noexcept nogil
    cdef void couple(self, const double* L, index step) noexcept nogil
    cdef void alternate(self, bitgen_t* rng, index turns, double tau, double* a) noexcept nogil
    cdef void weights(self, const double* L, index step, double tau, double* w) noexcept nogil
    cdef void relax(
        self, bitgen_t* rng, double* x, const double* G, const double* other, double level, double memory
    ) noexcept nogil
