"""One chain's view of the dense spatial field: its current and proposed points on the lattice.

At a point, W = (I + ratio Omega(phi))^-1 is diagonal in the node's eigenbasis, so the rows of a regression
are rotated once and each Gram matrix X'WX then costs O(N).
"""

from libc.string cimport memcpy

from lacsh._kernels.lattice cimport Basis, to_basis
from lacsh._kernels.linalg cimport zeros
from lacsh._kernels.vector cimport ROTATED, inner_products, scale_rows

import numpy as np


cdef class Field(Weights):
    """`rows` are padded, and their owner may change all but the first `fixed`, which the lattice also has."""

    def __init__(self, Lattice lattice, double[:, ::1] rows, index fixed, index order):
        Weights.__init__(self, lattice.size, rows.shape[0], fixed, order)
        self.lattice, self.rows, self.weighted = lattice, rows, zeros((order, self.stride))
        self.scratch = zeros(ROTATED * self.stride, np.float32)
        cdef index slot
        for slot in range(2):
            self.points[slot].weights = self.allocate(self.stride)
            self.points[slot].X = self.allocate(self.count * self.stride)
        self.forget()

    def forget(self):
        self.known, self.held = np.zeros(len(self.lattice.nodes), np.uintp), {}
        self.current.rotated = self.proposed.rotated = False

    cdef double semivariance(self, double log_phi) noexcept nogil:
        return self.lattice.semivariance(log_phi)

    cdef void load(self, const double* rows) noexcept nogil:
        memcpy(&self.rows[0, 0], rows, self.count * self.stride * sizeof(double))
        self.current.rotated = self.proposed.rotated = False

    cdef int weigh(self, Point* point, double ratio, double log_phi) except -1 nogil:
        self.place(point, ratio, log_phi)
        self.gram(point, 0, 0)
        return 0

    cdef const Eigen* fetch(self, Point* point) except NULL nogil:
        """Only a node's first visit takes the GIL, unless the lattice is too large to keep them all."""
        if self.known[point.node]:
            return <const Eigen*> self.known[point.node]
        with gil:
            basis = self.lattice.basis(point.node)
            self.held[point.node if self.lattice.resident else point.slot] = basis
            if self.lattice.resident:
                self.known[point.node] = <size_t> &(<Basis> basis).eigen
            return &(<Basis> basis).eigen

    cdef int place(self, Point* point, double ratio, double log_phi) except -1 nogil:
        """Move a point: its weights, their log determinant and its rotated rows."""
        cdef index node = self.lattice.node_of(log_phi)
        point.rotated = point.rotated and node == point.node
        point.ratio, point.log_phi, point.node = ratio, log_phi, node
        point.eigen = self.fetch(point)
        point.log_det_weights = self.lattice.weights(point.eigen, point.node, log_phi, ratio, point.weights)
        if not point.rotated and self.current.rotated and node == self.current.node:
            memcpy(point.X, self.current.X, self.count * self.stride * sizeof(double))
        elif not point.rotated:
            memcpy(point.X, point.eigen.columns, self.fixed * self.stride * sizeof(double))
            self.rotate_rows(point)
        point.rotated = True
        return 0

    cdef void follow_rows(self) noexcept nogil:
        """To be called when the rows have changed."""
        self.rotate_rows(self.current)
        self.proposed.rotated = self.proposed.rotated and self.count == self.fixed

    cdef void rotate_rows(self, Point* point) noexcept nogil:
        if self.count > self.fixed:
            to_basis(point.eigen, self.N, &self.rows[self.fixed, 0], self.count - self.fixed,
                     &self.scratch[0], point.X + self.fixed * self.stride)

    cdef void gram(self, Point* point, index ridged, double ridge) noexcept nogil:
        """Start `factor` with X'WX, plus `ridge` on its first diagonal entries. Leaves W X in `weighted`."""
        cdef index k
        cdef double* WX = &self.weighted[0, 0]
        scale_rows(point.weights, point.X, self.count, self.stride, WX)
        inner_products(point.X, self.count, WX, self.count, self.stride, point.factor, self.step, True)
        for k in range(ridged):
            point.factor[k * (self.step + 1)] += ridge
