from lacsh._kernels.spatial_inverse cimport Normal, SpatialInverse
from lacsh._kernels.variates cimport bitgen_t
from lacsh._kernels.vector cimport index


cdef Normal posterior(Normal prior, double information, double precision) noexcept nogil
cdef double draw(bitgen_t* rng, Normal prior, double information, double precision) noexcept nogil
cdef void draw_each(
    bitgen_t* rng, Normal prior, const double* information, double precision, index n, double* H
) noexcept nogil
cdef void sweep(
    bitgen_t* rng, SpatialInverse inverse, double sigma2, const double* mu, const double* information,
    double precision, index skip, double* H, double* work,
) noexcept nogil
