"""One chain's view of a Vecchia field: X'WX = (A X)'(A X), in one pass over the units."""

cimport cython
from libc.math cimport NAN, log1p

from lacsh._kernels.linalg cimport axpy, zeros
from lacsh._kernels.vector cimport CHUNK, inner_products, whiten
from lacsh._kernels.weights cimport Point

import numpy as np


@cython.final
cdef class SparseField(Weights):
    """`packed` has a row for each unit, in the lattice's order, so that neighbours are near in memory."""

    def __init__(self, Vecchia lattice, const double[:, ::1] rows, index fixed):
        Weights.__init__(self, lattice.size, rows.shape[0], fixed, rows.shape[0])
        self.lattice, self.order, self.members = lattice, lattice.order, lattice.members * np.intc(self.step)
        self.packed, self.whitened = zeros((self.N, self.step), np.float32), zeros(CHUNK * self.step)
        self.pack(&rows[0, 0], 0, fixed)
        self.forget()

    def forget(self):
        self.cell[0] = NAN

    cdef double semivariance(self, double log_phi) noexcept nogil:
        return self.lattice.semivariance(log_phi)

    cdef void load(self, const double* rows) noexcept nogil:
        self.pack(rows, self.fixed, self.count)

    cdef void pack(self, const double* rows, index first, index last) noexcept nogil:
        cdef index i, k
        for i in range(self.N):
            for k in range(first, last):
                self.packed[i, k] = <float> rows[k * self.stride + self.order[i]]

    cdef int fetch(self, const double* cell) except -1 with gil:
        """The nodes at a cell's corners."""
        cdef index k
        self.held = [self.lattice.node(*corner) for corner in self.lattice.corners(cell[0], cell[1])]
        for k in range(4):
            self.corners[k] = <const float*> <size_t> self.held[k].ctypes.data
        self.cell[0], self.cell[1] = cell[0], cell[1]
        return 0

    cdef int weigh(self, Point* point, double ratio, double log_phi) except -1 nogil:
        """The first unit has no neighbours, so its row is exact. It alone feels the longest ranges."""
        cdef index j, k, rows, first = 1
        cdef double* Y = &self.whitened[0]
        cdef double cell[2]
        cdef double along[2]
        cdef float blend[4]
        self.lattice.locate(ratio, log_phi, cell, along)
        if cell[0] != self.cell[0] or cell[1] != self.cell[1]:
            self.fetch(cell)
        for k in range(4):
            blend[k] = (along[0] if k % 2 else 1 - along[0]) * (along[1] if k // 2 else 1 - along[1])
        cdef double between = ratio * self.semivariance(log_phi), log_diagonal = 0
        for j in range(self.count):
            for k in range(self.count):
                point.factor[k + j * self.step] = <double> self.packed[0, j] * self.packed[0, k] / (1 + ratio)
        while first < self.N:
            rows = min(<index> CHUNK, self.N - first)
            if rows < CHUNK:
                self.whitened[:] = 0
            log_diagonal += whiten(self.corners, blend, &self.members[0, 0], self.members.shape[1],
                                   &self.packed[0, 0], first, rows, self.step, Y)
            inner_products(Y, self.count, Y, self.count, CHUNK, self.products, self.step, True)
            axpy(self.count * self.step, 1 / (1 + between), self.products, point.factor)
            first += rows
        point.ratio = ratio
        point.log_det_weights = (self.N - 1) * log1p(between) + log1p(ratio) - 2 * log_diagonal
        return 0

    def _test_products(self, const double[:, ::1] rows, double ratio, double log_phi):
        """X'WX and log det C, for padded rows."""
        self.load(&rows[0, 0])
        self.weigh(self.current, ratio, log_phi)
        upper = np.triu(np.asarray(<double[:self.count, :self.step]> self.current.factor)[:, :self.count])
        return upper + np.triu(upper, 1).T, self.current.log_det_weights
