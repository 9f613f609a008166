"""Q, the inverse of the spatial correlation matrix, kept by rank-1 updates as units leave and join.

With q the column of unit i, and b = Q omega for a new unit whose correlations with the others are omega:

    without unit i    Q - q q' / Q_ii
    with a new unit   Q + (b, -1)(b, -1)' / (1 - omega'b)

Both cost O(N^2), where a fresh factorisation costs O(N^3). A unit that is absent keeps its place, as a row
and column of zeros. Only the entries Q[i, j] with j <= i are stored; to BLAS that is the upper triangle.
"""

cimport cython
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport ddot, dsymv, dsyr, dtrmv
from scipy.linalg.cython_lapack cimport dpotrf, dpotri

from lacsh._kernels.linalg cimport dot, zeros

import numpy as np

cdef double DETERMINED = 1e-11  # a variance below this is rounding, which an update would magnify


@cython.final
cdef class SpatialInverse:
    """The inverse of `omega`, with room for `spare` more units. For None, the identity of order `spare`."""

    def __init__(self, omega, index spare=0):
        self.independent = omega is None
        self.size = spare + (0 if self.independent else len(omega))
        self.work = zeros(self.size)
        if self.independent:
            return
        cdef double[:, ::1] factor = np.array(omega, float, order="C")
        cdef int n = factor.shape[0], info
        self.Q = zeros((self.size, self.size))
        with nogil:
            dpotrf("L", &n, &factor[0, 0], &n, &info)
            info = info or not self.assign(&factor[0, 0], n)
        if info:
            raise FloatingPointError("the spatial correlation matrix is not positive definite")

    cdef bint assign(self, const double* factor, index n) noexcept nogil:
        """Set Q for the first n units from their correlation matrix's factor, as dpotrf("L") leaves it."""
        cdef int i, j, order = n, stride = self.size, info
        for i in range(order):
            for j in range(i + 1):
                self.Q[i, j] = factor[i + j * n]
        dpotri("U", &order, &self.Q[0, 0], &stride, &info)
        return info == 0

    cdef Normal conditional(self, index unit, const double* residual) noexcept nogil:
        """A unit's residual given the others', for residuals of variance one.

        By the downdate, its mean is -sum_j Q_ij r_j / Q_ii over j != i, and its variance 1 / Q_ii.
        """
        cdef int later = self.size - unit - 1, stride = self.size, one = 1
        cdef double ahead = 0
        if later and not self.independent:
            ahead = ddot(&later, &self.Q[unit + 1, unit], &stride, <double*> residual + unit + 1, &one)
        return self.conditional_in_sweep(unit, residual, ahead)

    cdef void ahead(self, const double* residual, double* out) noexcept nogil:
        """out_i = sum_j Q_ij r_j over j > i, for every unit in one pass along the rows."""
        cdef int later = self.size - 1, stride = self.size, one = 1
        out[later] = 0
        if later and not self.independent:
            memcpy(out, residual + 1, later * sizeof(double))
            dtrmv("U", "N", "N", &later, &self.Q[1, 0], &stride, out, &one)

    cdef Normal conditional_in_sweep(self, index unit, const double* residual, double ahead) noexcept nogil:
        """`conditional`, given this unit's entry of `ahead`, which stays valid while earlier units change."""
        if self.independent:
            return Normal(0, 1)
        cdef double variance = 1 / self.Q[unit, unit]
        return Normal(-(dot(unit, &self.Q[unit, 0], residual) + ahead) * variance, variance)

    cdef double regress(self, const double* correlations, double* coefficients) noexcept nogil:
        """b = Q omega, a new unit's regression on those present. Returns the variance left, 1 - omega'b."""
        cdef int n = self.size, step = 1
        cdef double one = 1, zero = 0
        dsymv("U", &n, &one, &self.Q[0, 0], &n, <double*> correlations, &step, &zero, coefficients, &step)
        return 1 - dot(n, correlations, coefficients)

    cdef double regress_present(self, index unit, double* coefficients) noexcept nogil:
        """The same for a unit that is present, on the others."""
        cdef index j
        cdef double variance = 1 / self.Q[unit, unit]
        for j in range(self.size):
            coefficients[j] = -self.Q[max(unit, j), min(unit, j)] * variance
        coefficients[unit] = 0
        return variance

    cdef void remove(self, index unit) noexcept nogil:
        cdef int j, n = self.size, step = 1
        cdef double alpha = -1 / self.Q[unit, unit]
        for j in range(n):
            self.work[j] = self.Q[max(unit, j), min(unit, j)]
        dsyr("U", &n, &alpha, &self.work[0], &step, &self.Q[0, 0], &n)
        memset(&self.Q[unit, 0], 0, unit * sizeof(double))  # zero but for rounding
        for j in range(unit, n):
            self.Q[j, unit] = 0

    cdef double add(self, index unit, const double* correlations) noexcept nogil:
        """Put a unit in an empty place, and return the variance that `regress` leaves, with b in `work`.

        If the others determine the unit, that is zero and Q stays as it is: it would tell nothing more.
        """
        cdef int n = self.size, step = 1
        cdef double variance = self.regress(correlations, &self.work[0]), alpha = 1 / variance
        if not variance > DETERMINED:
            return 0
        self.work[unit] = -1
        dsyr("U", &n, &alpha, &self.work[0], &step, &self.Q[0, 0], &n)
        return variance

    def regress_each(self, const index[::1] replaces, const double[:, ::1] correlations=None):
        """Some units' regressions on those present, each by itself, and the variances left.

        One that `replaces` a present unit, unless that is -1, has that unit's regression on the others.
        """
        cdef index k
        cdef double[:, ::1] slopes = np.zeros((replaces.shape[0], self.size))
        cdef double[::1] variances = np.ones(replaces.shape[0])
        with nogil:
            for k in range(replaces.shape[0]):
                if replaces[k] < 0:
                    variances[k] = max(self.regress(&correlations[k, 0], &slopes[k, 0]), 0)
                else:
                    variances[k] = self.regress_present(replaces[k], &slopes[k, 0])
        return np.asarray(slopes), np.asarray(variances)

    def take_out(self, const index[::1] units):
        """Remove units in turn. Returns each one's regression on those left, and its residual variance."""
        cdef index k
        cdef double[:, ::1] slopes = np.zeros((units.shape[0], self.size))
        cdef double[::1] variances = np.ones(units.shape[0])
        with nogil:
            for k in range(0 if self.independent else units.shape[0]):
                variances[k] = self.regress_present(units[k], &slopes[k, 0])
                self.remove(units[k])
        return np.asarray(slopes), np.asarray(variances)

    def put_in(self, const index[::1] places, const double[:, ::1] correlations):
        """Add units in turn. Returns each one's regression on those present before, and the variance left."""
        cdef index k
        cdef double[:, ::1] slopes = np.zeros((places.shape[0], self.size))
        cdef double[::1] variances = np.ones(places.shape[0])
        with nogil:
            for k in range(0 if self.independent else places.shape[0]):
                variances[k] = self.add(places[k], &correlations[k, 0])
                memcpy(&slopes[k, 0], &self.work[0], self.size * sizeof(double))
                slopes[k, places[k]] = 0
        return np.asarray(slopes), np.asarray(variances)

    def copy(self):
        cdef SpatialInverse other = SpatialInverse(None, self.size)
        if not self.independent:
            other.independent, other.Q = False, np.array(self.Q)
        return other

    # Twins for the tests.

    def matrix(self):
        return np.tril(self.Q) + np.tril(self.Q, -1).T

    def conditional_prior(self, index unit, const double[::1] residual):
        cdef Normal prior = self.conditional(unit, &residual[0])
        return prior.mean, prior.variance
