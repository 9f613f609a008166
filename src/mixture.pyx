"""Independence proposals: for each mode of the posterior, a mixture of Student-t pieces."""

cimport cython
from libc.math cimport sqrt

from lacsh._kernels.variates cimport gamma, normal, stream, uniform

import numpy as np

# Degrees of freedom plus dimension. The density is then a twelfth power, and needs no logarithm.
TOTAL_DEGREES = 24


@cython.final
cdef class Mixture:
    """Arrays are indexed by mode, then piece. Each mode's weights sum to one. Read-only once made."""

    def __init__(self, weights, centres, scales):
        self.modes, self.pieces, self.size = centres.shape
        self.df = TOTAL_DEGREES - self.size
        roots = np.linalg.cholesky(scales)
        self.weights, self.centres = np.array(weights, order="C"), np.array(centres, order="C")
        self.roots, self.inverse_roots = roots, np.linalg.inv(roots)
        self.heights = self.weights / np.linalg.det(roots)

    cdef void draw(self, bitgen_t* rng, index mode, double* out) noexcept nogil:
        cdef index j, k, piece = 0
        cdef double z, left = uniform(rng), total = 0, scale = sqrt(self.df / (2 * gamma(rng, self.df / 2)))
        for k in range(self.pieces - 1):
            total += self.weights[mode, k]
            piece += total < left
        for j in range(self.size):
            out[j] = self.centres[mode, piece, j]
        for j in range(self.size):
            z = scale * normal(rng)
            for k in range(j, self.size):
                out[k] += z * self.roots[mode, piece, k, j]

    cdef double density(self, index mode, const double* x) noexcept nogil:
        """Up to a constant that all modes share."""
        cdef index piece, j, k
        cdef double z, t, total = 0, spread = 1 / self.df
        cdef const double* centre
        cdef const double* inverse
        for piece in range(self.pieces):
            centre, inverse = &self.centres[mode, piece, 0], &self.inverse_roots[mode, piece, 0, 0]
            t = 0
            for j in range(self.size):
                z = 0
                for k in range(j + 1):
                    z += inverse[j * self.size + k] * (x[k] - centre[k])
                t += z * z
            t = 1 + t * spread
            t = t * t * t
            total += self.heights[mode, piece] / ((t * t) * (t * t))
        return total

    def _test_draw(self, bit_generator, index mode):
        cdef double[::1] x = np.empty(self.size)
        self.draw(stream(bit_generator), mode, &x[0])
        return np.asarray(x), self.density(mode, &x[0])
