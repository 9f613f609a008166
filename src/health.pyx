"""The per-country conditional update of H.

Given the other units, H_i has a normal prior with mean m_i and variance D_i (spatial_inverse). Its metrics
add the precision a' Lambda a and the information a' Lambda y_i:

    V_i = a' Lambda a + 1 / D_i,    H_i ~ N((a' Lambda y_i + m_i / D_i) / V_i, 1 / V_i)
"""

from libc.math cimport sqrt

from lacsh._kernels.variates cimport normal, normals, stream

import numpy as np


cdef Normal posterior(Normal prior, double information, double precision) noexcept nogil:
    """One unit's H given its metrics. Written in D_i and not its inverse, so that D_i may be zero."""
    cdef double kept = 1 / (1 + precision * prior.variance)
    return Normal((prior.mean + information * prior.variance) * kept, prior.variance * kept)


cdef double draw(bitgen_t* rng, Normal prior, double information, double precision) noexcept nogil:
    cdef Normal H = posterior(prior, information, precision)
    return H.mean + sqrt(H.variance) * normal(rng)


cdef void draw_each(
    bitgen_t* rng, Normal prior, const double* information, double precision, index n, double* H
) noexcept nogil:
    """`draw` for n independent units that share a prior and a precision."""
    cdef index i
    cdef Normal blank = posterior(prior, 0, precision)
    cdef double sd = sqrt(blank.variance)
    normals(rng, H, n)
    for i in range(n):
        H[i] = blank.mean + blank.variance * information[i] + sd * H[i]


cdef void sweep(
    bitgen_t* rng, SpatialInverse inverse, double sigma2, const double* mu, const double* information,
    double precision, index skip, double* H, double* work,
) noexcept nogil:
    """Draw every H_i but `skip` in turn, in O(N^2). `work` has room for 2 N numbers."""
    cdef index i
    cdef Normal prior
    cdef double* residual = work
    cdef double* ahead = work + inverse.size
    for i in range(inverse.size):
        residual[i] = H[i] - mu[i]
    inverse.ahead(residual, ahead)
    for i in range(inverse.size):
        if i != skip:
            prior = inverse.conditional_in_sweep(i, residual, ahead[i])
            H[i] = draw(rng, Normal(mu[i] + prior.mean, sigma2 * prior.variance), information[i], precision)
            residual[i] = H[i] - mu[i]


def update(
    bit_generator, SpatialInverse inverse, double sigma2, const double[::1] mu, const double[::1] information,
    double precision, double[::1] H, index skip=-1,
):
    """`sweep`, for the tests and benchmarks."""
    cdef double[::1] work = np.empty(2 * inverse.size)
    sweep(stream(bit_generator), inverse, sigma2, &mu[0], &information[0], precision, skip, &H[0], &work[0])
