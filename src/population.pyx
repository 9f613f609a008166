"""One unit given all the others, draw by draw: for breakdowns, leave-one-out and new units.

Its prior comes from a regression on the fitted units' residuals, which the field works out. The per-country
update (health) joins that prior to the information and precision of its own metrics (evidence).
"""

from libc.math cimport isnan, log1p

from lacsh._kernels.health cimport draw, posterior
from lacsh._kernels.linalg cimport zeros
from lacsh._kernels.spatial_inverse cimport Normal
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
    """Draws of the fitted units' regression. gamma and sigma2_T are read only with propensity terms."""

    cdef Regressors X
    cdef const double[:, ::1] beta, gamma
    cdef const double[::1] sigma2_T
    cdef double[::1] mu, work

    def __init__(self, design, beta, gamma, sigma2_T):
        self.X, self.beta, self.gamma, self.sigma2_T = Regressors(design), beta, gamma, sigma2_T
        self.mu, self.work = zeros((2, self.X.stride))

    def condition(
        self, design, const index[::1] draws, const double[:, :] means, const double[:, :] variances,
        const double[:, ::1] information, const double[:, ::1] precision, double[:, :, ::1] out,
        bit_generator=None,
    ):
        """Fill these draws of the planes for each unit of `design`, by itself. DRAW needs a generator.

        `means` and `variances` are of the prior of H less mu, with a row for each of `draws`.
        """
        cdef Regressors new = Regressors(design)
        cdef bitgen_t* rng = NULL if bit_generator is None else stream(bit_generator)
        cdef index d, i, row
        cdef double[::1] mu = zeros(new.stride)
        cdef Normal prior
        cdef double b, p
        with nogil:
            for row in range(draws.shape[0]):
                d = draws[row]
                if rng != NULL:
                    regression(self.X, self.beta, self.gamma, self.sigma2_T, d, &self.mu[0])
                regression(new, self.beta, self.gamma, self.sigma2_T, d, &mu[0])
                for i in range(new.size):
                    prior, b, p = Normal(means[row, i], variances[row, i]), information[d, i], precision[d, i]
                    if isnan(mu[i]):
                        mu[i] = self.borrow(rng, new, i, d, prior, b, p)
                    prior.mean += mu[i]
                    describe(prior, b, p, out, d, i)
                    out[<index> MU, d, i] = mu[i]
                    if rng != NULL:
                        out[<index> DRAW, d, i] = draw(rng, prior, b, p)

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
