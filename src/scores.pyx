"""A unit's score under the default model, from its own metrics, for each draw of the parameters.

It is linear in the metrics that the unit has, and no slope is negative. The symbols are index.pyx's, with
sums over those metrics alone. The learnt index is the mean of H. With fixed weights c it is the sum of
c_g r_g / q_g, and a pillar of which the unit has nothing is predicted as A_g times the mean of H.
"""

from libc.math cimport isnan

from lacsh._kernels.vector cimport index

import numpy as np


cdef class Scorer:
    """Arrays are by draw, and then by column or by pillar. `weights` are c, or None for the learnt index."""

    cdef const index[::1] pillar, sizes
    cdef const double[:, ::1] l, s2, A, v, weights
    cdef double[::1] q, pull, slopes
    cdef bint fixed

    def __init__(self, pillar, l, s2, A, v, weights):
        self.pillar, self.sizes, self.fixed = pillar, np.bincount(pillar), weights is not None
        self.l, self.s2, self.A, self.v = (np.ascontiguousarray(x) for x in (l, s2, A, v))
        if self.fixed:
            self.weights = np.ascontiguousarray(weights)
        self.q, self.pull = np.zeros((2, len(self.sizes)))
        self.slopes = np.zeros(len(pillar))

    cdef double fill_slopes(self, index d, const double* z) noexcept nogil:
        """For a unit whose gaps are NaN in z. Returns the variance of the score about its mean."""
        cdef index g, j
        cdef double precision = 1, borrowed = 1, variance = 0, c
        self.q[:] = 0
        for j in range(self.pillar.shape[0]):
            self.slopes[j] = 0 if isnan(z[j]) else self.l[d, j] / self.s2[d, j]
            self.q[self.pillar[j]] += self.l[d, j] * self.slopes[j]
        for g in range(self.sizes.shape[0]):
            self.pull[g] = self.A[d, g] / (1 + self.v[d, g] * self.q[g])
            precision += self.pull[g] * self.A[d, g] * self.q[g]
        if self.fixed:
            borrowed, j = 0, 0
            for g in range(self.sizes.shape[0]):
                c = self.weights[d, g]
                if self.q[g] == 0:
                    borrowed += c * self.A[d, g]
                    variance += c * c * (self.v[d, g] if self.sizes[g] > 1 else self.s2[d, j])
                elif self.sizes[g] > 1:
                    variance += c * c / self.q[g]
                j += self.sizes[g]
        for g in range(self.sizes.shape[0]):
            self.pull[g] *= borrowed / precision
            if self.fixed and self.q[g] > 0:
                self.pull[g] += self.weights[d, g] / self.q[g]
        for j in range(self.pillar.shape[0]):
            self.slopes[j] *= self.pull[self.pillar[j]]
        return variance + borrowed * borrowed / precision

    def mean_slopes(self, const double[:, ::1] z, const double[::1] gain):
        """The mean over draws of `gain` times the slopes, as (unit, column)."""
        cdef index d, i, j
        cdef double[:, ::1] out = np.zeros_like(z)
        with nogil:
            for i in range(z.shape[0]):
                for d in range(gain.shape[0]):
                    self.fill_slopes(d, &z[i, 0])
                    for j in range(z.shape[1]):
                        out[i, j] += gain[d] * self.slopes[j]
        return np.asarray(out) / gain.shape[0]

    def moments(self, const double[:, ::1] z, const double[:, ::1] spare, const index[::1] draws):
        """The score's mean and variance, each (draw, unit). `spare` is the variance that heaps leave in z."""
        cdef index row, i, j
        cdef double mean, variance, own = 0
        gaps = np.packbits(np.isnan(z), axis=1)
        cdef const index[::1] order = np.lexsort(gaps.T)
        cdef const index[::1] unlike = np.r_[1, np.diff(gaps[order], axis=0).any(axis=1)]
        cdef double[:, :, ::1] out = np.empty((2, draws.shape[0], z.shape[0]))
        with nogil:
            for row in range(draws.shape[0]):
                for i in range(z.shape[0]):
                    if unlike[i]:  # units with the same gaps have the same slopes
                        own = self.fill_slopes(draws[row], &z[order[i], 0])
                    mean, variance = 0, own
                    for j in range(z.shape[1]):
                        if not isnan(z[order[i], j]):
                            mean += self.slopes[j] * z[order[i], j]
                            variance += self.slopes[j] * self.slopes[j] * spare[order[i], j]
                    out[0, row, order[i]], out[1, row, order[i]] = mean, variance
        return np.asarray(out)
