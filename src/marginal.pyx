"""The density of (tau2, sigma2_H, phi) given a and X, with H, beta and Sigma_Y integrated out.

Let ratio = sigma2_H / tau2 and W = (I + ratio Omega)^-1, which is diagonal in the lattice's basis, and

    L L' = [X Y]' W [X Y] + diag(tau2 / v_beta I, Psi),    q = |L_22^-1 a|^2,    n = nu + N.

The weights w then have the precision L_22 L_22' / tau2 on the plane a'w = 1. With them integrated out too,

    -2 log p = (n - K) log tau2 - log det W + 2 log det L + log q + 1 / (tau2 q)

in log tau2, apart from the priors of sigma2_H and phi and from factors in a alone.
"""

cimport cython
from libc.math cimport NAN, log
from libc.string cimport memcpy

from lacsh._kernels.lattice cimport Basis, to_basis
from lacsh._kernels.linalg cimport axpy, cholesky, dot, lanes, log_diagonal, solve, zeros
from lacsh._kernels.vector cimport gemv, inner_products, scale_rows

import numpy as np


@cython.final
cdef class Marginal:
    """One chain's workspace. The lattice's columns are X's fixed ones, then Y's with missing cells zero."""

    def __init__(self, Lattice lattice, Regressors regressors, Measurement metrics, double beta_variance):
        self.lattice, self.regressors, self.metrics = lattice, regressors, metrics
        self.N, self.P, self.K, self.stride = metrics.units, metrics.size, regressors.columns, metrics.stride
        self.order, self.step, self.beta_variance = self.K + self.P, lanes(self.K + self.P), beta_variance
        self.weighted, self.work = zeros((max(self.K, self.P), self.stride)), zeros(self.P)
        self.scratch = zeros(3 * self.stride, np.float32)
        self.buffers = []
        cdef index slot
        cdef Point* point
        for slot in range(2):
            point = &self.points[slot]
            point.slot = slot
            point.weights = self.allocate(self.stride)
            point.X = self.allocate(self.K * self.stride)
            point.own_Y = self.allocate(self.P * self.stride)
            point.gram = self.allocate(self.order * self.step)
            point.factor = self.allocate(self.order * self.step)
            point.corner = point.factor + self.K * (self.step + 1)
        self.current, self.proposed = &self.points[0], &self.points[1]

    cdef double* allocate(self, index size) except NULL:
        cdef double[::1] buffer = zeros(size)
        self.buffers.append(buffer)
        return &buffer[0]

    def reset(self, Lattice lattice):
        """Forget the nodes visited, because the lattice has changed."""
        self.lattice, self.known, self.held = lattice, np.zeros(len(lattice.nodes), np.uintp), {}
        self.current.rotated = self.proposed.rotated = False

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
        """Move a point. It must be factored before use."""
        cdef index node = self.lattice.node_of(log_phi)
        point.rotated = point.rotated and node == point.node
        point.ratio, point.log_phi, point.node = ratio, log_phi, node
        point.eigen = self.fetch(point)
        point.log_det_weights = self.lattice.weights(point.eigen, point.node, log_phi, ratio, point.weights)
        if not point.rotated and self.current.rotated and node == self.current.node:
            memcpy(point.X, self.current.X, self.K * self.stride * sizeof(double))
        elif not point.rotated:
            memcpy(point.X, point.eigen.columns, self.regressors.fixed * self.stride * sizeof(double))
            self.rotate_design(point)
        point.rotated = True
        self.weigh_metrics(point)
        return 0

    cdef void follow_propensity(self) noexcept nogil:
        self.rotate_design(self.current)
        self.proposed.rotated = self.proposed.rotated and self.K == self.regressors.fixed

    cdef void rotate_design(self, Point* point) noexcept nogil:
        cdef index fixed = self.regressors.fixed
        if self.K > fixed:
            to_basis(point.eigen, self.N, &self.regressors.X[fixed, 0], self.K - fixed, &self.scratch[0],
                     point.X + fixed * self.stride)

    cdef void weigh_metrics(self, Point* point) noexcept nogil:
        """Follow new weights or new missing cells: the rotated Y, and Y'WY + Psi."""
        cdef index gap, cell, unit, j, k, step = self.step
        cdef const double* row
        cdef double* block = point.gram + self.K * (step + 1)
        point.Y = point.eigen.columns + self.regressors.fixed * self.stride
        if self.metrics.gaps and point.eigen.vectors == NULL:
            point.Y = &self.metrics.Y[0, 0]
        elif self.metrics.gaps:
            point.Y = <double*> memcpy(point.own_Y, point.Y, self.P * self.stride * sizeof(double))
            for gap in range(self.metrics.gaps):
                unit, row = self.metrics.gap_unit[gap], point.eigen.unit_rows + gap * self.stride
                for cell in range(self.metrics.first_cell[gap], self.metrics.first_cell[gap + 1]):
                    j = self.metrics.cell_metric[cell]
                    axpy(self.stride, self.metrics.Y[j, unit], row, point.own_Y + j * self.stride)
        scale_rows(point.weights, point.Y, self.P, self.stride, &self.weighted[0, 0])
        inner_products(point.Y, self.P, &self.weighted[0, 0], self.P, self.stride, block, step, True)
        for j in range(self.P):
            for k in range(j, self.P):
                block[k + j * step] += self.metrics.Psi[j, k]

    cdef bint factor(self, Point* point, double tau2) noexcept nogil:
        """Add X's part of the Gram matrix, and find L."""
        cdef index k, K = self.K, step = self.step
        cdef double* WX = &self.weighted[0, 0]
        point.tau2 = tau2
        memcpy(point.factor + K * step, point.gram + K * step, self.P * step * sizeof(double))
        scale_rows(point.weights, point.X, K, self.stride, WX)
        inner_products(point.X, K, WX, K, self.stride, point.factor, step, True)
        inner_products(point.Y, self.P, WX, K, self.stride, point.factor + K, step, False)
        for k in range(K):
            point.factor[k * (step + 1)] += tau2 / self.beta_variance
        if not cholesky(point.factor, self.order):
            point.log_det = NAN
            return False
        point.log_det = (self.metrics.df - K) * log(tau2) + point.log_det_weights
        point.log_det += 2 * log_diagonal(point.factor, self.order, step)
        return True

    cdef double log_density(self, const Point* point, const double* a) noexcept nogil:
        memcpy(&self.work[0], a, self.P * sizeof(double))
        solve(point.corner, self.P, self.step, &self.work[0])
        cdef double q = dot(self.P, &self.work[0], &self.work[0])
        return -(point.log_det + log(q) + 1 / (point.tau2 * q)) / 2

    cdef void residual(self, const double* w, const double* beta, double* out) noexcept nogil:
        """Y w - X beta, in the current point's basis."""
        gemv(self.current.Y, self.stride, self.P, self.stride, w, out)
        gemv(self.current.X, self.stride, self.K, self.stride, beta, &self.weighted[0, 0])
        axpy(self.stride, -1, &self.weighted[0, 0], out)
