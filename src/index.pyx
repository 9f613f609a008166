"""The default model's index, which sees the metrics alone. For column j of pillar g:

    z_ij = l_j F_ig + N(0, s2_j)      l uniform on l_j >= 0, with a mean of one in each pillar
    F_ig = A_g H_i + N(0, v_g)        A_g half-normal; s2_j and v_g inverse-gamma
    H_i  ~ N(0, 1)

A lone column has l = 1 and v = 0, and two pillars share one A. With sums over a pillar's columns,

    q_g = sum l_j^2 / s2_j      r_ig = sum l_j z_ij / s2_j      k_g = 1 / (1 + v_g q_g)

the metrics give H_i the precision 1 / tau2 = sum A_g^2 q_g k_g and the information sum A_g k_g r_ig, which is
u_i / tau2 for the composite u = z w. No weight is negative. A missing cell is latent, and so is one in a
heap, within its interval.

With fixed weights the index is instead their mean of the pillars' standardised r_g / q_g, with that noise.

A sweep needs only sums of products, so rows that are rotated serve as well as units (model/index/rows.py).
Noise is rotated too: it is normal along the metrics' span, and all beyond that is one row of length chi.
Where that pays, each sweep that draws the latent cells is followed by several of a `summary` of a few rows.
"""

cimport cython
from libc.math cimport INFINITY, exp, isnan, log, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dsyrk

from lacsh._kernels cimport health
from lacsh._kernels.linalg cimport axpy, cholesky, dot, lanes, pad, padded, square, zeros
from lacsh._kernels.scale cimport ScaleDensity, draw_log_scale
from lacsh._kernels.spatial_inverse cimport Normal
from lacsh._kernels.variates cimport accepts, gamma, normal, normal_between, normals, stream, uniform
from lacsh._kernels.vector cimport gemv, inner_products

import numpy as np

# With fixed weights, the bounds of the noise's share of the composite's variance. A formula of lone metrics
# has no noise at all, but its tau2 must have an inverse.
cdef double LEAST_NOISE = 1e-8, MOST_NOISE = 0.95


@cython.final
cdef class Index:
    """One chain's index, for an IndexMeasurement, starting at its ruler's point."""

    def __init__(self, bit_generator, measurement, double A_variance, rows=None):
        ruler, rows = measurement.ruler, rows or measurement.rows
        self.bit_generator, self.rng, self.sweeps = bit_generator, stream(bit_generator), 1
        self.N, self.C, self.rows, self.spare = rows.units, len(rows.z) - 1, rows.z.shape[1], rows.spare
        self.first = np.append(0, np.bincount(measurement.pillar).cumsum()).astype(np.intp)
        self.G, self.stride, self.z = self.first.shape[0] - 1, padded(self.rows), pad(rows.z)
        self.first_cell = np.searchsorted(rows.cell_column, np.arange(self.C + 1))
        self.cell_row, self.cell_unit = rows.cell_row, rows.cell_unit
        self.cell_low, self.cell_high = rows.low, rows.high
        self.threshold, self.A_variance = measurement.thresholds, measurement.A_variances(A_variance)
        self.s2_shape, self.s2_scales, self.v_shape, self.v_scale = ruler.priors
        self.fixed = measurement.fixed_weights is not None
        if self.fixed:
            self.weights, self.covariance = measurement.fixed_weights, np.ascontiguousarray(ruler.covariance)
        self.l, self.s2, self.a, self.w, self.ratio, self.zH, self.zF, self.zz = zeros((8, self.C))
        self.A, self.v, self.q = zeros((3, self.G))
        self.factor, self.H, self.composite, self.F, self.noise = zeros((5, self.stride))
        self.restore(vars(ruler.point))
        self.compact, self.summary_sweeps = rows.compact, rows.summary_sweeps
        if self.summary_sweeps:
            self.summary = Index(bit_generator, measurement, A_variance, rows.summarised())
            self.summary.l, self.summary.s2, self.summary.A, self.summary.v = self.l, self.s2, self.A, self.v
            self.summary.threshold = np.full(self.C, np.nan)
            self.products, self.known = square(self.C + 1), measurement.known if self.spare else None
            self.summarise()

    cdef void advance(self) noexcept nogil:
        cdef index _, __
        for _ in range(self.sweeps):
            if self.cell_row.shape[0] or not self.summary_sweeps:
                self.sweep()
                if self.summary_sweeps:
                    self.summarise()
            for __ in range(self.summary_sweeps):
                self.summary.sweep()
        self.report()
        if self.compact:
            self.summary.report()
            self.summary.report_H()
            self.centre, self.spread = self.summary.centre, self.summary.spread
        else:
            self.report_H()

    cdef void sweep(self) noexcept nogil:
        cdef index g, j
        cdef double* H = &self.factor[0]
        self.weigh_columns()
        self.draw_factor()
        cdef double HH = dot(self.rows, H, H)
        inner_products(&self.z[0, 0], self.C, H, 1, self.stride, &self.zH[0], self.C, False)
        self.draw_slopes(HH)
        for g in range(self.G):
            j = self.first[g]
            if self.first[g + 1] - j > 1:
                self.draw_pillar(g, HH)
            else:
                self.draw_column(j, self.A[g], H, self.zH[j], HH)
                self.stretch(g, H)

    cdef void summarise(self) noexcept nogil:
        """Give the summary rows with the same sums of products: those of their Cholesky factor."""
        cdef int j, k, n = self.C + 1, rows = self.rows, stride = self.stride, step = lanes(n)
        cdef double one = 1, zero = 0
        if self.compact:
            dsyrk("L", "T", &n, &rows, &one, &self.z[0, 0], &stride, &zero, &self.products[0, 0], &step)
        else:
            inner_products(&self.z[0, 0], n, &self.z[0, 0], n, stride, &self.products[0, 0], step, True)
        for j in range(n):
            self.products[j, j] *= 1 + 1e-10  # a metric may be the sum of others
        self.summary.zz[:] = self.zz
        cholesky(&self.products[0, 0], n)
        for j in range(n):
            for k in range(j + 1):
                self.summary.z[j, k] = self.products[k, j]

    cdef void draw_H(self, double precision, double* H) noexcept nogil:
        """By the per-country update, from the information in `noise`."""
        cdef index spanned = self.rows - 2 if self.spare else self.rows
        health.draw_each(self.rng, Normal(0, 1), &self.noise[0], precision, spanned, H)
        if self.spare:
            H[spanned], H[spanned + 1] = sqrt(2 * gamma(self.rng, self.spare / 2.0) / (1 + precision)), 0

    cdef void report_H(self) noexcept nogil:
        cdef double* H = &self.H[0]
        self.noise[:] = 0
        axpy(self.rows, 1 / self.tau2, &self.composite[0], &self.noise[0])
        self.draw_H(1 / self.tau2, H)
        self.centre = dot(self.rows, &self.z[self.C, 0], H) / self.N
        self.spread = sqrt((dot(self.rows, H, H) - self.N * self.centre * self.centre) / (self.N - 1))

    cdef void compose(self, double* out) noexcept nogil:
        """out = every unit's composite. It has the padded length."""
        cdef index j, cell
        if not self.spare:
            memcpy(out, &self.composite[0], self.N * sizeof(double))
            return
        gemv(&self.known[0, 0], self.N, self.C, self.known.shape[1], &self.w[0], out)
        for j in range(self.C):
            for cell in range(self.first_cell[j], self.first_cell[j + 1]):
                out[self.cell_unit[cell]] += self.w[j] * self.z[j, self.cell_row[cell]]

    cdef void weigh_columns(self) noexcept nogil:
        """ratio = l / s2, and q."""
        cdef index g, j
        for g in range(self.G):
            self.q[g] = 0
            for j in range(self.first[g], self.first[g + 1]):
                self.ratio[j] = self.l[j] / self.s2[j]
                self.q[g] += self.l[j] * self.ratio[j]

    cdef double factor_weights(self, double* out) noexcept nogil:
        """out = w / tau2 in the factor model. Returns 1 / tau2."""
        cdef index g, j
        cdef double kept, precision = 0
        for g in range(self.G):
            kept = self.A[g] / (1 + self.v[g] * self.q[g])
            precision += kept * self.A[g] * self.q[g]
            for j in range(self.first[g], self.first[g + 1]):
                out[j] = kept * self.ratio[j]
        return precision

    cdef void draw_factor(self) noexcept nogil:
        """H by the per-country update, with F integrated out; then (A / c, c H), which leaves F as it is."""
        cdef index i, free = 1 if self.G == 2 else self.G
        cdef double* H = &self.factor[0]
        cdef double precision = self.factor_weights(&self.w[0])
        gemv(&self.z[0, 0], self.stride, self.C, self.stride, &self.w[0], &self.noise[0])
        self.draw_H(precision, H)
        cdef double shrinking = 0
        for i in range(free):
            shrinking += self.A[i] * self.A[i] / (2 * self.A_variance[i])
        cdef double c = exp(draw_log_scale(
            self.rng, ScaleDensity(self.N - free, shrinking, dot(self.rows, H, H) / 2, 0, 0, INFINITY)
        ))
        for i in range(self.rows):
            H[i] *= c
        for i in range(self.G):
            self.A[i] /= c

    cdef void draw_slopes(self, double HH) noexcept nogil:
        """A_g has the precision k_g q_g H'H and the information k_g H'r_g, with F integrated out."""
        cdef index g, j
        cdef double k, precision = 0, information = 0
        for g in range(self.G):
            j, k = self.first[g], 1 / (1 + self.v[g] * self.q[g])
            precision += k * self.q[g] * HH
            information += k * dot(self.first[g + 1] - j, &self.ratio[j], &self.zH[j])
            if self.G == 2 and g == 0:
                continue  # the second pillar's evidence is for the same A
            precision += 1 / self.A_variance[g]
            self.A[g] = normal_between(self.rng, information / precision, 1 / sqrt(precision), 0, INFINITY)
            precision = information = 0
        if self.G == 2:
            self.A[0] = self.A[1]

    cdef void draw_pillar(self, index g, double HH) noexcept nogil:
        """v_g, F_g, v_g again, and then the pillar's l, s2 and latent cells."""
        cdef index i, j, start = self.first[g], size = self.first[g + 1] - start
        cdef double q = self.q[g], A = self.A[g], v = self.v[g], squares = 0
        cdef double* H = &self.factor[0]
        cdef double* F = &self.F[0]
        cdef double* noise = &self.noise[0]
        gemv(&self.z[start, 0], self.stride, size, self.stride, &self.ratio[start], F)
        axpy(self.rows, -q * A, H, F)  # r - q A H, whose variance is q^2 (v + 1 / q)

        # Given F, a small v hardly moves. So it is first proposed from its likelihood with F integrated out.
        cdef double other = dot(self.rows, F, F) / (2 * q * q * gamma(self.rng, self.N / 2.0 - 1)) - 1 / q
        if other > 0 and accepts(
            self.rng, (self.v_shape + 1) * log(v / other) + self.v_scale * (1 / v - 1 / other)
        ):
            v = other

        cdef double variance = v / (1 + v * q), sd = sqrt(variance)
        normals(self.rng, noise, self.rows)
        if self.spare:
            noise[self.rows - 1] = sqrt(2 * gamma(self.rng, (self.spare - 1) / 2.0))
        for i in range(self.rows):
            noise[i] = variance * F[i] + sd * noise[i]
            F[i] = A * H[i] + noise[i]
        squares = dot(self.rows, noise, noise)
        self.v[g] = (self.v_scale + squares / 2) / gamma(self.rng, self.v_shape + self.N / 2.0)

        cdef double FF = dot(self.rows, F, F)
        inner_products(&self.z[start, 0], size, F, 1, self.stride, &self.zF[start], size, False)
        self.draw_shares(g, FF)
        for j in range(start, start + size):
            self.draw_column(j, self.l[j], F, self.zF[j], FF)
        self.stretch(g, F)

    cdef void draw_shares(self, index g, double FF) noexcept nogil:
        """Each l_j with that of another column of its pillar, holding their sum."""
        cdef index j, h, start = self.first[g], size = self.first[g + 1] - start
        cdef double total, precision, information
        for j in range(start, start + size):
            h = start + (j - start + 1 + <index> ((1 - uniform(self.rng)) * (size - 1))) % size
            total, precision = self.l[j] + self.l[h], FF * (1 / self.s2[j] + 1 / self.s2[h])
            information = self.zF[j] / self.s2[j] + (total * FF - self.zF[h]) / self.s2[h]
            self.l[j] = normal_between(self.rng, information / precision, 1 / sqrt(precision), 0, total)
            self.l[h] = total - self.l[j]

    cdef void draw_column(
        self, index j, double loading, const double* F, double zF, double FF
    ) noexcept nogil:
        """s2_j and the column's latent cells, given that its mean is `loading` times F."""
        cdef index cell, row
        cdef double* z = &self.z[j, 0]
        cdef double squares = max(self.zz[j] - 2 * loading * zF + loading * loading * FF, 0)
        self.s2[j] = (self.s2_scales[j] + squares / 2) / gamma(self.rng, self.s2_shape + self.N / 2.0)
        if self.first_cell[j] == self.first_cell[j + 1]:
            return
        cdef double sd = sqrt(self.s2[j])
        for cell in range(self.first_cell[j], self.first_cell[j + 1]):
            row = self.cell_row[cell]
            z[row] = normal_between(self.rng, loading * F[row], sd, self.cell_low[cell], self.cell_high[cell])
        self.zz[j] = dot(self.rows, z, z)

    cdef void stretch(self, index g, const double* F) noexcept nogil:
        """For each yes/no column, a Metropolis step that scales a_j, its noise and its cells by c.

        Such data hardly show the column's scale, though its latent cells hold that fast. They are stretched
        about the threshold. The other a_j stay: A_g and sqrt(v_g) grow by some m, and l makes up for it.
        """
        cdef index i, j, start = self.first[g], size = self.first[g + 1] - start
        cdef double t, c, m, shift, residuals, log_ratio, grown = 1
        for j in range(start, start + size):
            t = self.threshold[j]
            if isnan(t) or self.G == 2:  # where the other pillar holds A
                continue
            c = exp(2.4 * normal(self.rng) / sqrt(self.s2_shape * (4 + self.N * t * t / self.s2_scales[j])))
            m, shift, residuals = 1 + (c - 1) * self.l[j] / size, t * (1 / c - 1), 0
            for i in range(self.N):
                residuals += self.z[j, i] - (self.A[g] if size == 1 else grown * self.l[j]) * F[i]
            log_ratio = -(shift * (residuals + self.N * shift / 2) + self.s2_scales[j] * (1 / (c * c) - 1))
            log_ratio = log_ratio / self.s2[j] + (1 - 2 * self.s2_shape) * log(c)
            log_ratio -= (m * m - 1) * self.A[g] * self.A[g] / (2 * self.A_variance[g])
            if size > 1:
                log_ratio -= (size - 1 + 2 * self.v_shape) * log(m)
                log_ratio -= self.v_scale * (1 / (m * m) - 1) / self.v[g]
            if not accepts(self.rng, log_ratio):
                continue
            for i in range(self.N):
                self.z[j, i] = t + c * (self.z[j, i] - t)
            self.zz[j] = dot(self.N, &self.z[j, 0], &self.z[j, 0])
            self.l[j], self.s2[j] = c * self.l[j], c * c * self.s2[j]
            self.A[g], self.v[g], grown = m * self.A[g], m * m * self.v[g], m * grown
            for i in range(start, start + size):
                self.l[i] /= m

    cdef void report(self) noexcept nogil:
        """a, w, tau2 and the composite, for the present state."""
        cdef index g, j
        self.weigh_columns()
        if self.fixed:
            self.fix_weights()
        else:
            self.tau2 = 1 / self.factor_weights(&self.w[0])
            for g in range(self.G):
                for j in range(self.first[g], self.first[g + 1]):
                    self.a[j], self.w[j] = self.A[g] * self.l[j], self.w[j] * self.tau2
        if not (self.compact and self.spare):
            gemv(&self.z[0, 0], self.stride, self.C, self.stride, &self.w[0], &self.composite[0])

    cdef void fix_weights(self) noexcept nogil:
        """w gives the index a variance of one, and a is each column's regression on the composite."""
        cdef index g, j, start, size
        cdef double spread, noise = 0
        for g in range(self.G):
            start, size, spread = self.first[g], self.first[g + 1] - self.first[g], 0
            for j in range(start, start + size):
                spread += self.ratio[j] * dot(size, &self.covariance[j, start], &self.ratio[start])
            for j in range(start, start + size):
                self.w[j] = self.weights[g] * self.ratio[j] / sqrt(spread)
            if size > 1:  # a lone metric is its own score
                noise += self.weights[g] * self.weights[g] * self.q[g] / spread
        for j in range(self.C):
            self.a[j] = dot(self.C, &self.covariance[j, 0], &self.w[0])
        cdef double total = dot(self.C, &self.a[0], &self.w[0])
        cdef double share = min(max(noise / total, LEAST_NOISE), MOST_NOISE), sd = sqrt(total * (1 - share))
        self.tau2 = share / (1 - share)
        for j in range(self.C):
            self.a[j], self.w[j] = self.a[j] * sd / total, self.w[j] / sd

    def state(self):
        """All that the next draw depends on, but for the random stream."""
        state = {"l": self.l, "s2": self.s2, "A": self.A, "v": self.v}
        return {name: np.array(x) for name, x in state.items()} | {"z": np.array(self.z[:self.C, :self.rows])}

    def restore(self, state):
        """Take on a state. Its z may be left out."""
        cdef index j
        for name, view in (("l", self.l), ("s2", self.s2), ("A", self.A), ("v", self.v)):
            np.asarray(view)[:] = state[name]
        if "z" in state:
            np.asarray(self.z)[:self.C, :self.rows] = state["z"]
        for j in range(self.C):
            self.zz[j] = dot(self.rows, &self.z[j, 0], &self.z[j, 0])
        if self.summary is not None:
            self.summarise()
        self.report()

    def reported(self):
        """By column, a and w; and tau2, H and the composite. In a compact index H is not by unit."""
        cdef double[::1] composite = zeros(padded(self.N))
        self.compose(&composite[0])
        by_unit = {"H": np.array(self.H)[:self.N], "composite": np.array(composite)[:self.N]}
        return {"a": np.array(self.a), "w": np.array(self.w), "tau2": self.tau2} | by_unit

    def update(self):
        """`advance`, for the tests."""
        self.advance()
