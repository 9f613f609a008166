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

from lacsh._kernels.lattice cimport Lattice
from lacsh._kernels.linalg cimport axpy, cholesky, dot, log_diagonal, solve, zeros
from lacsh._kernels.treatment cimport Regressors
from lacsh._kernels.vector cimport gemv, inner_products, scale_rows


@cython.final
cdef class Marginal(Field):
    """The lattice's columns are X's fixed ones, then Y's with missing cells zero. A point's noise is tau2."""

    def __init__(self, Lattice lattice, Regressors regressors, Measurement metrics, double beta_variance):
        self.metrics, self.P, self.K = metrics, metrics.size, regressors.columns
        Field.__init__(self, lattice, regressors.X, regressors.fixed, self.K + self.P)
        self.beta_variance, self.work = beta_variance, zeros(self.P)
        cdef index slot
        for slot in range(2):
            self.own_Y[slot] = self.allocate(self.P * self.stride)
            self.squares[slot] = self.allocate(self.P * self.step)

    cdef int place(self, Point* point, double ratio, double log_phi) except -1 nogil:
        """The point must be factored before use."""
        Field.place(self, point, ratio, log_phi)
        self.weigh_metrics(point)
        return 0

    cdef const double* corner(self, const Point* point) noexcept nogil:
        """L_22."""
        return point.factor + self.K * (self.step + 1)

    cdef void weigh_metrics(self, Point* point) noexcept nogil:
        """Follow new weights or new missing cells: the rotated Y, and Y'WY + Psi."""
        cdef index gap, cell, unit, j, k, step = self.step
        cdef const double* row
        cdef double* block = self.squares[point.slot] + self.K
        cdef double* own = self.own_Y[point.slot]
        cdef const double* Y = point.eigen.columns + self.fixed * self.stride
        if self.metrics.gaps and point.eigen.vectors == NULL:
            Y = &self.metrics.Y[0, 0]
        elif self.metrics.gaps:
            Y = <double*> memcpy(own, Y, self.P * self.stride * sizeof(double))
            for gap in range(self.metrics.gaps):
                unit, row = self.metrics.gap_unit[gap], point.eigen.unit_rows + gap * self.stride
                for cell in range(self.metrics.first_cell[gap], self.metrics.first_cell[gap + 1]):
                    j = self.metrics.cell_metric[cell]
                    axpy(self.stride, self.metrics.Y[j, unit], row, own + j * self.stride)
        self.Y[point.slot] = Y
        scale_rows(point.weights, Y, self.P, self.stride, &self.weighted[0, 0])
        inner_products(Y, self.P, &self.weighted[0, 0], self.P, self.stride, block, step, True)
        for j in range(self.P):
            for k in range(j, self.P):
                block[k + j * step] += self.metrics.Psi[j, k]

    cdef bint factor(self, Point* point, double tau2) noexcept nogil:
        """Add X's part of the Gram matrix, and find L."""
        cdef index K = self.K, step = self.step
        point.noise = tau2
        memcpy(point.factor + K * step, self.squares[point.slot], self.P * step * sizeof(double))
        self.gram(point, K, tau2 / self.beta_variance)
        inner_products(self.Y[point.slot], self.P, &self.weighted[0, 0], K, self.stride, point.factor + K,
                       step, False)
        if not cholesky(point.factor, K + self.P):
            point.log_det = NAN
            return False
        point.log_det = (self.metrics.df - K) * log(tau2) + point.log_det_weights
        point.log_det += 2 * log_diagonal(point.factor, K + self.P, step)
        return True

    cdef double log_density(self, const Point* point, const double* a) noexcept nogil:
        memcpy(&self.work[0], a, self.P * sizeof(double))
        solve(self.corner(point), self.P, self.step, &self.work[0])
        cdef double q = dot(self.P, &self.work[0], &self.work[0])
        return -(point.log_det + log(q) + 1 / (point.noise * q)) / 2

    cdef void residual(self, const double* w, const double* beta, double* out) noexcept nogil:
        """Y w - X beta, in the current point's basis."""
        gemv(self.Y[self.current.slot], self.stride, self.P, self.stride, w, out)
        gemv(self.current.X, self.stride, self.K, self.stride, beta, &self.weighted[0, 0])
        axpy(self.stride, -1, &self.weighted[0, 0], out)
