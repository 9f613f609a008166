"""What the joint model's two samplers share: the metrics' state, the scale move and the sign anchor."""

from libc.math cimport exp, isfinite, log
from libc.string cimport memcpy

from lacsh._kernels.linalg cimport dot, lanes, zeros
from lacsh._kernels.scale cimport ScaleDensity, draw_log_scale

import numpy as np


cdef class Joint(Chain):
    def __init__(self, bit_generator, problem):
        Chain.__init__(self, bit_generator, problem)
        layout = problem.layout
        self.metrics = Measurement(problem.measurement.metrics.to_numpy(), problem.priors)
        self.P, self.a_variance = self.metrics.size, problem.priors.a_variance
        self.H, self.a, self.w = zeros(self.stride), zeros(lanes(self.P)), zeros(lanes(self.P))
        self.at_H, self.at_a, self.at_w = layout.start("H"), layout.start("a"), layout.start("w")
        self.at_tau2, self.at_Sigma = layout.start("tau2"), layout.start("Sigma_Y")
        self.at_missing, self.mirrored = layout.start("missing"), layout.mirrored_columns

    cdef void move_scale(self) noexcept nogil:
        """(a / c, c w, c H, c beta, c^2 tau2, c^2 sigma2), which fits equally well for any c.

        log c has the density c^(K - P) exp(-|a|^2 / (2 v_a c^2) - c^2 |beta|^2 / (2 v_beta)) times the prior
        of log sigma2 + 2 log c.
        """
        cdef index i
        cdef double t = draw_log_scale(self.rng, ScaleDensity(
            self.K - self.P,
            dot(self.P, &self.a[0], &self.a[0]) / (2 * self.a_variance),
            dot(self.K, &self.beta[0], &self.beta[0]) / (2 * self.beta_variance),
            log(self.sigma2), self.log_sigma2_mean, self.log_sigma2_variance,
        ))
        cdef double c = exp(t), c2 = exp(2 * t)
        for i in range(self.P):
            self.a[i] /= c
            self.w[i] *= c
        for i in range(self.K):
            self.beta[i] *= c
        for i in range(self.N):
            self.H[i] *= c
        self.tau2 *= c2
        self.sigma2 *= c2

    cdef int record(self, double* row) except -1 nogil:
        """The chain itself runs freely; a draw on the wrong side of a sign anchor is written mirrored."""
        cdef index j, start, gap, unit
        if not isfinite(self.H[0] + self.metrics.Sigma[0, 0] + self.sigma2):
            self.fail()
        Chain.record(self, row)
        memcpy(row + self.at_H, &self.H[0], self.N * sizeof(double))
        memcpy(row + self.at_a, &self.a[0], self.P * sizeof(double))
        memcpy(row + self.at_w, &self.w[0], self.P * sizeof(double))
        row[self.at_tau2] = self.tau2
        for j in range(self.P):
            start = self.at_Sigma + j * (j + 1) // 2
            memcpy(row + start, &self.metrics.Sigma[j, 0], (j + 1) * sizeof(double))
        for gap in range(self.metrics.gaps):
            unit = self.metrics.gap_unit[gap]
            for j in range(self.metrics.first_cell[gap], self.metrics.first_cell[gap + 1]):
                row[self.at_missing + j] = self.metrics.Y[self.metrics.cell_metric[j], unit]
        if self.H[self.anchor] * self.reflect_to < 0:
            for j in range(self.mirrored.shape[0]):
                row[self.mirrored[j]] *= -1
        return 0

    def arrays(self):
        return Chain.arrays(self) | {
            "H": np.asarray(self.H)[:self.N],
            "a": np.asarray(self.a)[:self.P],
            "Sigma_Y": np.asarray(self.metrics.Sigma)[:, :self.P],
            "Y": np.asarray(self.metrics.Y)[:, :self.N].T,
        }

    def state(self):
        return Chain.state(self) | {"tau2": self.tau2}

    def restore(self, state):
        Chain.restore(self, state)
        self.tau2 = state["tau2"]
