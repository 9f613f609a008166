"""Vecchia's sparse factor of C = I + ratio Omega(phi), cached on a lattice.

The units are in an order from coarse to fine, and each is conditioned on its nearest earlier ones. Row i
of the triangular A is the last row of the inverse Cholesky factor of C over those and unit i. Then A'A stands
for C^-1, and log det C is -2 sum log A_ii.

The nodes are `spacing` apart in log phi, and half that in x = log(ratio g), with g the semivariance at a
short lag. Between them the four A are blended, since any A is a valid model. A node holds A sqrt(1 + e^x),
which hardly changes toward any edge of the lattice, so the nodes at an edge serve all that lies beyond.
"""

cimport cython
from libc.math cimport INFINITY, NAN, exp, expm1, floor, log, sqrt
from scipy.linalg.cython_lapack cimport dpotf2

from lacsh._kernels.correlation cimport correlate, family_of
from lacsh._kernels.correlation cimport semivariance as semivariance_at
from lacsh._kernels.linalg cimport solve_transposed, zeros
from lacsh._kernels.vector cimport MOST_MEMBERS

import threading
from collections import OrderedDict

import numpy as np

BUDGET, FEWEST_CACHED = 500 * 10**6, 16  # bytes of cached nodes, and their least number
cdef double WEAKEST = -14, STRONGEST = 10  # x, where the field is lost in the noise, and the noise in it


def factor_rows(str name, const double[:, ::1] apart, double ratio, double phi):
    """A row of A for each row of `apart`, which has the distances between members, pair by pair.

    The pairs are in the order of np.triu_indices, and the unit itself is the last member. One that is
    infinitely far from the rest only fills a place. A row is NaN if its distances are those of no map.
    """
    cdef Family family = family_of(name)
    cdef index i, j, k, pair
    cdef int n = <int> sqrt(2.0 * apart.shape[1]) + 1, info
    cdef double C[MOST_MEMBERS * MOST_MEMBERS]
    cdef double[::1] near = zeros(apart.shape[1])
    cdef double[:, ::1] rows = np.zeros((apart.shape[0], n))
    with nogil:
        for i in range(apart.shape[0]):
            correlate(family, &apart[i, 0], apart.shape[1], phi, &near[0])
            pair = 0
            for j in range(n):
                C[j * (n + 1)] = 1 + ratio
                for k in range(j + 1, n):
                    C[k + j * n] = ratio * near[pair] if apart[i, pair] < INFINITY else 0
                    pair += 1
            dpotf2("L", &n, C, &n, &info)
            rows[i, n - 1] = 1 if info == 0 else NAN
            solve_transposed(C, n, n, &rows[i, 0])
    return np.asarray(rows)


@cython.final
cdef class Vecchia:
    """Shared by all chains, for a lacsh.model.places.Conditioning. log phi's nodes start at `highest`."""

    def __init__(self, str name, conditioning, double lag, double lowest, double highest, budget=BUDGET):
        self.name, self.family, self.size = name, family_of(name), len(conditioning.order)
        self.order, self.members, self.apart = conditioning.order, conditioning.members, conditioning.apart
        self.lag, self.lowest, self.highest, self.spacing = lag, lowest, highest, 4
        self.capacity = max(budget // (4 * conditioning.members.size), FEWEST_CACHED)
        self.cache, self.locks = OrderedDict(), {}

    cdef double semivariance(self, double log_phi) noexcept nogil:
        return semivariance_at(self.family, self.lag, exp(log_phi))

    def semivariances(self, const double[::1] log_phi):
        return np.array([self.semivariance(value) for value in log_phi])

    cdef void locate(self, double ratio, double log_phi, double* cell, double* along) noexcept nogil:
        """The lowest corner of a point's cell, as (x, log phi), and the share of each upper side in a blend.

        The shares are linear in the noise's part of the variance and in 1 / phi, as A nearly is.
        """
        cdef double x = min(max(log(ratio * self.semivariance(log_phi)), WEAKEST), STRONGEST)
        cdef double y = min(max(log_phi, self.lowest), self.highest) - self.highest, across = self.spacing / 2
        cell[0], cell[1] = floor(x / across) * across, floor(y / self.spacing) * self.spacing
        along[0] = expm1(x - cell[0]) / expm1(across) * (1 + exp(cell[0] + across)) / (1 + exp(x))
        along[1] = expm1(cell[1] - y) / expm1(-self.spacing)
        cell[1] += self.highest

    def count_nodes(self, const double[::1] ratio, const double[::1] log_phi):
        """How many these points need."""
        cdef double cell[2]
        cdef double along[2]
        corners = set()
        for k in range(len(ratio)):
            self.locate(ratio[k], log_phi[k], cell, along)
            corners.update(self.corners(cell[0], cell[1]))
        return len(corners)

    def corners(self, double x, double log_phi):
        """Of a cell. They are rounded, so that each cell finds those that it shares with its neighbours."""
        steps = (0, self.spacing)
        return [(round(x + across / 2, 6), round(log_phi + up, 6)) for up in steps for across in steps]

    def node(self, double x, double log_phi):
        """Built on first use. Past the budget, the least recently used is dropped."""
        key = x, log_phi
        with self.locks.setdefault(key, threading.Lock()):
            found = self.cache.pop(key, None)
            self.cache[key] = found = self.build(*key) if found is None else found
            while len(self.cache) > self.capacity:
                self.cache.popitem(last=False)
        return found

    def build(self, double x, double log_phi):
        rows = factor_rows(self.name, self.apart, exp(x) / self.semivariance(log_phi), exp(log_phi))
        node = zeros(rows.shape, np.float32)
        np.multiply(rows, np.sqrt(1 + exp(x)), out=node, casting="same_kind")
        return node
