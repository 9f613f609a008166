"""What the two samplers share: the state, the cut, the scale move, the sign anchor and the row of draws."""

from libc.math cimport exp, fabs, isfinite, log, sqrt

from lacsh._kernels.linalg cimport dot, lanes, zeros
from lacsh._kernels.variates cimport stream, uniform

import numpy as np


cdef class Chain:
    """One iteration draws the propensity score afresh, then calls `transition` for the rest."""

    def __init__(self, bit_generator, metrics, design, priors, bint spatial):
        self.bit_generator, self.rng = bit_generator, stream(bit_generator)
        self.metrics, self.regressors = Measurement(metrics, priors), Regressors(design)
        self.draws_propensity = bool(design.propensity_terms)
        self.propensity = Propensity(self.regressors, priors) if self.draws_propensity else None
        self.N, self.P, self.K = self.metrics.units, self.metrics.size, self.regressors.columns
        self.stride, self.spatial, self.sweeps = self.metrics.stride, spatial, 1
        self.a_variance, self.beta_variance = priors.a_variance, priors.beta_variance
        self.log_sigma2_mean = priors.log_sigma2_H_mean
        self.log_sigma2_variance = priors.log_sigma2_H_variance
        self.log_phi_mean, self.log_phi_variance = priors.log_phi_mean, priors.log_phi_variance
        self.H, self.beta = zeros(self.stride), zeros(lanes(self.K))
        self.a, self.w = zeros(lanes(self.P)), zeros(lanes(self.P))

    def advance(self, double[:, ::1] rows, index thin=1):
        """Fill each row, as lacsh.sampling.problem.Layout describes it, after `thin` more iterations."""
        cdef index t, _
        with nogil:
            for t in range(rows.shape[0]):
                for _ in range(thin):
                    if self.draws_propensity:
                        self.propensity.draw(self.rng)
                    self.transition()
                if not isfinite(self.H[0] + self.metrics.Sigma[0, 0] + self.sigma2):
                    self.fail()
                self.record(&rows[t, 0])

    cdef int transition(self) except -1 nogil:
        """`sweeps` sweeps for the present X."""
        raise NotImplementedError

    cdef int fail(self) except -1 nogil:
        raise FloatingPointError("a matrix in the sampler is not positive definite")

    cdef double log_prior(self, double log_sigma2, double log_phi) noexcept nogil:
        cdef double s = log_sigma2 - self.log_sigma2_mean, p = log_phi - self.log_phi_mean
        return -(s * s / self.log_sigma2_variance + p * p / self.log_phi_variance) / 2

    cdef void move_scale(self) noexcept nogil:
        """(a / c, c w, c H, c beta, c^2 tau2, c^2 sigma2), which fits equally well for any c.

        log c is slice-sampled from c^(K - P) exp(-|a|^2 / (2 v_a c^2) - c^2 |beta|^2 / (2 v_beta)) times
        the prior of log sigma2 + 2 log c. A second step makes the draw all but independent of the last.
        """
        cdef index i, _
        cdef double A = dot(self.P, &self.a[0], &self.a[0]) / (2 * self.a_variance)
        cdef double B = dot(self.K, &self.beta[0], &self.beta[0]) / (2 * self.beta_variance)
        cdef double log_sigma2 = log(self.sigma2), s = 0, low, high, level, trial, c2
        cdef double height = self.log_prior(log_sigma2, self.log_phi) - A - B
        cdef double width = 16 / sqrt(1 + 2 * fabs(self.P - self.K))  # log c has sd 1 / sqrt(2 |P - K|)
        if not isfinite(height):
            return
        for _ in range(2):
            level = height + log(uniform(self.rng))
            low = s - width * uniform(self.rng)
            high = low + width
            while True:
                trial = low + (high - low) * uniform(self.rng)
                c2 = exp(2 * trial)
                height = (self.K - self.P) * trial - A / c2 - B * c2
                height += self.log_prior(log_sigma2 + 2 * trial, self.log_phi)
                if height >= level or high - low < 1e-12:
                    break
                low, high = (trial, high) if trial < s else (low, trial)
            s = trial
        cdef double c = exp(s)
        for i in range(self.P):
            self.a[i] /= c
            self.w[i] *= c
        for i in range(self.K):
            self.beta[i] *= c
        for i in range(self.N):
            self.H[i] *= c
        self.tau2 *= c2
        self.sigma2 *= c2

    cdef void record(self, double* row) noexcept nogil:
        """The chain itself runs freely; a draw on the wrong side of a sign anchor is written mirrored."""
        cdef index j, gap
        cdef double sign = -1 if self.H[self.anchor] * self.reflect_to < 0 else 1
        row = put(row, &self.H[0], self.N, sign)
        row = put(row, &self.a[0], self.P, sign)
        row = put(row, &self.w[0], self.P, sign)
        row = put(row, &self.tau2, 1, 1)
        for j in range(self.P):
            row = put(row, &self.metrics.Sigma[j, 0], j + 1, 1)
        row = put(row, &self.beta[0], self.K, sign)
        row = put(row, &self.sigma2, 1, 1)
        if self.spatial:
            row[0] = exp(self.log_phi)
            row += 1
        if self.propensity is not None:
            row = put(row, &self.propensity.gamma[0], self.propensity.size, 1)
            row = put(row, &self.propensity.sigma2, 1, 1)
        for gap in range(self.metrics.gaps):
            for j in range(self.metrics.first_cell[gap], self.metrics.first_cell[gap + 1]):
                row[j] = self.metrics.Y[self.metrics.cell_metric[j], self.metrics.gap_unit[gap]]

    def arrays(self):
        """Views of the parts of the state that are arrays."""
        return {
            "H": np.asarray(self.H)[:self.N],
            "a": np.asarray(self.a)[:self.P],
            "beta": np.asarray(self.beta)[:self.K],
            "Sigma_Y": np.asarray(self.metrics.Sigma)[:, :self.P],
            "Y": np.asarray(self.metrics.Y)[:, :self.N].T,
        }

    def state(self):
        """All that the next draw depends on, but for the bit generator and the settings."""
        state = {name: view.copy() for name, view in self.arrays().items()}
        state.update(tau2=self.tau2, sigma2_H=self.sigma2, log_phi=self.log_phi, walk=self.walk.state)
        if self.propensity is not None:
            state["propensity"] = self.propensity.state
        return state

    def restore(self, state):
        """Take on a state. Its walk and propensity may be left out."""
        for name, view in self.arrays().items():
            view[...] = state[name]
        self.tau2, self.sigma2, self.log_phi = state["tau2"], state["sigma2_H"], state["log_phi"]
        if "walk" in state:
            self.walk.state = state["walk"]
        if "propensity" in state:
            self.propensity.state = state["propensity"]


cdef inline double* put(double* row, const double* values, index n, double sign) noexcept nogil:
    cdef index i
    for i in range(n):
        row[i] = sign * values[i]
    return row + n
