"""Per-draw algebra of the dose-response curves.

x(t) is the mean row of X when every unit has the dose t. The adjusted curve's coefficients come from
generalised least squares of a response y on columns D, with flat priors. With W = (I + ratio Omega(phi))^-1,
which is diagonal in a lattice node's eigenbasis, one Cholesky factor holds all that is needed:

    [D y]' W [D y] = [L 0; z' e] [L 0; z' e]',    b = L^-T (z + e noise)

where e^2 is the residual sum of squares, and noise is standard normal over the root of a chi-square.
"""

from libc.math cimport NAN
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport sgemm

from lacsh._kernels.lattice cimport Basis, Eigen, Lattice
from lacsh._kernels.linalg cimport cholesky, dot, lanes, pad, solve_transposed, square, zeros
from lacsh._kernels.treatment cimport Regressors
from lacsh._kernels.vector cimport gemv, index, inner_products, scale_rows

import numpy as np

cdef enum:
    BATCH = 64  # draws that share one pass over the eigenvectors


def propensity_means(design, const double[:, ::1] gamma, const double[::1] sigma2, doses=None):
    """The means over units of X's propensity terms, as (draw, dose, term). For None, at their own doses."""
    cdef Regressors X = Regressors(design)
    cdef const double[::1] t = np.zeros(1) if doses is None else np.ascontiguousarray(doses, float)
    cdef const double[::1] shares = np.full(X.size, 1.0 / X.size)
    cdef double[:, :, ::1] out = np.empty((gamma.shape[0], t.shape[0], X.columns - X.fixed))
    cdef bint own = doses is None
    cdef index draw, j, k
    with nogil:
        for j in range(t.shape[0]):
            if not own:
                X.T[:X.size] = t[j]
            for draw in range(gamma.shape[0]):
                X.build(&gamma[draw, 0], sigma2[draw])
                for k in range(X.columns - X.fixed):
                    out[draw, j, k] = dot(X.size, &X.X[X.fixed + k, 0], &shares[0])
    return np.asarray(out)


cdef class Varying:
    """The columns that change with gamma: X's propensity terms, then (Z gamma)^2 and (Z gamma)^3, centred."""

    cdef Regressors X
    cdef index terms
    cdef double[:, ::1] rows
    cdef double[::1] shares

    def __init__(self, design):
        self.X = Regressors(design)
        self.terms = self.X.columns - self.X.fixed
        self.rows = zeros((self.terms + 2, self.X.stride))
        self.shares = np.full(self.X.size, 1.0 / self.X.size)

    cdef void build(self, const double* gamma, double sigma2) noexcept nogil:
        cdef index i, k, n = self.X.size
        cdef double* squared = &self.rows[self.terms, 0]
        cdef double* cubed = &self.rows[self.terms + 1, 0]
        self.X.build(gamma, sigma2)
        for k in range(self.terms):
            memcpy(&self.rows[k, 0], &self.X.X[self.X.fixed + k, 0], n * sizeof(double))
        gemv(&self.X.Z[0, 0], n, self.X.Z.shape[0], self.X.stride, gamma, cubed)
        self.centre(cubed)
        for i in range(n):
            squared[i] = cubed[i] * cubed[i]
            cubed[i] *= squared[i]
        for k in range(self.terms + 2):
            self.centre(&self.rows[k, 0])

    cdef void centre(self, double* row) noexcept nogil:
        cdef index i
        cdef double mean = dot(self.X.size, row, &self.shares[0])
        for i in range(self.X.size):
            row[i] -= mean

    def at(self, const double[::1] gamma, double sigma2):
        """The columns for one draw, a row each."""
        self.build(&gamma[0], sigma2)
        return np.array(self.rows)[:, :self.X.size]


def coefficients(
    Lattice lattice, index node, fixed, Varying varying, const index[::1] chosen, const double[:, ::1] gamma,
    const double[::1] sigma2, const double[::1] log_phi, const double[::1] ratio, const double[:, ::1] y,
    const double[:, ::1] noise,
):
    """b for draws that share a node, over the `fixed` rows and then the `chosen` varying ones.

    Dependent fixed rows give NaN.
    """
    cdef Basis basis = lattice.basis(node)
    cdef index draw, k, row, n = lattice.size, stride = lattice.stride, each = chosen.shape[0] + 1
    cdef index first = len(fixed), last = first + chosen.shape[0], step = lanes(last + 1)
    cdef double[:, ::1] rotated = pad(np.vstack([fixed, np.zeros((each, n))]))
    cdef double[:, ::1] weighted = zeros((last + 1, stride)), batch = zeros((BATCH * each, stride))
    cdef double[:, ::1] L = square(last + 1), b = np.empty((y.shape[0], last))
    cdef double[::1] weights = zeros(stride)
    cdef float[:, :, ::1] scratch = zeros((2, max(first, len(batch)), stride), np.float32)
    with nogil:
        rotate_rows(&basis.eigen, n, rotated, first, scratch)
        for draw in range(y.shape[0]):
            if draw % BATCH == 0:
                for row in range(min(<index> BATCH, y.shape[0] - draw)):
                    if last > first:
                        varying.build(&gamma[draw + row, 0], sigma2[draw + row])
                    for k in range(last - first):
                        memcpy(&batch[row * each + k, 0], &varying.rows[chosen[k], 0], n * sizeof(double))
                    memcpy(&batch[row * each + each - 1, 0], &y[draw + row, 0], n * sizeof(double))
                rotate_rows(&basis.eigen, n, batch, (row + 1) * each, scratch)
            memcpy(&rotated[first, 0], &batch[draw % BATCH * each, 0], each * stride * sizeof(double))
            lattice.weights(&basis.eigen, node, log_phi[draw], ratio[draw], &weights[0])
            scale_rows(&weights[0], &rotated[0, 0], last + 1, stride, &weighted[0, 0])
            inner_products(&rotated[0, 0], last + 1, &weighted[0, 0], last + 1, stride, &L[0, 0], step, True)
            for k in range(first, last):
                L[k, k] *= 1 + 1e-12  # a gamma near zero makes the varying columns dependent, to rounding
            if not cholesky(&L[0, 0], last + 1):
                b[draw, :] = NAN
                continue
            for k in range(last):
                b[draw, k] = L[k, last] + L[last, last] * noise[draw, k]
            solve_transposed(&L[0, 0], last, step, &b[draw, 0])
    return np.asarray(b)


cdef void rotate_rows(
    const Eigen* eigen, int n, double[:, ::1] rows, int count, float[:, :, ::1] scratch
) noexcept nogil:
    """x <- V'x for the first rows. A sampler's few rows go through to_basis; for many, BLAS is faster."""
    cdef int j, k, stride = rows.shape[1]
    cdef float one = 1, zero = 0
    if eigen.vectors == NULL:
        return
    for j in range(count):
        for k in range(n):
            scratch[0, j, k] = <float> rows[j, k]
    sgemm("T", "N", &n, &count, &n, &one, <float*> eigen.vectors, &stride, &scratch[0, 0, 0], &stride, &zero,
          &scratch[1, 0, 0], &stride)
    for j in range(count):
        for k in range(n):
            rows[j, k] = scratch[1, j, k]
