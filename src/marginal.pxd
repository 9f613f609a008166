cimport cython

from lacsh._kernels.lattice cimport Eigen, Lattice
from lacsh._kernels.measurement cimport Measurement
from lacsh._kernels.treatment cimport Regressors
from lacsh._kernels.vector cimport index


cdef struct Point:
    # One value of (tau2, ratio, log_phi), and all that has been worked out for it.
    double tau2, ratio, log_phi
    index slot, node
    bint rotated  # whether X is that of this node and the present propensity score
    const Eigen* eigen
    double* weights  # W, in the eigenbasis
    double* X  # rotated
    const double* Y  # rotated
    double* own_Y  # where Y points if cells are missing
    double* gram  # [X Y]' W [X Y] + diag(0, Psi)
    double* factor  # L
    double* corner  # L_22
    double log_det_weights, log_det


@cython.final
cdef class Marginal:
    cdef Point points[2]
    cdef Point* current
    cdef Point* proposed
    cdef Lattice lattice
    cdef Regressors regressors
    cdef Measurement metrics
    cdef index N, P, K, stride, order, step  # L's order and stride
    cdef double beta_variance
    cdef double[:, ::1] weighted
    cdef double[::1] work
    cdef float[::1] scratch
    cdef size_t[::1] known
    cdef dict held
    cdef list buffers

    cdef double* allocate(self, index size) except NULL
    cdef const Eigen* fetch(self, Point* point) except NULL nogil
    cdef int place(self, Point* point, double ratio, double log_phi) except -1 nogil
    cdef void follow_propensity(self) noexcept nogil
    cdef void rotate_design(self, Point* point) noexcept nogil
    cdef void weigh_metrics(self, Point* point) noexcept nogil
    cdef bint factor(self, Point* point, double tau2) noexcept nogil
    cdef double log_density(self, const Point* point, const double* a) noexcept nogil
    cdef void residual(self, const double* w, const double* beta, double* out) noexcept nogil
