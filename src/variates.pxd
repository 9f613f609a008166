from libc.stdint cimport uint64_t

from lacsh._kernels.vector cimport index


cdef extern from *:
    """
    #define LACSH_PI 3.14159265358979323846
    """
    const double PI "LACSH_PI"  # C11's math.h has no pi


cdef extern from "numpy/random/bitgen.h" nogil:
    ctypedef struct bitgen_t:
        void* state
        uint64_t (*next_uint64)(void* state) noexcept nogil
        double (*next_double)(void* state) noexcept nogil


cdef inline double uniform(bitgen_t* rng) noexcept nogil:
    """On (0, 1]."""
    return 1 - rng.next_double(rng.state)


cdef bitgen_t* stream(object bit_generator) except NULL
cdef double normal(bitgen_t* rng) noexcept nogil
cdef void normals(bitgen_t* rng, double* out, index n) noexcept nogil
cdef double gamma(bitgen_t* rng, double shape) noexcept nogil
cdef double normal_above(bitgen_t* rng, double bound) noexcept nogil
cdef double normal_between(bitgen_t* rng, double mean, double sd, double low, double high) noexcept nogil
cdef double log_normal_cdf(double x) noexcept nogil
cdef bint accepts(bitgen_t* rng, double log_ratio) noexcept nogil
cdef bint gaussian(bitgen_t* rng, double* precision, index n, double* x) noexcept nogil
cdef void inverse_wishart_root(
    bitgen_t* rng, double df, const double* L, index n, double* bartlett, double* F
) noexcept nogil
