"""What a unit's own metrics say about its H, draw by draw.

Those that it has give H the likelihood exp(base + information H - precision H^2 / 2), with

    information = a' Lambda y,    precision = a' Lambda a,    base = log N(y; 0, Sigma_Y)

and Lambda the inverse of Sigma_Y over those metrics.
"""

from libc.math cimport lgamma, log
from libc.string cimport memcpy, memset

from lacsh._kernels.linalg cimport (
    axpy, cholesky, dot, inverse_root, lanes, log_diagonal, outer_square, pad, padded, solve,
    solve_transposed, square, zeros,
)
from lacsh._kernels.variates cimport PI
from lacsh._kernels.vector cimport gemv, index, inner_products, trsm

import numpy as np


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
        gemv(&self.Lambda[0, 0], self.p, self.p, self.step, a, &self.full[0])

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
            axpy(self.p, -self.work[j], &self.Lambda[gaps[j], 0], &self.slopes[0])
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
        return (squares + m * log(2 * PI)) / 2 - log_diagonal(&self.inner[0, 0], m, lanes(m))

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
                    constant = -log_diagonal(&self.L[0, 0], self.p, self.step) - self.p * log(2 * PI) / 2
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
    cdef double constant = lgamma((n - 1) / 2) - lgamma((n - p) / 2) - (p - 1) * log(PI) / 2
    with nogil:
        for d in range(a.shape[0]):
            if d == 0 or cells.shape[0]:
                for i in range(cells.shape[0]):
                    Y[cells[i, 1], cells[i, 0]] = missing[d, i]
                inner_products(&Y[0, 0], p, &Y[0, 0], p, stride, &L[0, 0], step, True)
                for j in range(p):
                    axpy(p, 1, &Psi[j, 0], &L[j, 0])
                cholesky(&L[0, 0], p)
                whiten(L, Y, whitened, lengths)
            direction[:] = a[d]
            solve(&L[0, 0], p, step, &direction[0])
            gemv(&whitened[0, 0], units, p, stride, &direction[0], &along[0])
            size = dot(p, &direction[0], &direction[0])
            scale = constant - log_diagonal(&L[0, 0], p, step) - log(size) / 2
            for i in range(units):
                out[d, i] = scale + (n - 2) / 2 * log(1 - lengths[i] + along[i] * along[i] / size)
    return np.asarray(out)


cdef void whiten(double[:, ::1] L, double[:, ::1] Y, double[:, ::1] out, double[::1] lengths) noexcept nogil:
    """out = L^-1 y and lengths = its sum of squares, for each unit. Y has a padded row per metric."""
    cdef index i, j, p = Y.shape[0], stride = Y.shape[1]
    memcpy(&out[0, 0], &Y[0, 0], p * stride * sizeof(double))
    trsm(&L[0, 0], p, lanes(p), &out[0, 0], stride, stride)
    lengths[:] = 0
    for j in range(p):
        for i in range(stride):
            lengths[i] += out[j, i] * out[j, i]
