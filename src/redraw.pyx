"""Units drawn again, given the draws of a compact index's parameters. The symbols are index.pyx's.

Each draw and unit has a random stream of its own, so that any block of them gives the same values. Missing
cells are drawn exactly. Heaped ones start at their frozen means, and take a few Gibbs scans.
"""

from libc.math cimport isnan, sqrt
from libc.stdint cimport uint64_t

from lacsh._kernels cimport health
from lacsh._kernels.spatial_inverse cimport Normal
from lacsh._kernels.variates cimport bitgen_t, normal_between
from lacsh._kernels.vector cimport index

import numpy as np

SCANS = 8


cdef inline uint64_t mixed(uint64_t x) noexcept nogil:
    """The output function of Steele, Lea and Flood's SplitMix64."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef uint64_t next_bits(void* state) noexcept nogil:
    (<uint64_t*> state)[0] += 0x9E3779B97F4A7C15ULL
    return mixed((<uint64_t*> state)[0])


cdef double next_double(void* state) noexcept nogil:
    return (next_bits(state) >> 11) * (1.0 / 9007199254740992.0)


cdef class Redraw:
    """Arrays are by draw, and then by column or by pillar. With `fixed` weights H is drawn from u."""

    cdef const index[::1] pillar
    cdef const double[:, ::1] l, s2, w, A, v
    cdef const double[::1] tau2
    cdef const uint64_t[::1] keys
    cdef double[::1] z, ratio, q, r
    cdef bint fixed
    cdef uint64_t position
    cdef bitgen_t rng

    def __init__(self, pillar, l, s2, w, A, v, tau2, bint fixed):
        self.pillar, self.fixed = pillar, fixed
        self.l, self.s2, self.w, self.A, self.v, self.tau2 = map(np.ascontiguousarray, (l, s2, w, A, v, tau2))
        self.keys = np.array(s2[:, 0]).view(np.uint64)  # any parameter's bits name its draw
        self.z, self.ratio = np.zeros((2, len(pillar)))
        self.q, self.r = np.zeros((2, A.shape[1]))
        self.rng.state, self.rng.next_uint64, self.rng.next_double = &self.position, next_bits, next_double

    cdef double draw_factor(self, index d, const double* given) noexcept nogil:
        """H given z, but for the cells that are missing from `given`."""
        cdef index g, j
        cdef double kept, information = 0, precision = 0
        for g in range(self.q.shape[0]):
            self.q[g] = self.r[g] = 0
        for j in range(self.pillar.shape[0]):
            if not isnan(given[j]):
                self.q[self.pillar[j]] += self.ratio[j] * self.l[d, j]
                self.r[self.pillar[j]] += self.ratio[j] * self.z[j]
        for g in range(self.q.shape[0]):
            kept = self.A[d, g] / (1 + self.v[d, g] * self.q[g])
            information += kept * self.r[g]
            precision += kept * self.A[d, g] * self.q[g]
        return health.draw(&self.rng, Normal(0, 1), information, precision)

    cdef void draw_cells(self, index d, double H, const double* low, const double* high) noexcept nogil:
        """After draw_factor: the latent cells, each given its pillar's F."""
        cdef index j, g = -1
        cdef double F = 0
        for j in range(self.pillar.shape[0]):
            if isnan(low[j]):
                continue
            if self.pillar[j] != g:
                g = self.pillar[j]
                F = health.draw(&self.rng, Normal(self.A[d, g] * H, self.v[d, g]), self.r[g], self.q[g])
            self.z[j] = normal_between(&self.rng, self.l[d, j] * F, sqrt(self.s2[d, j]), low[j], high[j])

    def run(self, const index[::1] units, const double[:, ::1] given, const double[:, ::1] low,
            const double[:, ::1] high, const index[:, ::1] cells):
        """H and u, each (draw, unit), and some `cells`, which are (row, column) in order, as (draw, cell).

        `given` has a row for each of `units`. Its latent cells have bounds, and the rest have NaN for them.
        """
        cdef index d, i, j, cell, _
        cdef double H = 0, u
        cdef const index[::1] scans = np.where((np.isfinite(low) | np.isfinite(high)).any(axis=1), SCANS, 1)
        cdef double[:, :, ::1] out = np.empty((2, self.l.shape[0], units.shape[0]))
        cdef double[:, ::1] values = np.empty((self.l.shape[0], cells.shape[0]))
        with nogil:
            for d in range(self.l.shape[0]):
                for j in range(self.pillar.shape[0]):
                    self.ratio[j] = self.l[d, j] / self.s2[d, j]
                cell = 0
                for i in range(units.shape[0]):
                    self.position, u = mixed(mixed(self.keys[d]) + units[i]), 0
                    for j in range(self.pillar.shape[0]):
                        self.z[j] = given[i, j]
                    for _ in range(scans[i]):
                        H = self.draw_factor(d, &given[i, 0])
                        self.draw_cells(d, H, &low[i, 0], &high[i, 0])
                    for j in range(self.pillar.shape[0]):
                        u += self.w[d, j] * self.z[j]
                    if self.fixed:
                        H = health.draw(&self.rng, Normal(0, 1), u / self.tau2[d], 1 / self.tau2[d])
                    out[0, d, i], out[1, d, i] = H, u
                    while cell < cells.shape[0] and cells[cell, 0] == i:
                        values[d, cell] = self.z[cells[cell, 1]]
                        cell += 1
        return np.asarray(out[0]), np.asarray(out[1]), np.asarray(values)
