"""The default model's sampler: the index, then the propensity score, then policy and place, with no feedback.

The index (index.pyx) has a random stream of its own and never sees the rest. Given a draw of its composite u
and of tau2, in index units, and of the propensity score:

    u ~ N(H, tau2 I),    H = X beta + f + e,    f ~ N(0, sigma2_H Omega(phi)),    e ~ N(0, sigma2_V I)

The nugget's share of the variance between neighbours, sigma2_V / (sigma2_V + sigma2_H g), is uniform, with g
the lattice's semivariance. Without space there is no nugget. Let noise = tau2 + sigma2_V, ratio = sigma2_H /
noise, and L L' = [X u]' W [X u] + diag(noise / v_beta I, 0), whose last pivot is p. Then with H and beta
integrated out,

    -2 log p(u) = (N - K) log noise - log det W + 2 log (det L / p) + p^2 / noise
"""

cimport cython
from libc.math cimport exp, isfinite, log, log1p, sqrt
from libc.string cimport memcpy

from lacsh._kernels.adaptive cimport Adaptive
from lacsh._kernels.chain cimport Chain
from lacsh._kernels.field cimport Field
from lacsh._kernels.index cimport Index
from lacsh._kernels.lattice cimport Lattice
from lacsh._kernels.linalg cimport cholesky, log_diagonal, padded, solve_transposed, zeros
from lacsh._kernels.mixture cimport Mixture
from lacsh._kernels.sparse cimport SparseField
from lacsh._kernels.variates cimport normal, uniform
from lacsh._kernels.weights cimport Point, Weights

import numpy as np


@cython.final
cdef class Modular(Chain):
    """`x` is the log of the variance between neighbours, the logit of the nugget's share, and log phi."""

    cdef readonly Index index
    cdef Weights field
    cdef double[:, ::1] rows  # X, and then u
    cdef double[::1] composite
    cdef Mixture mixture
    cdef double x[3]
    cdef double tau2, nugget, spread  # the first two in index units; `spread` is the sd of H, which is one
    cdef public bint draws_index, regresses
    cdef const Py_ssize_t[::1] fitted, unit_columns, column, gap_unit, gap_column
    cdef const double[::1] repeats
    cdef Py_ssize_t at_H, at_a, at_w, at_tau2, at_s2, at_l, at_A, at_v, at_nugget, at_missing, at_composite
    cdef Py_ssize_t at_moments

    def __init__(self, bit_generator, index_bit_generator, problem, lattice):
        Chain.__init__(self, bit_generator, problem)
        part, layout = problem.measurement, problem.layout
        self.index = Index(index_bit_generator, part, problem.priors.a_variance)
        self.rows, self.composite = zeros((self.K + 1, self.stride)), zeros(padded(self.index.N))
        self.rows[:self.K, :] = self.regressors.X
        if not self.spatial:
            self.field = Weights(self.N, self.K + 1, self.regressors.fixed, self.K + 1)
        elif isinstance(lattice, Lattice):
            self.field = Field(lattice, zeros((self.K + 1, self.stride)), self.regressors.fixed, self.K + 1)
        else:
            self.field = SparseField(lattice, self.rows, self.regressors.fixed)
        self.walk = Adaptive(3 if self.spatial else 1, delay=15, small_step=min(0.6, 15 / sqrt(self.N)))
        self.draws_index = self.regresses = True
        self.spread = 1

        self.fitted, self.unit_columns, self.column = part.fitted, part.unit_columns, part.ruler.column
        self.repeats = part.repeats.astype(float)
        by_row = np.r_[part.fitted, part.outside]
        units, metrics = np.nonzero(np.isnan(part.all_metrics.to_numpy()[by_row]))
        self.gap_unit, self.gap_column = by_row[units], part.ruler.column[metrics]
        self.at_H, self.at_a, self.at_w = layout.start("H"), layout.start("a"), layout.start("w")
        self.at_tau2, self.at_s2 = layout.start("tau2"), layout.start("sigma2_Y")
        self.at_l = layout.start("l")
        self.at_A, self.at_v, self.at_nugget = layout.start("A"), layout.start("v"), layout.start("sigma2_V")
        self.at_missing = layout.start("missing" if "missing" in layout.slices else "missing_outside")
        self.at_composite, self.at_moments = layout.start("composite"), layout.start("H_moments")

    cdef int transition(self) except -1 nogil:
        cdef Py_ssize_t _
        if self.draws_index:
            self.index.advance()
        if not self.regresses:
            return 0
        if self.draws_index:
            self.take_composite()
        self.load()
        cdef double height = self.log_density(self.field.current, self.x)
        for _ in range(self.sweeps):
            height = self.update_variances(height)
        if not isfinite(height):
            self.fail()
        self.draw_beta()
        return 0

    cdef void take_composite(self) noexcept nogil:
        """The fitted units' composite and its noise, in index units."""
        cdef Py_ssize_t i
        self.index.compose(&self.composite[0])
        self.spread = self.index.spread
        self.tau2 = self.index.tau2 / (self.spread * self.spread)
        cdef double scale = 1 / self.spread
        for i in range(self.N):
            self.rows[self.K, i] = self.composite[self.fitted[i]] * scale

    cdef void load(self) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.regressors.fixed, self.K):
            memcpy(&self.rows[k, 0], &self.regressors.X[k, 0], self.stride * sizeof(double))
        self.field.load(&self.rows[0, 0])

    cdef double update_variances(self, double height) except? -1 nogil:
        """A Metropolis step from the point of this log density. Returns that of the point that it ends on."""
        cdef double y[3]
        cdef double log_ratio = 0
        memcpy(y, self.x, sizeof(y))
        self.walk.observe(self.x)
        if self.mixture is None or uniform(self.rng) <= self.walk_share:
            self.walk.propose(self.rng, self.x, y)
        else:
            self.mixture.draw(self.rng, 0, y)
            log_ratio = log(self.mixture.density(0, self.x) / self.mixture.density(0, y))
        cdef double proposed = self.log_density(self.field.proposed, y)
        if not self.walk.decide(self.rng, log_ratio + proposed - height):
            return height
        self.field.accept()
        memcpy(self.x, y, sizeof(y))
        return proposed

    cdef double log_density(self, Point* point, const double* x) except? -1 nogil:
        """Move a point to x, and return the log posterior density of x."""
        cdef Py_ssize_t k
        cdef double log_sigma2 = x[0], log_jacobian = 0, nugget = 0, log_field_share
        if self.spatial:
            log_field_share = -log1p(exp(x[1]))
            log_sigma2 += log_field_share - log(self.field.semivariance(x[2]))
            nugget, log_jacobian = exp(x[0] + x[1] + log_field_share), x[1] + 2 * log_field_share
        point.noise = self.tau2 + nugget
        self.field.weigh(point, exp(log_sigma2) / point.noise, x[2])
        for k in range(self.K):
            point.factor[k * (self.field.step + 1)] += point.noise / self.beta_variance
        point.factor[self.K * (self.field.step + 1)] *= 1 + 1e-12  # X may determine u, to rounding
        cholesky(point.factor, self.K + 1)
        cdef double pivot = point.factor[self.K * (self.field.step + 1)]
        cdef double deviance = (self.N - self.K) * log(point.noise) + point.log_det_weights
        deviance += 2 * log_diagonal(point.factor, self.K, self.field.step) + pivot * pivot / point.noise
        return self.log_prior(log_sigma2, x[2]) + log_jacobian - deviance / 2

    cdef void draw_beta(self) noexcept nogil:
        """And the variances of the current point, all in the units of H, as the joint model has them."""
        cdef Py_ssize_t k, step = self.field.step
        cdef const Point* point = self.field.current
        cdef double sd = sqrt(point.noise), squared = self.spread * self.spread
        for k in range(self.K):
            self.beta[k] = self.spread * (point.factor[self.K + k * step] + sd * normal(self.rng))
        solve_transposed(point.factor, self.K, step, &self.beta[0])
        self.sigma2, self.log_phi = point.ratio * point.noise * squared, self.x[2]
        self.nugget = exp(self.x[0]) / (1 + exp(-self.x[1])) * squared

    cdef int record(self, double* row) except -1 nogil:
        cdef Py_ssize_t i, j, c, shared = 0
        Chain.record(self, row)
        for j in range(self.column.shape[0]):
            c = self.column[j]
            row[self.at_a + j], row[self.at_w + j] = self.index.a[c], self.index.w[c] / self.repeats[j]
            row[self.at_s2 + j], row[self.at_l + j] = self.index.s2[c], self.index.l[c]
        for j in range(self.index.G):
            row[self.at_A + j] = self.index.A[j]
            if self.index.first[j + 1] - self.index.first[j] > 1:
                row[self.at_v + shared] = self.index.v[j]
                shared += 1
        row[self.at_tau2] = self.index.tau2
        if self.spatial:
            row[self.at_nugget] = self.nugget
        if self.at_moments >= 0:  # a compact index stores nothing by unit
            row[self.at_moments], row[self.at_moments + 1] = self.index.centre, self.index.spread
            return 0
        for i in range(self.index.N):
            row[self.at_H + self.unit_columns[i]] = self.index.H[i]
        for i in range(self.gap_unit.shape[0]):
            row[self.at_missing + i] = self.index.z[self.gap_column[i], self.gap_unit[i]]
        for i in range(self.N if self.at_composite >= 0 else 0):
            row[self.at_composite + i] = self.index.composite[self.fitted[i]]
        return 0

    def propose_from(self, Mixture mixture):
        self.mixture = mixture

    def hold(self, composite, double tau2):
        """Fit policy and place to this composite, in place of the index's."""
        self.draws_index, self.tau2, self.spread = False, tau2, 1
        np.asarray(self.rows)[self.K, :self.N] = composite

    def heights(self):
        """The log density as a function of x, for the present composite."""
        if self.draws_index:
            self.take_composite()
        self.load()

        def height(const double[::1] x):
            return self.log_density(self.field.current, &x[0])
        return height

    def ratios(self, points):
        """sigma2_H / noise at each row's x, for the present composite."""
        field = np.exp(points[:, 0]) / (1 + np.exp(points[:, 1]))
        semivariances = [self.field.semivariance(log_phi) for log_phi in points[:, 2]]
        return field / semivariances / (self.tau2 + np.exp(points[:, 0]) - field)

    def bit_generators(self):
        return Chain.bit_generators(self) | {"index_stream": self.index.bit_generator}

    def state(self):
        return Chain.state(self) | self.index.state() | {"x": np.array(self.x)}

    def restore(self, state):
        """Also to be called when the lattice's nodes change."""
        Chain.restore(self, state)
        self.index.restore(state)
        self.x = state["x"]
        self.field.forget()
