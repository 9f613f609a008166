"""EM for the factor model of index.pyx, from the columns' covariance S. The symbols are that file's.

A name such as zH is an expected product, and r_g is the sum of z l / s2 over pillar g.
"""

from libc.math cimport INFINITY, fabs, log, sqrt

from lacsh._kernels.linalg cimport dot
from lacsh._kernels.vector cimport index

import numpy as np

SMALLEST = 1e-3  # loading or noise variance, since EM cannot leave zero
cdef index MOST_STEPS = 300
cdef double CONVERGED = 0.002  # the gain in log likelihood at which it stops


cdef class Ascent:
    """From a model.index.factors.Factors to the maximum, of the posterior if there are variance priors."""

    cdef const double[:, ::1] S, within
    cdef const index[::1] pillar
    cdef readonly double[::1] l, s2, A, v
    cdef double[::1] ratio, slopes, zH, zr  # by column
    cdef double[::1] sizes, q, from_H, from_r, rH, rr, FH, FF, mean_l  # by pillar
    cdef double units, smallest, HH
    cdef double s2_shape, v_shape, v_scale
    cdef const double[::1] s2_scales

    def __init__(self, start, S, double units, priors=None):
        S = np.ascontiguousarray(S)
        self.S, self.within = S, S * (start.pillar[:, None] == start.pillar)
        self.pillar, self.sizes = start.pillar.astype(np.intp), np.bincount(start.pillar).astype(float)
        self.l, self.s2, self.A, self.v = (np.array(x, float) for x in (start.l, start.s2, start.A, start.v))
        self.ratio, self.slopes, self.zH, self.zr = np.zeros((4, len(S)))
        by_pillar = np.zeros((8, len(start.A)))
        self.q, self.from_H, self.from_r, self.rH, self.rr, self.FH, self.FF, self.mean_l = by_pillar
        self.units, self.smallest = units, SMALLEST
        self.s2_shape, self.s2_scales, self.v_shape, self.v_scale = priors or (0, np.zeros(len(S)), 0, 0)

    def climb(self):
        """Returns the log likelihood."""
        cdef index _
        cdef double reached = 0, height = -INFINITY
        for _ in range(MOST_STEPS):
            reached = self.expect()
            self.maximise()
            if fabs(reached - height) < CONVERGED:
                break
            height = reached
        return reached

    cdef double expect(self) noexcept nogil:
        """The expected products. Returns the present point's log likelihood."""
        cdef index g, j, C = self.pillar.shape[0]
        cdef double k, precision = 1, log_det = 0, trace = 0
        self.q[:] = 0
        self.rH[:] = 0
        self.rr[:] = 0
        for j in range(C):
            self.ratio[j] = self.l[j] / self.s2[j]
            self.q[self.pillar[j]] += self.l[j] * self.ratio[j]
            log_det += log(self.s2[j])
            trace += self.S[j, j] / self.s2[j]
        for g in range(self.A.shape[0]):  # F_g's regression on H and on r_g
            k = 1 / (1 + self.v[g] * self.q[g])
            self.from_H[g], self.from_r[g] = k * self.A[g], k * self.v[g]
            precision += self.from_H[g] * self.A[g] * self.q[g]
            log_det -= log(k)
        for j in range(C):
            self.slopes[j] = self.from_H[self.pillar[j]] * self.ratio[j] / precision
        for j in range(C):
            self.zH[j] = dot(C, &self.S[j, 0], &self.slopes[0])
            self.zr[j] = dot(C, &self.within[j, 0], &self.ratio[0])
            self.rH[self.pillar[j]] += self.ratio[j] * self.zH[j]
            self.rr[self.pillar[j]] += self.ratio[j] * self.zr[j]
        cdef double explained = dot(C, &self.slopes[0], &self.zH[0])
        self.HH = explained + 1 / precision
        for g in range(self.A.shape[0]):
            self.FH[g] = self.from_H[g] * self.HH + self.from_r[g] * self.rH[g]
            self.FF[g] = self.from_H[g] * self.FH[g]
            self.FF[g] += self.from_r[g] * (self.from_H[g] * self.rH[g] + self.from_r[g] * self.rr[g] + 1)
            trace -= self.from_r[g] * self.rr[g]
        return -self.units * (log_det + log(precision) + trace - precision * explained) / 2

    cdef void maximise(self) noexcept nogil:
        """And scale each F so that its l have a mean of one."""
        cdef index g, j
        cdef double l, zF, left, scale, N = self.units
        self.mean_l[:] = 0
        for j in range(self.pillar.shape[0]):
            g = self.pillar[j]
            zF = self.from_H[g] * self.zH[j] + self.from_r[g] * self.zr[j]
            l = self.l[j] = max(zF / self.FF[g], self.smallest)
            left = max(self.S[j, j] - 2 * l * zF + l * l * self.FF[g], self.smallest * self.S[j, j])
            self.s2[j] = (N * left + 2 * self.s2_scales[j]) / (N + 2 * self.s2_shape)
            self.mean_l[g] += l / self.sizes[g]
        for j in range(self.pillar.shape[0]):
            self.l[j] /= self.mean_l[self.pillar[j]]
        for g in range(self.A.shape[0]):
            scale = self.mean_l[g]
            self.A[g] = max(self.FH[g] * scale / sqrt(self.HH), self.smallest)
            left = max(self.FF[g] - self.FH[g] * self.FH[g] / self.HH, 0) * scale * scale
            self.v[g] = (N * left + 2 * self.v_scale) / (N + 2 * self.v_shape) if self.sizes[g] > 1 else 0
        if self.A.shape[0] == 2:  # their correlation is all that the data say of the two
            self.A[:] = sqrt(self.A[0] * self.A[1])
