"""One unit given all the others, draw by draw: for breakdowns, leave-one-out and new units.

Its prior needs one row of the spatial inverse as it would be without that unit, or with it added, so the
rank-1 formulas give it without an update. The per-country update (health) joins that prior to the
information and precision of its own metrics (evidence).
"""

from libc.math cimport isnan, log1p
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dsymm

from lacsh._kernels.health cimport draw, posterior
from lacsh._kernels.linalg cimport dot, zeros
from lacsh._kernels.spatial_inverse cimport Normal, SpatialInverse
from lacsh._kernels.treatment cimport Regressors
from lacsh._kernels.variates cimport accepts, bitgen_t, stream, uniform
from lacsh._kernels.vector cimport exp_negative, gemv, index

import numpy as np

cdef enum:  # the planes of a result, each (draw, unit)
    MU
    MEAN  # of H, given the other units and its own metrics
    VARIANCE
    DENSITY  # the log density of its metrics given the other units, less `base`
    DRAW  # of a new unit's H

cdef enum:
    BATCH = 128  # draws that share one pass over the spatial inverse


cdef inline void describe(
    Normal prior, double information, double precision, double[:, :, ::1] out, index d, index unit
) noexcept nogil:
    cdef Normal H = posterior(prior, information, precision)
    cdef double gap = information - precision * prior.mean
    out[<index> MEAN, d, unit], out[<index> VARIANCE, d, unit] = H.mean, H.variance
    out[<index> DENSITY, d, unit] = (
        (information + gap) * prior.mean + gap * gap * H.variance - log1p(precision * prior.variance)
    ) / 2


cdef inline void regression(
    Regressors X, const double[:, ::1] beta, const double[:, ::1] gamma, const double[::1] sigma2_T, index d,
    double* mu,
) noexcept nogil:
    if X.columns > X.fixed:
        X.build(&gamma[d, 0], sigma2_T[d])
    gemv(&X.X[0, 0], X.size, X.columns, X.stride, &beta[d, 0], mu)


cdef class Population:
    """Draws of the fitted units' surface, N(X beta, sigma2 Omega). H is that plus a nugget, if any.

    gamma and sigma2_T are not read if the design has no propensity terms.
    """

    cdef Regressors X
    cdef const double[:, ::1] surface, beta, gamma
    cdef const double[::1] sigma2, nugget, sigma2_T
    cdef double[::1] mu, residual, work

    def __init__(self, design, surface, beta, sigma2, nugget, gamma, sigma2_T):
        self.X = Regressors(design)
        self.surface, self.beta, self.sigma2, self.nugget = surface, beta, sigma2, nugget
        self.gamma, self.sigma2_T = gamma, sigma2_T
        self.mu, self.residual, self.work = zeros((3, self.X.stride))

    cdef void load(self, index d) noexcept nogil:
        cdef index i
        regression(self.X, self.beta, self.gamma, self.sigma2_T, d, &self.mu[0])
        for i in range(self.X.size):
            self.residual[i] = self.surface[d, i] - self.mu[i]

    def leave_out(
        self, SpatialInverse inverse, const index[::1] draws, const double[:, ::1] information,
        const double[:, ::1] precision, double[:, :, ::1] out,
    ):
        """Fill these draws of the planes for each fitted unit, given the others.

        Without unit i, its residual r_i has mean r_i - (Q r)_i / Q_ii and variance sigma2 / Q_ii.
        """
        cdef index d, i, row, start
        cdef int n = self.X.size, count
        cdef double[:, ::1] residuals = zeros((BATCH, n)), pulls = zeros((BATCH, n))
        cdef double[::1] variances = np.ones(n) if inverse.independent else 1 / np.diag(inverse.Q)
        cdef Normal prior
        cdef double b, p, one = 1, zero = 0
        if inverse.independent:
            pulls = residuals
        with nogil:
            for start in range(0, draws.shape[0], 128):  # Cython wants BATCH as a literal here
                count = min(<index> BATCH, draws.shape[0] - start)
                for row in range(count):
                    self.load(draws[start + row])
                    memcpy(&out[<index> MU, draws[start + row], 0], &self.mu[0], n * sizeof(double))
                    memcpy(&residuals[row, 0], &self.residual[0], n * sizeof(double))
                if not inverse.independent:
                    dsymm("L", "U", &n, &count, &one, &inverse.Q[0, 0], &n, &residuals[0, 0], &n, &zero,
                          &pulls[0, 0], &n)
                for row in range(count):
                    d = draws[start + row]
                    for i in range(n):
                        prior.mean = self.surface[d, i] - pulls[row, i] * variances[i]
                        prior.variance = self.sigma2[d] * variances[i] + self.nugget[d]
                        b, p = information[d, i], precision[d, i]
                        describe(prior, b, p, out, d, i)

    def join(
        self, SpatialInverse inverse, const index[::1] draws, const double[:, ::1] information,
        const double[:, ::1] precision, double[:, :, ::1] out, design, const double[:, ::1] correlations,
        const index[::1] replaces, bit_generator,
    ):
        """Fill these draws of the planes for each new unit of `design`, each by itself.

        One that `replaces` a fitted unit, unless that is -1, has that unit's prior given the others.
        """
        cdef Regressors new = Regressors(design)
        cdef bitgen_t* rng = stream(bit_generator)
        cdef index d, i, row, n = self.X.size
        cdef double[:, ::1] kriging = zeros((new.size, n))
        cdef double[::1] left = np.ones(new.size), mu = zeros(new.stride)
        cdef Normal prior
        cdef double b, p
        with nogil:
            for i in range(0 if inverse.independent else new.size):
                if replaces[i] < 0:
                    left[i] = max(inverse.regress(&correlations[i, 0], &kriging[i, 0]), 0)
                else:
                    left[i] = inverse.regress_present(replaces[i], &kriging[i, 0])
            for row in range(draws.shape[0]):
                d = draws[row]
                self.load(d)
                regression(new, self.beta, self.gamma, self.sigma2_T, d, &mu[0])
                for i in range(new.size):
                    b, p = information[d, i], precision[d, i]
                    prior.mean = dot(n, &kriging[i, 0], &self.residual[0])
                    prior.variance = self.sigma2[d] * left[i] + self.nugget[d]
                    if isnan(mu[i]):
                        mu[i] = self.borrow(rng, new, i, d, prior, b, p)
                    prior.mean += mu[i]
                    describe(prior, b, p, out, d, i)
                    out[<index> MU, d, i], out[<index> DRAW, d, i] = mu[i], draw(rng, prior, b, p)

    cdef double lent(self, Regressors new, index unit, index d, index lender) noexcept nogil:
        """A new unit's mu, with a fitted unit lending the columns of X that it lacks."""
        cdef index k, fixed = self.X.fixed
        cdef double mu = self.mu[lender], score = self.X.peak * self.X.work[lender]
        for k in range(fixed):
            if not isnan(new.X[k, unit]):
                mu += self.beta[d, k] * (new.X[k, unit] - self.X.X[k, lender])
        for k in range(self.X.columns - fixed):  # in T R, its own dose goes with the lender's score
            if self.X.dose_powers[k] and not isnan(new.T[unit]):
                mu += self.beta[d, fixed + k] * (new.T[unit] - self.X.T[lender]) * score
        return mu

    cdef double borrow(
        self, bitgen_t* rng, Regressors new, index unit, index d, Normal residual, double information,
        double precision,
    ) noexcept nogil:
        """`lent`, from a lender chosen in proportion to how likely it makes the new unit's metrics."""
        cdef index i, n = self.X.size
        cdef double* weights = &self.work[0]
        cdef double centre = information / precision - residual.mean if precision > 0 else 0
        cdef double half = precision / (1 + precision * residual.variance) / 2, least = 1e300, total = 0, mu
        for _ in range(n // 4):  # rejection is quick, unless the unit is unlike all the others
            mu = self.lent(new, unit, d, <index> ((1 - uniform(rng)) * n))
            if accepts(rng, -half * (mu - centre) * (mu - centre)):
                return mu
        for i in range(n):
            mu = self.lent(new, unit, d, i)
            weights[i] = half * (mu - centre) * (mu - centre)
            least = min(least, weights[i])
        for i in range(n):
            weights[i] -= least
        exp_negative(weights, n)
        for i in range(n):
            total += weights[i]
        total *= uniform(rng)
        for i in range(n):
            total -= weights[i]
            if total <= 0:
                break
        return self.lent(new, unit, d, i)


def means(design, const double[:, ::1] beta, const double[:, ::1] gamma, const double[::1] sigma2_T):
    """X beta, as (draw, unit)."""
    cdef Regressors X = Regressors(design)
    cdef index d
    cdef double[:, ::1] out = np.empty((beta.shape[0], X.stride))
    with nogil:
        for d in range(out.shape[0]):
            regression(X, beta, gamma, sigma2_T, d, &out[d, 0])
    return np.asarray(out)[:, :X.size]
