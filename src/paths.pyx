"""Each unit's path over the years, from series that have gaps and a free level each.

Series j is the path, plus its level, plus noise whose change between years a and b has the variance
G[a, b] / s_j. Let Q_j be the precision of G over the years in which the series is seen, with the level
projected out, and M the sum of s_j Q_j. With the unit's anchor year held at zero, the path has the
covariance V = M^-1, and its mean is the sum of the terms V s_j Q_j x_j.
"""

from libc.math cimport isnan
from libc.string cimport memcmp
from scipy.linalg.cython_lapack cimport dpotrf, dpotri

from lacsh._kernels.linalg cimport axpy, dot
from lacsh._kernels.vector cimport index

import numpy as np

ctypedef unsigned char flag


cdef bint invert_within(double[:, ::1] A, const flag[::1] kept) noexcept nogil:
    """A <- the inverse of its kept rows and columns, and zero elsewhere. False unless it is definite."""
    cdef int a, b, n = A.shape[0], info = 0
    for a in range(n):
        for b in range(a, n):
            if not (kept[a] and kept[b]):
                A[a, b] = a == b
    dpotrf("L", &n, &A[0, 0], &n, &info)
    if info == 0:
        dpotri("L", &n, &A[0, 0], &n, &info)
    for a in range(n):
        A[a, a] *= kept[a]
        for b in range(a):
            A[a, b] = A[b, a]
    return info == 0


cdef void multiply(const double[:, ::1] A, const double* x, double* out) noexcept nogil:
    cdef index a
    for a in range(A.shape[0]):
        out[a] = dot(A.shape[0], &A[a, 0], x)


cdef class Combiner:
    """Holds the factorisations of the last unit, which the next one reuses as far as its gaps are alike."""

    cdef const double[::1] s
    cdef const double[:, ::1] G
    cdef double[:, :, ::1] Q
    cdef flag[:, ::1] seen
    cdef flag[::1] kept
    cdef double[::1] path, work, product
    cdef int years

    def __init__(self, shares, G):
        self.s, self.G, self.years = shares, G, len(G)
        self.Q = np.zeros((len(shares), len(G), len(G)))
        self.seen, self.kept = np.zeros((len(shares), len(G)), np.uint8), np.zeros(len(G), np.uint8)
        self.path, self.work, self.product = np.zeros((3, len(G)))

    cdef bint set_precision(self, index j, const flag[::1] seen) noexcept nogil:
        """Q_j, from the covariance of the changes since the series' first year."""
        cdef index a, b, first = 0
        cdef double[:, ::1] Q = self.Q[j]
        self.seen[j, :] = seen
        while first < self.years - 1 and not seen[first]:
            first += 1
        for a in range(self.years):
            self.kept[a] = seen[a] and a != first
            for b in range(a, self.years):
                Q[a, b] = (self.G[first, a] + self.G[first, b] - self.G[a, b]) / 2
        if not invert_within(Q, self.kept):
            return False
        for a in range(first + 1, self.years):
            for b in range(first + 1, self.years):
                Q[first, a] -= Q[a, b]
            Q[a, first] = Q[first, a]
            Q[first, first] -= Q[first, a]
        return True

    cdef bint set_covariance(self, const flag[:, ::1] seen, index anchor, double[:, ::1] V) noexcept nogil:
        cdef index a, j
        for j in range(self.s.shape[0]):
            if memcmp(&seen[j, 0], &self.seen[j, 0], self.years) and not self.set_precision(j, seen[j]):
                return False
            axpy(self.years * self.years, self.s[j], &self.Q[j, 0, 0], &V[0, 0])
        for a in range(self.years):
            self.kept[a] = V[a, a] > 0 and a != anchor
        return invert_within(V, self.kept)

    cdef void split(self, const double[:, ::1] x, const double[:, ::1] V, double[:, ::1] terms,
                    double[::1] misfit) noexcept nogil:
        cdef index a, j
        self.path[:] = 0
        for j in range(self.s.shape[0]):
            multiply(self.Q[j], &x[j, 0], &self.product[0])
            multiply(V, &self.product[0], &terms[j, 0])
            for a in range(self.years):
                terms[j, a] *= self.s[j]
                self.path[a] += terms[j, a]
        for j in range(self.s.shape[0]):
            for a in range(self.years):
                self.work[a] = x[j, a] - self.path[a]
            multiply(self.Q[j], &self.work[0], &self.product[0])
            misfit[j] = dot(self.years, &self.work[0], &self.product[0])

    def run(self, const double[:, :, ::1] x, const flag[:, :, ::1] seen, const index[::1] anchor,
            const index[::1] pattern):
        """The terms (unit, series, year), V by pattern, and each series' squared Q_j-norm about the path.

        x is zero in the gaps. Units of one pattern have the same gaps and anchor, and a chain of series
        links each year that is seen to the anchor. None if a matrix is not positive definite.
        """
        cdef index i, k, last = -1
        cdef bint definite = True
        cdef const index[::1] order = np.argsort(pattern)
        cdef double[:, :, ::1] terms = np.zeros_like(x)
        cdef double[:, :, ::1] V = np.zeros((np.max(pattern) + 1, self.years, self.years))
        cdef double[:, ::1] misfit = np.zeros((x.shape[0], x.shape[1]))
        with nogil:
            for k in range(order.shape[0]):
                i = order[k]
                if pattern[i] != last:
                    last = pattern[i]
                    definite &= self.set_covariance(seen[i], anchor[i], V[last])
                self.split(x[i], V[last], terms[i], misfit[i])
        return (np.asarray(terms), np.asarray(V), np.asarray(misfit)) if definite else None


def lag_sums(const double[:, :, ::1] x, const double[::1] s, const index[:, ::1] lag):
    """Weighted sums, as (4, unit, lag), of 1 and of three variances of a change. x is (unit, year, series).

    With d the changes of the series that are seen in both years, and S the sum of their shares, the signal's
    is v = sum_(j != k) s_j s_k d_j d_k / sum_(j != k) s_j s_k, whose denominator is the weight. The noise's
    is sum s_j^2 (d_j^2 - v) / S, and the last is the same without v.
    """
    cdef index i, j, a, b
    cdef double d, shares, squares, mean, total, weight
    cdef double[:, :, ::1] out = np.zeros((4, x.shape[0], np.max(lag) + 1))
    with nogil:
        for i in range(x.shape[0]):
            for a in range(x.shape[1]):
                for b in range(a):
                    shares = squares = mean = total = weight = 0
                    for j in range(x.shape[2]):
                        d = s[j] * (x[i, a, j] - x[i, b, j])
                        if not isnan(d):
                            weight += 2 * shares * s[j]
                            shares += s[j]
                            squares += s[j] * s[j]
                            mean += d
                            total += d * d
                    if weight > 0:
                        out[0, i, lag[a, b]] += weight
                        out[1, i, lag[a, b]] += mean * mean - total
                        out[2, i, lag[a, b]] += (weight * total - squares * (mean * mean - total)) / shares
                        out[3, i, lag[a, b]] += weight * total / shares
    return np.asarray(out)
