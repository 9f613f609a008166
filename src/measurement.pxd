cimport cython

from lacsh._kernels.variates cimport bitgen_t
from lacsh._kernels.vector cimport index


@cython.final
cdef class Measurement:
    cdef readonly index size, units, stride, gaps
    cdef double df
    cdef double[:, ::1] Y  # one padded row per metric, with the missing cells as last drawn
    cdef double[:, ::1] Psi, scatter, root, Sigma, Lambda, work, more_work
    cdef double[::1] residual, shift
    # Gap g is the cells first_cell[g] to first_cell[g + 1] of the unit gap_unit[g].
    cdef index[::1] gap_unit, first_cell, cell_metric

    cdef bint factor_scatter(self, const double* rows) noexcept nogil
    cdef void draw_root(self, bitgen_t* rng) noexcept nogil
    cdef bint invert_covariance(self) noexcept nogil
    cdef double draw_gap(
        self, bitgen_t* rng, index gap, const double* a, double H, const double* w, double slope,
        double curvature,
    ) noexcept nogil
