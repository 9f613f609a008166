cimport cython

from lacsh._kernels.correlation cimport Family
from lacsh._kernels.vector cimport index


cdef struct Eigen:
    # Omega = V diag(values) V' at one node, values ascending. Every row has the padded length.
    const float* vectors  # V, a row for each unit; NULL where Omega is the identity
    const double* values
    const double* columns  # V' times each of the lattice's columns
    const double* unit_rows  # V's rows for the lattice's listed units


@cython.final
cdef class Basis:
    cdef Eigen eigen
    cdef readonly object vectors, values, columns, unit_rows


@cython.final
cdef class Lattice:
    cdef Family family
    cdef readonly index size, stride
    cdef readonly double lag, lowest, highest
    cdef readonly object nodes, distances
    cdef readonly bint resident
    cdef double[::1] edges, node_semivariance
    cdef object name, columns, units, cache, locks, capacity

    cdef index node_of(self, double log_phi) noexcept nogil
    cdef double semivariance(self, double log_phi) noexcept nogil
    cdef double stretch(self, index node, double log_phi) noexcept nogil
    cdef double weights(
        self, const Eigen* eigen, index node, double log_phi, double ratio, double* out
    ) noexcept nogil
    cdef void draw_field(
        self, const Eigen* eigen, index node, double log_phi, double ratio, double noise,
        const double* weights, const double* normals, double* r, float* scratch,
    ) noexcept nogil
    cpdef Basis basis(self, index node)


cdef void to_basis(
    const Eigen* eigen, index size, const double* rows, index n, float* scratch, double* out
) noexcept nogil
