"""One unit given all the others, draw by draw: for breakdowns, leave-one-out and new units.

The metrics that a unit has give its H the likelihood exp(base + information H - precision H^2 / 2), with

    information = a' Lambda y,    precision = a' Lambda a,    base = log N(y; 0, Sigma_Y)

and Lambda the inverse of Sigma_Y over those metrics. Its prior comes from the spatial inverse, by removing a
fitted unit or adding a new one, and the per-country update (health) joins the two.
"""

from libc.math cimport M_PI, isnan, lgamma, log, log1p
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dsymm

from lacsh._kernels.health cimport draw, posterior
from lacsh._kernels.linalg cimport (add_scaled, cholesky, dot, inverse_root, lanes, log_diagonal,
                                    outer_square, pad, padded, solve, solve_transposed, square, zeros)
from lacsh._kernels.spatial_inverse cimport Normal, SpatialInverse
from lacsh._kernels.treatment cimport Regressors
from lacsh._kernels.variates cimport accepts, bitgen_t, stream, uniform
from lacsh._kernels.vector cimport combine, decay, eliminate, index, inner_products

import numpy as np

cdef enum:  # the planes of a result, each (draw, unit)
    MU
    MEAN  # of H, given the other units and its own metrics
    VARIANCE
    LAST  # for a fitted unit the log of its likelihood's prior mean, less `base`; for a new unit a draw of H

cdef enum:  # where X's propensity terms follow its fixed columns
    R = 0
    TR = 2

cdef enum:
    BATCH = 128  # draws that share one pass over the spatial inverse


cdef class Metrics:
    """Units' metrics, with NaN in the gaps. Methods take draws of a, and of Sigma_Y's packed lower triangle.

    One inverse of Sigma_Y a draw serves every unit: without the metrics M, it loses
    Lambda[:, M] Lambda[M, M]^-1 Lambda[M, :].
    """

    cdef index units, p, step
    cdef const index[::1] starts, gaps  # unit i lacks gaps[starts[i]:starts[i + 1]]
    cdef double[:, ::1] y, columns, L, root, Lambda, inner
    cdef double[::1] full, slopes, work

    def __init__(self, values):
        missing = np.isnan(values)
        self.units, self.p = missing.shape
        self.step = lanes(self.p)
        self.starts = np.append(0, missing.sum(axis=1).cumsum()).astype(np.intp)
        self.gaps = np.flatnonzero(missing) % self.p
        self.y = np.array(np.nan_to_num(values), order="C")
        self.columns = pad(np.transpose(self.y))
        self.L, self.root, self.Lambda, self.inner = [square(self.p) for _ in range(4)]
        self.full, self.slopes, self.work = zeros((3, self.step))

    cdef void load(self, const double* a, const double* Sigma) noexcept nogil:
        cdef index i, j
        for i in range(self.p):
            for j in range(i + 1):
                self.L[j, i] = Sigma[i * (i + 1) // 2 + j]
        cholesky(&self.L[0, 0], self.p)
        inverse_root(&self.L[0, 0], self.p, &self.root[0, 0])
        outer_square(&self.root[0, 0], self.p, self.p, &self.Lambda[0, 0])
        combine(&self.Lambda[0, 0], self.p, self.p, self.step, a, &self.full[0])

    cdef const double* slopes_of(self, index unit) noexcept nogil:
        """Lambda a over this unit's metrics, and zero elsewhere. Leaves Lambda[M, M]'s factor in `inner`."""
        cdef index i, j, m = self.starts[unit + 1] - self.starts[unit], step = lanes(m)
        if m == 0:
            return &self.full[0]
        cdef const index* gaps = &self.gaps[self.starts[unit]]
        cdef double* inner = &self.inner[0, 0]
        memset(inner, 0, m * step * sizeof(double))
        for j in range(m):
            self.work[j] = self.full[gaps[j]]
            for i in range(j, m):
                inner[i + j * step] = self.Lambda[gaps[j], gaps[i]]
        cholesky(inner, m)
        solve(inner, m, step, &self.work[0])
        solve_transposed(inner, m, step, &self.work[0])
        memcpy(&self.slopes[0], &self.full[0], self.p * sizeof(double))
        for j in range(m):
            add_scaled(self.p, -self.work[j], &self.Lambda[gaps[j], 0], &self.slopes[0])
        for j in range(m):
            self.slopes[gaps[j]] = 0
        return &self.slopes[0]

    cdef double gaps_in_base(self, index unit) noexcept nogil:
        """After slopes_of: what integrating out the gaps adds to log N(y; 0, Sigma_Y) with zeros there."""
        cdef index j, m = self.starts[unit + 1] - self.starts[unit]
        if m == 0:
            return 0
        for j in range(m):
            self.work[j] = dot(self.p, &self.Lambda[self.gaps[self.starts[unit] + j], 0], &self.y[unit, 0])
        solve(&self.inner[0, 0], m, lanes(m), &self.work[0])
        cdef double squares = dot(m, &self.work[0], &self.work[0])
        return (squares + m * log(2 * M_PI)) / 2 - log_diagonal(&self.inner[0, 0], m, lanes(m))

    def evidence(self, const double[:, ::1] a, const double[:, ::1] Sigma, bint base=False):
        """information, precision and, if asked, base: each (draw, unit)."""
        cdef index d, i
        cdef double[:, :, ::1] out = np.empty((2 + base, a.shape[0], self.units))
        cdef double[:, ::1] whitened = pad(self.columns)
        cdef double[::1] lengths = zeros(self.columns.shape[1])
        cdef const double* slopes
        cdef double constant = 0
        with nogil:
            for d in range(a.shape[0]):
                self.load(&a[d, 0], &Sigma[d, 0])
                if base:
                    whiten(self.L, self.columns, whitened, lengths)
                    constant = -log_diagonal(&self.L[0, 0], self.p, self.step) - self.p * log(2 * M_PI) / 2
                for i in range(self.units):
                    slopes = self.slopes_of(i)
                    out[0, d, i] = dot(self.p, slopes, &self.y[i, 0])
                    out[1, d, i] = dot(self.p, slopes, &a[d, 0])
                    if base:
                        out[2, d, i] = constant - lengths[i] / 2 + self.gaps_in_base(i)
        return np.asarray(out)

    def terms(
        self, const double[:, ::1] a, const double[:, ::1] Sigma, const double[::1] centre,
        const double[:, ::1] weights,
    ):
        """The sum over draws of weight (Lambda a)_j (y_j - a_j centre), as (unit, metric)."""
        cdef index d, i, j
        cdef double[:, ::1] out = np.zeros((self.units, self.p))
        cdef const double* slopes
        with nogil:
            for d in range(a.shape[0]):
                self.load(&a[d, 0], &Sigma[d, 0])
                for i in range(self.units):
                    slopes = self.slopes_of(i)
                    for j in range(self.p):
                        out[i, j] += weights[d, i] * slopes[j] * (self.y[i, j] - a[d, j] * centre[d])
        return np.asarray(out)


def held_out_base(problem, const double[:, ::1] a, const double[:, ::1] missing=None):
    """`base` as (draw, unit) for a complete unit that Sigma_Y has not seen, less log N(w'y; 0, tau2).

    Given a, the part of Sigma_Y across a is inverse-Wishart, and integrating it out leaves a Student t. With
    S = Psi + Y'Y over all N units, n = nu + N and h = y'S^-1 y - (a'S^-1 y)^2 / a'S^-1 a, its density is

        Gamma((n - 1) / 2) / Gamma((n - P) / 2) pi^(-(P - 1) / 2) (|S| a'S^-1 a)^(-1/2) (1 - h)^((n - 2) / 2)

    `missing` has each draw's values for the empty cells of Y, row by row.
    """
    metrics = problem.data.metrics.to_numpy()
    cdef const index[:, :] cells = np.argwhere(np.isnan(metrics))
    cdef index d, i, j, units = len(metrics), p = a.shape[1], step = lanes(p), stride = padded(units)
    cdef double[:, ::1] Y = pad(metrics.T), whitened = pad(metrics.T), L = square(p)
    cdef double[:, ::1] Psi = np.array(problem.priors.Psi), out = np.full((a.shape[0], units), np.nan)
    cdef double[::1] direction = zeros(p), along = zeros(stride), lengths = zeros(stride)
    cdef double n = problem.priors.nu + units, size, scale
    cdef double constant = lgamma((n - 1) / 2) - lgamma((n - p) / 2) - (p - 1) * log(M_PI) / 2
    with nogil:
        for d in range(a.shape[0]):
            if d == 0 or cells.shape[0]:
                for i in range(cells.shape[0]):
                    Y[cells[i, 1], cells[i, 0]] = missing[d, i]
                inner_products(&Y[0, 0], p, &Y[0, 0], p, stride, &L[0, 0], step, True)
                for j in range(p):
                    add_scaled(p, 1, &Psi[j, 0], &L[j, 0])
                cholesky(&L[0, 0], p)
                whiten(L, Y, whitened, lengths)
            direction[:] = a[d]
            solve(&L[0, 0], p, step, &direction[0])
            combine(&whitened[0, 0], units, p, stride, &direction[0], &along[0])
            size = dot(p, &direction[0], &direction[0])
            scale = constant - log_diagonal(&L[0, 0], p, step) - log(size) / 2
            for i in range(units):
                out[d, i] = scale + (n - 2) / 2 * log(1 - lengths[i] + along[i] * along[i] / size)
    return np.asarray(out)


cdef void whiten(double[:, ::1] L, double[:, ::1] Y, double[:, ::1] out, double[::1] lengths) noexcept nogil:
    """out = L^-1 y and lengths = its sum of squares, for each unit. Y has a padded row per metric."""
    cdef index i, j, p = Y.shape[0], stride = Y.shape[1]
    memcpy(&out[0, 0], &Y[0, 0], p * stride * sizeof(double))
    eliminate(&L[0, 0], p, lanes(p), &out[0, 0], stride, stride)
    lengths[:] = 0
    for j in range(p):
        for i in range(stride):
            lengths[i] += out[j, i] * out[j, i]


cdef class Population:
    """Draws of the fitted units' H and of its prior, N(X beta, sigma2 Omega).

    The design has either no propensity terms, and then gamma and sigma2_T are None, or all three.
    """

    cdef Regressors X
    cdef const double[:, ::1] H, beta, gamma
    cdef const double[::1] sigma2, sigma2_T
    cdef double[::1] mu, residual, work

    def __init__(self, design, H, beta, sigma2, gamma, sigma2_T):
        self.X = Regressors(design)
        self.H, self.beta, self.sigma2, self.gamma, self.sigma2_T = H, beta, sigma2, gamma, sigma2_T
        self.mu, self.residual, self.work = zeros((3, self.X.stride))

    cdef void regression(self, Regressors X, index d, double* mu) noexcept nogil:
        if X.columns > X.fixed:
            X.build(&self.gamma[d, 0], self.sigma2_T[d])
        combine(&X.X[0, 0], X.size, X.columns, X.stride, &self.beta[d, 0], mu)

    cdef void load(self, index d) noexcept nogil:
        cdef index i
        self.regression(self.X, d, &self.mu[0])
        for i in range(self.X.size):
            self.residual[i] = self.H[d, i] - self.mu[i]

    def means(self):
        """X beta, as (draw, unit)."""
        cdef index d
        cdef double[:, ::1] out = np.empty((self.H.shape[0], self.X.stride))
        with nogil:
            for d in range(out.shape[0]):
                self.regression(self.X, d, &out[d, 0])
        return np.asarray(out)[:, :self.X.size]

    def leave_out(
        self, SpatialInverse inverse, const index[::1] draws, const double[:, ::1] information,
        const double[:, ::1] precision, double[:, :, ::1] out,
    ):
        """Fill these draws of the planes for each fitted unit, removed from `inverse` in turn.

        Without unit i, its residual r_i has mean r_i - (Q r)_i / Q_ii and variance sigma2 / Q_ii.
        """
        cdef index d, i, row, start
        cdef int n = self.X.size, count
        cdef double[:, ::1] residuals = zeros((BATCH, n)), pulls = zeros((BATCH, n))
        cdef double[::1] variances = np.ones(n) if inverse.independent else 1 / np.diag(inverse.Q)
        cdef Normal prior, H
        cdef double b, p, gap, one = 1, zero = 0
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
                        prior.mean = self.H[d, i] - pulls[row, i] * variances[i]
                        prior.variance = self.sigma2[d] * variances[i]
                        b, p = information[d, i], precision[d, i]
                        H, gap = posterior(prior, b, p), b - p * prior.mean
                        out[<index> MEAN, d, i], out[<index> VARIANCE, d, i] = H.mean, H.variance
                        out[<index> LAST, d, i] = (
                            (b + gap) * prior.mean + gap * gap * H.variance - log1p(p * prior.variance)
                        ) / 2

    def join(
        self, SpatialInverse inverse, const index[::1] draws, const double[:, ::1] information,
        const double[:, ::1] precision, double[:, :, ::1] out, design, const double[:, ::1] correlations,
        bit_generator,
    ):
        """Fill these draws of the planes for each new unit of `design`, added to `inverse` alone."""
        cdef Regressors new = Regressors(design)
        cdef bitgen_t* rng = stream(bit_generator)
        cdef index d, i, row, n = self.X.size
        cdef double[:, ::1] kriging = zeros((new.size, n))
        cdef double[::1] left = np.ones(new.size), mu = zeros(new.stride)
        cdef Normal prior, H
        cdef double b, p
        with nogil:
            for i in range(0 if inverse.independent else new.size):
                left[i] = max(inverse.regress(&correlations[i, 0], &kriging[i, 0]), 0)
            for row in range(draws.shape[0]):
                d = draws[row]
                self.load(d)
                self.regression(new, d, &mu[0])
                for i in range(new.size):
                    b, p = information[d, i], precision[d, i]
                    prior = Normal(dot(n, &kriging[i, 0], &self.residual[0]), self.sigma2[d] * left[i])
                    if isnan(mu[i]):
                        mu[i] = self.borrow(rng, new, i, d, prior, b, p)
                    prior.mean += mu[i]
                    H = posterior(prior, b, p)
                    out[<index> MU, d, i], out[<index> MEAN, d, i] = mu[i], H.mean
                    out[<index> VARIANCE, d, i], out[<index> LAST, d, i] = H.variance, draw(rng, prior, b, p)

    cdef double lent(self, Regressors new, index unit, index d, index lender) noexcept nogil:
        """A new unit's mu, with a fitted unit lending the columns of X that it lacks."""
        cdef index k, fixed = self.X.fixed
        cdef double mu = self.mu[lender]
        for k in range(fixed):
            if not isnan(new.X[k, unit]):
                mu += self.beta[d, k] * (new.X[k, unit] - self.X.X[k, lender])
        if self.X.columns > fixed and not isnan(new.T[unit]):
            mu += self.beta[d, fixed + TR] * (new.T[unit] - self.X.T[lender]) * self.X.X[fixed + R, lender]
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
        decay(weights, n)
        for i in range(n):
            total += weights[i]
        total *= uniform(rng)
        for i in range(n):
            total -= weights[i]
            if total <= 0:
                break
        return self.lent(new, unit, d, i)
