"""What a sampler asks of any field: X'WX and log det W at a point, with W = (I + ratio Omega(phi))^-1.

This class is the field without space, whose Omega is the identity. field.pyx and sparse.pyx have the others.
"""

from libc.math cimport log1p

from lacsh._kernels.linalg cimport lanes, padded, zeros
from lacsh._kernels.vector cimport inner_products


cdef class Weights:
    """For `count` padded rows over `size` units, of which the first `fixed` never change.

    Its current and proposed points each have room for a Cholesky factor of this `order`.
    """

    def __init__(self, index size, index count, index fixed, index order):
        self.N, self.stride, self.step = size, padded(size), lanes(order)
        self.count, self.fixed, self.buffers = count, fixed, []
        cdef index slot
        for slot in range(2):
            self.points[slot].slot, self.points[slot].factor = slot, self.allocate(order * self.step)
        self.current, self.proposed = &self.points[0], &self.points[1]
        self.products = self.allocate(order * self.step)

    cdef double* allocate(self, index size) except NULL:
        cdef double[::1] buffer = zeros(size)
        self.buffers.append(buffer)
        return &buffer[0]

    def forget(self):
        """To be called when the lattice's nodes have changed."""

    cdef void accept(self) noexcept nogil:
        self.current, self.proposed = self.proposed, self.current

    cdef double semivariance(self, double log_phi) noexcept nogil:
        """g(phi): one less the correlation between neighbours."""
        return 1

    cdef void load(self, const double* rows) noexcept nogil:
        """Take on new rows."""
        inner_products(rows, self.count, rows, self.count, self.stride, self.products, self.step, True)

    cdef int weigh(self, Point* point, double ratio, double log_phi) except -1 nogil:
        """Move a point, and start its `factor` with the lower triangle of X'WX."""
        cdef index k
        point.ratio, point.log_det_weights = ratio, self.N * log1p(ratio)
        for k in range(self.count * self.step):
            point.factor[k] = self.products[k] / (1 + ratio)
        return 0
