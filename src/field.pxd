from lacsh._kernels.lattice cimport Eigen, Lattice
from lacsh._kernels.vector cimport index


cdef struct Point:
    # One value of (noise, ratio, log_phi), and all that has been worked out for it.
    double noise, ratio, log_phi
    index slot, node
    bint rotated  # whether X is that of this node and the present rows
    const Eigen* eigen
    double* weights  # W, in the eigenbasis
    double* X  # rotated
    double* factor  # L
    double log_det_weights, log_det


cdef class Field:
    cdef Point points[2]
    cdef Point* current
    cdef Point* proposed
    cdef Lattice lattice
    cdef double[:, ::1] rows, weighted
    cdef index N, fixed, count, stride, step  # `step` is L's stride
    cdef float[::1] scratch
    cdef size_t[::1] known
    cdef dict held
    cdef list buffers

    cdef double* allocate(self, index size) except NULL
    cdef const Eigen* fetch(self, Point* point) except NULL nogil
    cdef int place(self, Point* point, double ratio, double log_phi) except -1 nogil
    cdef void follow_rows(self) noexcept nogil
    cdef void rotate_rows(self, Point* point) noexcept nogil
    cdef void gram(self, Point* point, index ridged, double ridge) noexcept nogil
    cdef void accept(self) noexcept nogil
