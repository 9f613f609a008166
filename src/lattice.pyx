"""A lattice in log phi, with Omega's eigenbasis cached at each node that is visited.

phi stays continuous. Omega(phi) takes the eigenvectors of the nearest node, and its eigenvalues, all but
the largest, times r = g(phi) / g(node), where g is the semivariance at a short lag. That keeps the variance
between neighbours exact between nodes. Far beyond the longest distance little but r changes with phi, so a
few nodes serve the whole plateau; far below the shortest, Omega is the identity and the lowest node does.

Eigenvectors are kept in single precision: rotations are bound by memory, and 1e-7 is far below any
Monte Carlo error.
"""

cimport cython
from cython cimport floating
from libc.math cimport exp, log, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport sgemv
from scipy.linalg.cython_lapack cimport dsyevd, ssyevd

from lacsh._kernels.correlation cimport EXPONENTIAL, INDEPENDENT, family_of
from lacsh._kernels.correlation cimport semivariance as semivariance_at
from lacsh._kernels.linalg cimport pad, padded, zeros
from lacsh._kernels.vector cimport ROTATED, rotate, shifted_inverse

import threading
from collections import OrderedDict

import numpy as np

from lacsh._kernels.correlation import correlation

BUDGET = 2 * 10**9  # bytes of cached bases
FEWEST_CACHED = 16
LARGE = 400  # units, from which building nodes is most of a fit
PLATEAU = (1.5, 4, 9)  # nodes past the regular ones; a Matérn Omega would be singular there


@cython.final
cdef class Basis:
    """The arrays behind one node's Eigen."""

    def __init__(self, vectors, values, columns, unit_rows):
        self.vectors, self.values, self.columns, self.unit_rows = vectors, values, columns, unit_rows
        self.eigen.vectors = <const float*> address(vectors)
        self.eigen.values = <const double*> address(values)
        self.eigen.columns = <const double*> address(columns)
        self.eigen.unit_rows = <const double*> address(unit_rows)


cdef size_t address(array) except? 0:
    return 0 if array is None else array.ctypes.data


@cython.final
cdef class Lattice:
    """Shared by all chains. `columns` (one a row) are rotated once per node, and V's rows kept for `units`.

    `distances` may be None if the correlation is "none". The nodes start one unit of log phi apart.
    """

    def __init__(self, str name, distances, columns, units=(), budget=BUDGET):
        self.name, self.family, self.distances = name, family_of(name), distances
        self.columns, self.units = np.array(columns, float), np.array(units, np.intp)
        self.size = self.columns.shape[1]
        self.stride = padded(self.size)
        if self.family != INDEPENDENT:
            neighbour = min(10, self.size // 2)
            nearest = np.partition(distances, [1, neighbour], axis=1)
            self.lag = np.median(nearest[:, neighbour])
            self.lowest = log(nearest[:, 1].min() / 8)
            self.highest = log(distances.max()) + (3 if self.family == EXPONENTIAL else 7)
        node_bytes = self.stride * (4 * self.size + 8 * (len(self.columns) + len(self.units)))
        self.capacity = max(budget // node_bytes, FEWEST_CACHED)
        self.cache, self.locks = OrderedDict(), {}
        self.set_nodes(self.grid(1))

    def grid(self, double spacing):
        """Nodes at this spacing over the whole range. Halving the spacing keeps every node."""
        regular = -spacing * np.arange(np.ceil((self.highest - self.lowest) / spacing), -1, -1)
        return self.highest + np.append(regular, PLATEAU if self.family == EXPONENTIAL else ())

    def set_nodes(self, nodes):
        """Use these ascending values of log phi. No chain may be running, and each must then be reset."""
        self.nodes = np.array(nodes, float)
        self.edges = np.append((self.nodes[1:] + self.nodes[:len(nodes) - 1]) / 2, np.inf)
        self.node_semivariance = np.array([self.semivariance(node) for node in self.nodes])
        self.resident = len(self.nodes) <= self.capacity

    cdef index node_of(self, double log_phi) noexcept nogil:
        cdef index low = 0, high = self.edges.shape[0] - 1, middle
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.edges[middle] < log_phi else (low, middle)
        return low

    cdef double semivariance(self, double log_phi) noexcept nogil:
        """g(phi)."""
        return semivariance_at(self.family, self.lag, exp(log_phi))

    cdef double stretch(self, index node, double log_phi) noexcept nogil:
        """r."""
        return self.semivariance(log_phi) / self.node_semivariance[node]

    cdef double weights(
        self, const Eigen* eigen, index node, double log_phi, double ratio, double* out
    ) noexcept nogil:
        """out = the eigenvalues of (I + ratio Omega(phi))^-1. Returns log det (I + ratio Omega(phi))."""
        cdef index last = self.size - 1
        cdef double stretched = ratio * self.stretch(node, log_phi)
        cdef double log_det = shifted_inverse(eigen.values, stretched, self.stride, out)
        cdef double largest = 1 + ratio * eigen.values[last]
        log_det += log(largest * out[last])
        out[last] = 1 / largest
        return log_det

    cdef void draw_field(
        self, const Eigen* eigen, index node, double log_phi, double ratio, double noise,
        const double* weights, const double* normals, double* r, float* scratch,
    ) noexcept nogil:
        """r <- a draw of f ~ N(0, ratio noise Omega), given that f plus that noise is r in the eigenbasis."""
        cdef index k
        cdef double share, stretched = ratio * self.stretch(node, log_phi)
        for k in range(self.size):  # the share is 1 - W, written so that it cannot cancel
            share = (stretched if k < self.size - 1 else ratio) * eigen.values[k] * weights[k]
            r[k] = share * r[k] + sqrt(noise * share) * normals[k]
        from_basis(eigen, self.size, r, scratch)

    def draw_fields(
        self, index node, const double[::1] log_phi, const double[::1] ratio, const double[::1] noise,
        residuals, const double[:, ::1] normals,
    ):
        """`draw_field` for draws that share a node, from residuals by unit."""
        cdef index d
        cdef Basis basis = self.basis(node)
        if basis.vectors is not None:
            residuals = residuals.astype(np.float32) @ basis.vectors[:self.size, :self.size]
        cdef double[:, ::1] r = pad(residuals)
        cdef double[::1] weights = zeros(self.stride)
        cdef float[::1] scratch = zeros(2 * self.stride, np.float32)
        with nogil:
            for d in range(r.shape[0]):
                self.weights(&basis.eigen, node, log_phi[d], ratio[d], &weights[0])
                self.draw_field(&basis.eigen, node, log_phi[d], ratio[d], noise[d], &weights[0],
                                &normals[d, 0], &r[d, 0], &scratch[0])
        return np.asarray(r)[:, :self.size]

    def semivariances(self, const double[::1] log_phi):
        return np.array([self.semivariance(value) for value in log_phi])

    def locate(self, const double[::1] log_phi):
        """The node of each value, and its r."""
        nodes = np.array([self.node_of(value) for value in log_phi], np.intp)
        return nodes, np.array([self.stretch(node, value) for node, value in zip(nodes, log_phi)])

    cpdef Basis basis(self, index node):
        """A node's basis, built on first use. Past the budget, the least recently used is dropped."""
        key = self.nodes[node]
        with self.locks.setdefault(key, threading.Lock()):
            found = self.cache.pop(key, None) or self.build(key)
            self.cache[key] = found
            while len(self.cache) > self.capacity:
                self.cache.popitem(last=False)
        return found

    def build(self, double log_phi):
        if self.family == INDEPENDENT:
            return Basis(None, pad(np.ones(self.size)), pad(self.columns), None)
        V = correlation(self.name, self.distances, exp(log_phi))
        # Single precision halves the time. It serves where its error is nothing beside a small eigenvalue.
        error = 1e-7 * V.sum(axis=1).max() / self.semivariance(log_phi)
        if self.size > LARGE and self.family == EXPONENTIAL and error < 1e-4:
            V = V.astype(np.float32)
            values = eigh_in_place[float](V)
        else:
            values = eigh_in_place[double](V)
        vectors = zeros((self.stride, self.stride), np.float32)
        vectors[:self.size, :self.size] = V.T
        return Basis(vectors, pad(np.maximum(values, 0)), pad(self.columns @ V.T), pad(V[:, self.units].T))


cdef object eigh_in_place(floating[:, ::1] A):
    """The eigenvalues of a symmetric matrix, whose rows become the eigenvectors."""
    cdef int n = A.shape[0], reals = 1 + 6 * n + 2 * n * n, integers = 3 + 5 * n, info
    dtype = np.asarray(A).dtype
    cdef floating[::1] values = zeros(n, dtype), work = zeros(reals, dtype)
    cdef int[::1] indices = zeros(integers, np.intc)
    with nogil:
        if floating is float:
            ssyevd("V", "L", &n, &A[0, 0], &n, &values[0], &work[0], &reals, &indices[0], &integers, &info)
        else:
            dsyevd("V", "L", &n, &A[0, 0], &n, &values[0], &work[0], &reals, &indices[0], &integers, &info)
    if info:
        raise FloatingPointError("the spatial correlation matrix could not be diagonalised")
    return np.asarray(values)


cdef void to_basis(
    const Eigen* eigen, index size, const double* rows, index n, float* scratch, double* out
) noexcept nogil:
    """out[j] = V' rows[j], for n padded rows. `scratch` has room for ROTATED."""
    if eigen.vectors == NULL:
        memcpy(out, rows, n * padded(size) * sizeof(double))
    else:
        rotate(eigen.vectors, size, rows, n, padded(size), scratch, out)


cdef void from_basis(const Eigen* eigen, index size, double* x, float* scratch) noexcept nogil:
    """x <- V x. `scratch` has room for two padded rows."""
    cdef int k, n = size, stride = padded(size), step = 1
    cdef float one = 1, zero = 0
    if eigen.vectors == NULL:
        return
    for k in range(n):
        scratch[k] = <float> x[k]
    sgemv("T", &n, &n, &one, <float*> eigen.vectors, &stride, scratch, &step, &zero, scratch + stride, &step)
    for k in range(n):
        x[k] = scratch[stride + k]


def _test_solve(Lattice lattice, double log_phi, double ratio, x):
    """(I + ratio Omega(phi))^-1 x and the matrix's log determinant."""
    cdef index k, node = lattice.node_of(log_phi)
    cdef Basis basis = lattice.basis(node)
    cdef double[::1] row = pad(x), rotated = zeros(lattice.stride), weights = zeros(lattice.stride)
    cdef float[::1] scratch = zeros(ROTATED * lattice.stride, np.float32)
    log_det = lattice.weights(&basis.eigen, node, log_phi, ratio, &weights[0])
    to_basis(&basis.eigen, lattice.size, &row[0], 1, &scratch[0], &rotated[0])
    for k in range(lattice.size):
        rotated[k] *= weights[k]
    from_basis(&basis.eigen, lattice.size, &rotated[0], &scratch[0])
    return np.asarray(rotated)[:lattice.size], log_det
