cimport cython

from lacsh._kernels.variates cimport bitgen_t
from lacsh._kernels.vector cimport index


@cython.final
cdef class Index:
    cdef bitgen_t* rng
    cdef readonly object bit_generator
    cdef index N, C, G, rows, stride, spare  # N units are swept as so many rows
    cdef public index sweeps
    cdef const index[::1] first  # pillar g has the columns first[g] to first[g + 1]
    cdef double[:, ::1] z  # a padded row per column, with the latent cells as last drawn; then the ones
    cdef const index[::1] first_cell, cell_row, cell_unit  # column j's latent cells start at first_cell[j]
    cdef const double[::1] cell_low, cell_high
    cdef const double[::1] threshold  # of a yes/no column, and otherwise NaN
    cdef double s2_shape, v_shape, v_scale
    cdef const double[::1] A_variance, s2_scales, weights
    cdef const double[:, ::1] covariance
    cdef bint fixed, compact
    cdef double[::1] l, s2, A, v, factor  # the state; `factor` is the H of the factor model
    cdef double[::1] H, composite, a, w  # what a draw reports
    cdef double tau2, centre, spread  # the last two are the mean and sd of H over the units
    cdef Index summary
    cdef index summary_sweeps
    cdef double[:, ::1] products
    cdef const double[:, ::1] known
    cdef double[::1] q, ratio, zH, zF, zz, F, noise

    cdef void advance(self) noexcept nogil
    cdef void sweep(self) noexcept nogil
    cdef void summarise(self) noexcept nogil
    cdef void draw_H(self, double precision, double* H) noexcept nogil
    cdef void report_H(self) noexcept nogil
    cdef void compose(self, double* out) noexcept nogil
    cdef void weigh_columns(self) noexcept nogil
    cdef double factor_weights(self, double* out) noexcept nogil
    cdef void draw_factor(self) noexcept nogil
    cdef void draw_slopes(self, double HH) noexcept nogil
    cdef void draw_pillar(self, index g, double HH) noexcept nogil
    cdef void draw_shares(self, index g, double FF) noexcept nogil
    cdef void draw_column(self, index j, double loading, const double* F, double zF, double FF) noexcept nogil
    cdef void stretch(self, index g, const double* F) noexcept nogil
    cdef void report(self) noexcept nogil
    cdef void fix_weights(self) noexcept nogil
