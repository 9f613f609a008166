from lacsh._kernels.lattice cimport Eigen
from lacsh._kernels.vector cimport index


cdef struct Point:
    # One value of (noise, ratio, log_phi), and all that has been worked out for it.
    double noise, ratio, log_phi
    double* factor  # X'WX, and then its Cholesky factor L
    double log_det_weights, log_det
    # The rest is the dense field's.
    index slot, node
    bint rotated  # whether X is that of this node and the present rows
    const Eigen* eigen
    double* weights  # W, in the eigenbasis
    double* X  # rotated


cdef class Weights:
    cdef Point points[2]
    cdef Point* current
    cdef Point* proposed
    cdef index N, fixed, count, stride, step  # `step` is L's stride
    cdef double* products
    cdef list buffers

    cdef double* allocate(self, index size) except NULL
    cdef void accept(self) noexcept nogil
    cdef double semivariance(self, double log_phi) noexcept nogil
    cdef void load(self, const double* rows) noexcept nogil
    cdef int weigh(self, Point* point, double ratio, double log_phi) except -1 nogil
