"""The paper's sampler: its Appendix A with the misprints corrected, and three optional repairs.

The steps are numbered as there. Steps 4 and 5 draw the propensity score (treatment.pyx); the scans that
follow each such draw run 6, 1, 2, 3, which is the paper's cycle.
"""

cimport cython
from libc.math cimport INFINITY, exp, log, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dtrsm, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf

from lacsh._kernels cimport health
from lacsh._kernels.adaptive cimport Adaptive
from lacsh._kernels.correlation cimport Family, correlate, family_of
from lacsh._kernels.joint cimport Joint
from lacsh._kernels.linalg cimport axpy, dot, lanes, log_diagonal, outer_square, square, zeros
from lacsh._kernels.spatial_inverse cimport Normal, SpatialInverse
from lacsh._kernels.variates cimport accepts, gaussian, log_normal_cdf, normal_above
from lacsh._kernels.vector cimport gemv, index, inner_products

import numpy as np

cdef enum Kind:  # in the order of lacsh.model.spec.ANCHOR_KINDS
    SIGN
    TRUNCATED
    SOFT
    HARD


@cython.final
cdef class Gibbs(Joint):
    """With `repairs`, beta is drawn from its conditional and not in step 6, and the scale is moved."""

    cdef bint repairs, walks_anchor
    cdef Kind kind
    cdef double side, anchor_value, anchor_variance
    cdef Family family
    cdef const double[:, ::1] distances
    cdef double[:, :, ::1] factors  # of Omega, at the current phi and at the proposed one
    cdef index current
    cdef SpatialInverse inverse
    cdef double[::1] mu, information, work, here, there
    cdef double[:, ::1] errors, whitened, precision

    def __init__(self, bit_generator, problem, distances):
        Joint.__init__(self, bit_generator, problem)
        anchor, repairs = problem.anchor, problem.settings.repairs
        self.repairs, self.family = repairs, family_of(problem.field.name)
        if anchor is not None:
            self.kind = <Kind> <int> ("sign", "truncated", "soft", "hard").index(anchor.kind)
            self.side = anchor.sign
            self.anchor_value, self.anchor_variance = anchor.value or 0, anchor.variance or 0
        self.walks_anchor = self.kind != HARD and not repairs
        self.walk = Adaptive(1 + self.spatial + self.walks_anchor + (0 if repairs else self.K))
        self.inverse = SpatialInverse(np.eye(self.N)) if self.spatial else SpatialInverse(None, self.N)
        if self.spatial:
            self.distances, self.factors = distances, zeros((2, self.N, self.N))
        self.mu, self.information = zeros((2, self.stride))
        self.work = zeros(2 * self.stride + lanes(self.P + self.K))
        self.here, self.there = zeros((2, self.K + 3))
        self.errors, self.whitened = zeros((self.P, self.stride)), zeros((self.K + 1, self.stride))
        self.precision = square(max(self.P, self.K))

    cdef int transition(self) except -1 nogil:
        cdef index _
        for _ in range(self.sweeps):
            self.metropolis()
            if self.repairs:
                self.draw_beta()
            self.draw_health()
            self.draw_loadings()
            self.draw_covariance()
            if self.metrics.gaps:
                self.draw_gaps()
            self.set_weights()
            if self.repairs and self.kind <= TRUNCATED:  # a soft or hard anchor fixes the scale
                self.move_scale()
                self.set_weights()
        return 0

    cdef void set_weights(self) noexcept nogil:
        """tau2 = 1 / (a' Lambda a) and w = tau2 Lambda a, and each unit's information a' Lambda y_i."""
        cdef index j
        gemv(&self.metrics.Lambda[0, 0], self.P, self.P, lanes(self.P), &self.a[0], &self.w[0])
        gemv(&self.metrics.Y[0, 0], self.stride, self.P, self.stride, &self.w[0], &self.information[0])
        self.tau2 = 1 / dot(self.P, &self.a[0], &self.w[0])
        for j in range(self.P):
            self.w[j] *= self.tau2

    cdef void draw_health(self) noexcept nogil:
        """Step 1. An anchor that has a prior of its own, or that step 6 moves, is left out."""
        cdef index skip = -1 if self.kind == SIGN and self.repairs else self.anchor
        gemv(&self.regressors.X[0, 0], self.stride, self.K, self.stride, &self.beta[0], &self.mu[0])
        health.sweep(self.rng, self.inverse, self.sigma2, &self.mu[0], &self.information[0], 1 / self.tau2,
                     skip, &self.H[0], &self.work[0])
        if self.repairs and (self.kind == TRUNCATED or self.kind == SOFT):
            self.draw_anchor()

    cdef void draw_anchor(self) noexcept nogil:
        cdef index i, unit = self.anchor
        cdef double information = self.information[unit], precision = 1 / self.tau2
        for i in range(self.N):
            self.work[i] = self.H[i] - self.mu[i]
        cdef Normal prior = self.inverse.conditional(unit, &self.work[0])
        prior = Normal(self.mu[unit] + prior.mean, self.sigma2 * prior.variance)
        if self.kind == SOFT:  # its own prior replaces the marginal N(mu, sigma2)
            information += self.anchor_value / self.anchor_variance - self.mu[unit] / self.sigma2
            precision += 1 / self.anchor_variance - 1 / self.sigma2
            self.H[unit] = health.draw(self.rng, prior, information, precision)
            return
        cdef Normal free = health.posterior(prior, information, precision)
        cdef double step = self.side * sqrt(free.variance)
        self.H[unit] = free.mean + step * normal_above(self.rng, -free.mean / step)

    cdef void draw_loadings(self) noexcept nogil:
        """Step 2: a has the precision H'H Lambda + I / v_a, and the linear term Lambda Y'H."""
        cdef index j, k, P = self.P
        cdef double squares = dot(self.N, &self.H[0], &self.H[0])
        cdef double* precision = &self.precision[0, 0]
        for j in range(P):
            self.work[j] = dot(self.N, &self.metrics.Y[j, 0], &self.H[0])
            for k in range(j, P):
                precision[k + j * lanes(P)] = squares * self.metrics.Lambda[j, k] + (j == k) / self.a_variance
        gemv(&self.metrics.Lambda[0, 0], P, P, lanes(P), &self.work[0], &self.a[0])
        gaussian(self.rng, precision, P, &self.a[0])

    cdef int draw_covariance(self) except -1 nogil:
        """Step 3: Sigma_Y ~ inverse-Wishart(nu + N, Psi + E'E), with E = Y - H a'."""
        cdef index j
        memcpy(&self.errors[0, 0], &self.metrics.Y[0, 0], self.P * self.stride * sizeof(double))
        for j in range(self.P):
            axpy(self.N, -self.a[j], &self.H[0], &self.errors[j, 0])
        self.metrics.factor_scatter(&self.errors[0, 0])
        self.metrics.draw_root(self.rng)
        outer_square(&self.metrics.root[0, 0], self.P, self.P, &self.metrics.Sigma[0, 0])
        return 0 if self.metrics.invert_covariance() else self.fail()

    cdef void draw_gaps(self) noexcept nogil:
        cdef index gap, unit
        for gap in range(self.metrics.gaps):
            unit = self.metrics.gap_unit[gap]
            self.metrics.draw_gap(self.rng, gap, &self.a[0], self.H[unit], &self.w[0], 0, 0)

    cdef void metropolis(self) noexcept nogil:
        """Step 6: log sigma2_H, log phi, H_anchor and beta together, by adaptive Metropolis.

        With repairs, the first coordinate is log(sigma2_H |a|^2), which the scale move leaves alone.
        """
        cdef double offset = log(dot(self.P, &self.a[0], &self.a[0])) if self.repairs else 0
        cdef index at_anchor = 1 + self.spatial, at_beta = at_anchor + self.walks_anchor
        cdef double* x = &self.here[0]
        cdef double* y = &self.there[0]
        x[0], x[1] = log(self.sigma2) + offset, self.log_phi
        x[at_anchor] = self.H[self.anchor]
        memcpy(x + at_beta, &self.beta[0], self.K * sizeof(double))
        memcpy(y, x, (self.K + 3) * sizeof(double))
        self.walk.observe(x)
        self.walk.propose(self.rng, x, y)
        cdef double log_phi = y[1] if self.spatial else self.log_phi
        cdef double H_anchor = y[at_anchor] if self.walks_anchor else self.H[self.anchor]
        cdef double log_ratio = -INFINITY
        if self.factor(1 - self.current, log_phi):
            log_ratio = self.log_density(1 - self.current, y[0] - offset, log_phi, H_anchor, y + at_beta)
            log_ratio -= self.log_density(
                self.current, x[0] - offset, self.log_phi, self.H[self.anchor], x + at_beta
            )
        if self.walk.decide(self.rng, log_ratio):
            self.sigma2, self.log_phi, self.H[self.anchor] = exp(y[0] - offset), log_phi, H_anchor
            memcpy(&self.beta[0], y + at_beta, self.K * sizeof(double))
            self.current = 1 - self.current
            if self.spatial:
                self.inverse.assign(&self.factors[self.current, 0, 0], self.N)

    cdef bint factor(self, index slot, double log_phi) noexcept nogil:
        """False where phi is so long that Omega is singular in double precision."""
        if not self.spatial:
            return True
        cdef int i, n = self.N, info
        cdef double phi = exp(log_phi)
        for i in range(n):
            correlate(self.family, &self.distances[i, i], n - i, phi, &self.factors[slot, i, i])
        dpotrf("L", &n, &self.factors[slot, 0, 0], &n, &info)
        return info == 0

    cdef double log_density(self, index slot, double log_sigma2, double log_phi, double H_anchor,
                            const double* beta) noexcept nogil:
        """Every factor of the posterior that step 6 changes, the anchor's own metrics among them."""
        cdef int i, n = self.N, one = 1
        cdef double* r = &self.work[0]
        cdef double sigma2 = exp(log_sigma2), total = self.log_prior(log_sigma2, log_phi)
        gemv(&self.regressors.X[0, 0], self.stride, self.K, self.stride, beta, r)
        total += self.log_anchor_factor(r[self.anchor], sigma2, H_anchor)
        for i in range(n):
            r[i] = (H_anchor if i == self.anchor else self.H[i]) - r[i]
        if self.spatial:
            dtrsv("L", "N", "N", &n, &self.factors[slot, 0, 0], &n, r, &one)
            total -= log_diagonal(&self.factors[slot, 0, 0], n, n)
        total -= (n * log_sigma2 + dot(n, r, r) / sigma2 + dot(self.K, beta, beta) / self.beta_variance) / 2
        return total + H_anchor * (self.information[self.anchor] - H_anchor / (2 * self.tau2))

    cdef double log_anchor_factor(self, double mu, double sigma2, double H) noexcept nogil:
        """What the anchor multiplies N(H; X beta, sigma2 Omega) by, given its own mu and H."""
        if self.kind == SIGN:
            return 0
        if self.kind == TRUNCATED:
            return -log_normal_cdf(self.side * mu / sqrt(sigma2)) if self.side * H > 0 else -INFINITY
        cdef double own = (H - self.anchor_value) ** 2 / self.anchor_variance if self.kind == SOFT else 0
        return (log(sigma2) + (H - mu) ** 2 / sigma2 - own) / 2

    cdef void draw_beta(self) noexcept nogil:
        """beta given H, by generalised least squares. Under a truncated anchor that is only a proposal."""
        cdef int j, k, n = self.N, K = self.K, rows = K + 1, stride = self.stride, step = lanes(K)
        cdef double one = 1, H = self.H[self.anchor], log_ratio
        cdef double given = self.kind >= SOFT  # H_anchor is then conditioned on, and says nothing of beta
        cdef double* precision = &self.precision[0, 0]
        cdef double* beta = &self.work[0]
        cdef double* own = &self.here[0]  # the anchor's row of X
        cdef double* X = &self.whitened[0, 0]
        memcpy(X, &self.regressors.X[0, 0], K * stride * sizeof(double))
        memcpy(X + K * stride, &self.H[0], stride * sizeof(double))
        if self.spatial:
            dtrsm("L", "L", "N", "N", &n, &rows, &one, &self.factors[self.current, 0, 0], &n, X, &stride)
        inner_products(X, K, X, K, stride, precision, step, True)
        for j in range(K):
            own[j] = self.regressors.X[j, self.anchor]
        for j in range(K):
            beta[j] = (dot(n, X + j * stride, X + K * stride) - given * own[j] * H) / self.sigma2
            for k in range(j, K):
                precision[k + j * step] = (precision[k + j * step] - given * own[j] * own[k]) / self.sigma2
            precision[j + j * step] += 1 / self.beta_variance
        if not gaussian(self.rng, precision, K, beta):
            return
        if self.kind == TRUNCATED:
            log_ratio = self.log_anchor_factor(dot(K, own, beta), self.sigma2, H)
            log_ratio -= self.log_anchor_factor(dot(K, own, &self.beta[0]), self.sigma2, H)
            if not accepts(self.rng, log_ratio):
                return
        memcpy(&self.beta[0], beta, K * sizeof(double))

    def restore(self, state):
        Joint.restore(self, state)
        if not (self.metrics.invert_covariance() and self.factor(self.current, self.log_phi)):
            self.fail()
        if self.spatial:
            self.inverse.assign(&self.factors[self.current, 0, 0], self.N)
        self.set_weights()
