from lacsh._kernels.lattice cimport Eigen, Lattice
from lacsh._kernels.vector cimport index
from lacsh._kernels.weights cimport Point, Weights


cdef class Field(Weights):
    cdef Lattice lattice
    cdef double[:, ::1] rows, weighted
    cdef float[::1] scratch
    cdef size_t[::1] known
    cdef dict held

    cdef const Eigen* fetch(self, Point* point) except NULL nogil
    cdef int place(self, Point* point, double ratio, double log_phi) except -1 nogil
    cdef void follow_rows(self) noexcept nogil
    cdef void rotate_rows(self, Point* point) noexcept nogil
    cdef void gram(self, Point* point, index ridged, double ridge) noexcept nogil
