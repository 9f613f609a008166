"""The metrics, y_i ~ N(a H_i, Sigma_Y): draws of their covariance and of their missing cells."""

cimport cython

from lacsh._kernels.linalg cimport (
    axpy, cholesky, dot, inverse_root, lanes, outer_square, pad, padded, square, zeros,
)
from lacsh._kernels.variates cimport gaussian, inverse_wishart_root
from lacsh._kernels.vector cimport inner_products

import numpy as np


@cython.final
cdef class Measurement:
    """One chain's copy of the metrics (units by metrics; NaN is missing, and starts at zero)."""

    def __init__(self, metrics, priors):
        self.units, self.size = metrics.shape
        self.stride, self.df = padded(self.units), priors.nu + self.units
        self.Y = pad(np.nan_to_num(metrics.T))
        self.Psi, self.scatter = square(self.size), square(self.size)
        np.asarray(self.Psi)[:, :self.size] = priors.Psi
        self.Sigma, self.Lambda = square(self.size), square(self.size)
        self.work, self.more_work = square(self.size), square(self.size)
        self.root = zeros((self.size + 1, lanes(self.size)))  # the collapsed sampler adds a column
        self.residual, self.shift = zeros(self.size), zeros(self.size)
        cell_unit, cell_metric = np.nonzero(np.isnan(metrics))
        gap_unit, first_cell = np.unique(cell_unit, return_index=True)
        self.gap_unit, self.cell_metric = gap_unit, cell_metric.copy()
        self.first_cell, self.gaps = np.append(first_cell, len(cell_unit)), len(gap_unit)

    cdef bint factor_scatter(self, const double* rows) noexcept nogil:
        """scatter = the Cholesky factor of Psi + E'E, where E has these columns."""
        cdef index P = self.size
        inner_products(rows, P, rows, P, self.stride, &self.scatter[0, 0], lanes(P), True)
        axpy(P * lanes(P), 1, &self.Psi[0, 0], &self.scatter[0, 0])
        return cholesky(&self.scatter[0, 0], P)

    cdef void draw_root(self, bitgen_t* rng) noexcept nogil:
        """root root' ~ inverse-Wishart(nu + N, Psi + E'E)."""
        inverse_wishart_root(rng, self.df, &self.scatter[0, 0], self.size, &self.work[0, 0], &self.root[0, 0])

    cdef bint invert_covariance(self) noexcept nogil:
        """Lambda = Sigma^-1."""
        self.work[...] = self.Sigma
        cdef bint definite = cholesky(&self.work[0, 0], self.size)
        inverse_root(&self.work[0, 0], self.size, &self.more_work[0, 0])
        outer_square(&self.more_work[0, 0], self.size, self.size, &self.Lambda[0, 0])
        return definite

    cdef double draw_gap(
        self, bitgen_t* rng, index gap, const double* a, double H, const double* w, double slope,
        double curvature,
    ) noexcept nogil:
        """Draw one unit's missing cells together, and return the change t in its composite w'y.

        With e = y - a H, their log density is -e' Lambda e / 2 - slope t - curvature t^2 / 2. The last two
        terms are zero given H_i, and let the collapsed sampler integrate H out.
        """
        cdef index unit = self.gap_unit[gap], count = self.first_cell[gap + 1] - self.first_cell[gap], j, k
        cdef const index* metric = &self.cell_metric[self.first_cell[gap]]
        cdef double* precision = &self.work[0, 0]
        cdef double change = 0
        for j in range(self.size):
            self.residual[j] = self.Y[j, unit] - a[j] * H
        for j in range(count):
            self.shift[j] = -dot(self.size, &self.Lambda[metric[j], 0], &self.residual[0])
            self.shift[j] -= slope * w[metric[j]]
            for k in range(j, count):
                precision[k + j * lanes(count)] = (
                    self.Lambda[metric[j], metric[k]] + curvature * w[metric[j]] * w[metric[k]]
                )
        gaussian(rng, precision, count, &self.shift[0])
        for j in range(count):
            self.Y[metric[j], unit] += self.shift[j]
            change += w[metric[j]] * self.shift[j]
        return change
