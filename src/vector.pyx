"""Loops that the compiler vectorises, for shapes at which a BLAS call costs more than its arithmetic.

Each is compiled for several instruction sets, and the loader picks the best that the CPU has.
Cython wants a literal as the step of a C loop, so ROTATED, LANES and BLOCK are written 4, 8 and 16 there.
"""

from libc.math cimport log, sqrt
from libc.string cimport memset

import numpy as np


cdef dispatched _inner_products(
    const double* left, index m, const double* right, index n, index length, double* out, index stride,
    bint lower,
) noexcept nogil:
    # Three rows by three, so that nine sums stay in registers. At an edge the last row is done again.
    cdef index i0, i1, i2, j0, j1, j2, k
    cdef double a0, a1, a2, b0, b1, b2, s00, s01, s02, s10, s11, s12, s20, s21, s22
    length &= -BLOCK  # changes nothing, but tells the compiler that there is no remainder
    for i0 in range(0, m, 3):
        i1, i2 = min(i0 + 1, m - 1), min(i0 + 2, m - 1)
        for j0 in range(0, min(n, i0 + 1) if lower else n, 3):
            j1, j2 = min(j0 + 1, n - 1), min(j0 + 2, n - 1)
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0
            for k in range(length):
                a0, a1, a2 = left[i0 * length + k], left[i1 * length + k], left[i2 * length + k]
                b0, b1, b2 = right[j0 * length + k], right[j1 * length + k], right[j2 * length + k]
                s00, s01, s02 = s00 + a0 * b0, s01 + a0 * b1, s02 + a0 * b2
                s10, s11, s12 = s10 + a1 * b0, s11 + a1 * b1, s12 + a1 * b2
                s20, s21, s22 = s20 + a2 * b0, s21 + a2 * b1, s22 + a2 * b2
            out[i0 + j0 * stride], out[i0 + j1 * stride], out[i0 + j2 * stride] = s00, s01, s02
            out[i1 + j0 * stride], out[i1 + j1 * stride], out[i1 + j2 * stride] = s10, s11, s12
            out[i2 + j0 * stride], out[i2 + j1 * stride], out[i2 + j2 * stride] = s20, s21, s22


cdef void inner_products(
    const double* left, index m, const double* right, index n, index length, double* out, index stride,
    bint lower,
) noexcept nogil:
    """out[i + j stride] = left[i] . right[j], for rows of a padded length. With `lower`, at least j <= i."""
    _inner_products(left, m, right, n, length, out, stride, lower)


cdef dispatched _rotate(
    const float* V, index m, const double* rows, index n, index length, unshared_floats totals, double* out
) noexcept nogil:
    # Four of V's rows at a time are added to every total, so that no sum runs across a vector's lanes.
    cdef index first, i, j, k
    cdef float x[ROTATED][4]
    cdef const float* v
    length &= -BLOCK
    memset(totals, 0, ROTATED * length * sizeof(float))
    for first in range(0, m, 4):
        v = V + first * length
        for j in range(ROTATED):
            for i in range(4):
                x[j][i] = <float> rows[min(j, n - 1) * length + first + i]
        for k in range(length):
            for j in range(ROTATED):
                for i in range(4):
                    totals[j * length + k] += x[j][i] * v[i * length + k]
    for k in range(n * length):
        out[k] = totals[k]


cdef void rotate(
    const float* vectors, index m, const double* rows, index n, index length, float* scratch, double* out
) noexcept nogil:
    """out[j] = V' rows[j] in single precision, for m padded rows of V. `scratch` holds ROTATED more."""
    cdef index j
    for j in range(0, n, 4):
        _rotate(vectors, m, rows + j * length, min(n - j, ROTATED), length, scratch, out + j * length)


cdef dispatched_by_lane _gemv(
    const double* A, index rows, index columns, index stride, const double* x, double* out
) noexcept nogil:
    cdef index block, k, lane
    cdef double total[LANES]
    for block in range(0, rows, 8):
        for lane in range(LANES):
            total[lane] = 0
        for k in range(columns):
            for lane in range(LANES):
                total[lane] += x[k] * A[block + lane + k * stride]
        for lane in range(LANES):
            out[block + lane] = total[lane]


cdef void gemv(
    const double* A, index rows, index columns, index stride, const double* x, double* out
) noexcept nogil:
    """out = A x, where column k of A starts at k stride. The padding of `out` is written too."""
    _gemv(A, rows, columns, stride, x, out)


cdef dispatched_by_lane _trsm(
    const double* L, index n, index stride, double* B, index rows, index step
) noexcept nogil:
    cdef index j, k, block, lane
    cdef double total[LANES]
    cdef double pivot, scale
    cdef bint factoring = L == B
    for j in range(n):
        pivot = L[j + j * stride]
        for k in range(j if factoring else 0):
            pivot -= L[j + k * stride] * L[j + k * stride]
        scale = sqrt(pivot) * (1 / pivot) if factoring else 1 / pivot  # the root and the division overlap
        for block in range(j & -LANES if factoring else 0, rows, 8):
            for lane in range(LANES):
                total[lane] = B[block + lane + j * step]
            for k in range(j):
                for lane in range(LANES):
                    total[lane] -= L[j + k * stride] * B[block + lane + k * step]
            for lane in range(LANES):
                B[block + lane + j * step] = total[lane] * scale


cdef void trsm(const double* L, index n, index stride, double* B, index rows, index step) noexcept nogil:
    """B <- B L^-T for a lower triangular L. If B is L, that is its Cholesky factorisation in place.

    The factor's upper triangle then holds rubbish, and its last pivot is NaN unless it is positive definite.
    """
    _trsm(L, n, stride, B, rows, step)


cdef dispatched _scale_rows(
    const double* weights, const double* rows, index n, index length, double* out
) noexcept nogil:
    cdef index j, k
    for j in range(n):
        for k in range(length & -BLOCK):
            out[j * length + k] = weights[k] * rows[j * length + k]


cdef void scale_rows(
    const double* weights, const double* rows, index n, index length, double* out
) noexcept nogil:
    """out[j] = weights * rows[j]."""
    _scale_rows(weights, rows, n, length, out)


cdef dispatched _exp_negative(double* x, index n) noexcept nogil:
    # Taylor's series for expm1(-x / 256), then eight doublings of the argument.
    cdef index i, k, _
    cdef double t, e
    for i in range(n):
        t = (40.0 if x[i] > 40 else x[i]) * (-1.0 / 256)
        e = t * (1.0 / 10)
        for k in range(9, 0, -1):
            e = t * (1.0 / k) * (1 + e)
        for _ in range(8):
            e = e * (2 + e)
        x[i] = 1 + e


cdef void exp_negative(double* x, index n) noexcept nogil:
    """x <- exp(-x) for x >= 0, to an absolute error of about 1e-16."""
    _exp_negative(x, n)


cdef dispatched _shifted_inverse(
    const double* values, double ratio, index length, double* weights, double* log_product
) noexcept nogil:
    cdef index block, k
    cdef double term, part, product = 1
    for block in range(0, length, 16):
        part = 1
        for k in range(BLOCK):
            term = 1 + ratio * values[block + k]
            weights[block + k] = 1 / term
            part *= term
        if product > 1e150 or part > 1e150:  # one logarithm serves until the product would overflow
            log_product[0] += log(product)
            product = 1
        product *= part
    log_product[0] += log(product)


cdef double shifted_inverse(const double* values, double ratio, index length, double* weights) noexcept nogil:
    """weights = 1 / (1 + ratio values). Returns the sum of log(1 + ratio values)."""
    cdef double log_product = 0
    _shifted_inverse(values, ratio, length, weights, &log_product)
    return log_product


cdef dispatched_by_lane _whiten(
    const float** corners, const float* blend, const int* members, index count, const float* X, index first,
    index n, index width, double* out, double* log_product,
) noexcept nogil:
    cdef index i, k, m, block, lane, at
    cdef float row[MOST_MEMBERS]
    cdef float even[LANES]
    cdef float odd[LANES]
    cdef float whitened[CHUNK * LANES]
    cdef const int* near
    cdef const float* x
    cdef float b0 = blend[0], b1 = blend[1], b2 = blend[2], b3 = blend[3]
    cdef const float* A0 = corners[0]
    cdef const float* A1 = corners[1]
    cdef const float* A2 = corners[2]
    cdef const float* A3 = corners[3]
    cdef double diagonal = 1
    for block in range(0, width, 8):
        x, diagonal, log_product[0] = X + block, 1, 0
        for i in range(n):
            at = (first + i) * count
            near = members + at
            for m in range(0, count, 8):
                for lane in range(LANES):
                    k = at + m + lane
                    row[m + lane] = b0 * A0[k] + b1 * A1[k] + b2 * A2[k] + b3 * A3[k]
            diagonal *= row[count - 1]
            if not 1e-200 < diagonal < 1e200:  # one logarithm serves until the product would overflow
                log_product[0] += log(diagonal)
                diagonal = 1
            for lane in range(LANES):
                even[lane] = odd[lane] = 0
            for m in range(0, count, 2):  # two sums, so that neither waits for the other
                for lane in range(LANES):
                    even[lane] += row[m] * x[near[m] + lane]
                for lane in range(LANES):
                    odd[lane] += row[m + 1] * x[near[m + 1] + lane]
            for lane in range(LANES):
                whitened[i * LANES + lane] = even[lane] + odd[lane]
        for lane in range(LANES):
            for i in range(n):
                out[i + (block + lane) * CHUNK] = whitened[i * LANES + lane]
    log_product[0] += log(diagonal)


cdef double whiten(
    const float** corners, const float* blend, const int* members, index count, const float* X, index first,
    index n, index width, double* out,
) noexcept nogil:
    """out = n rows of A X from `first` on, by column with the stride CHUNK. Returns their sum of log A_ii.

    A blends four sparse matrices. `members` has where the rows of X start that each row's `count` entries
    multiply, its own being the last. X's rows have a padded `width`.
    """
    cdef double log_product = 0
    _whiten(corners, blend, members, count, X, first, n, width, out, &log_product)
    return log_product


# Twins for the tests. Rows must be padded.

def _test_products(const double[:, ::1] left, const double[:, ::1] right, const double[::1] weights):
    cdef index m = left.shape[0], n = right.shape[0], length = left.shape[1]
    cdef double[:, ::1] weighted = np.empty_like(right), out = np.empty((n, m))
    scale_rows(&weights[0], &right[0, 0], n, length, &weighted[0, 0])
    inner_products(&left[0, 0], m, &weighted[0, 0], n, length, &out[0, 0], m, False)
    return np.asarray(out).T


def _test_gemv(const double[:, ::1] columns, const double[::1] x):
    cdef double[::1] out = np.empty(columns.shape[1])
    gemv(&columns[0, 0], columns.shape[1], columns.shape[0], columns.shape[1], &x[0], &out[0])
    return np.asarray(out)


def _test_exp_negative(double[::1] x):
    exp_negative(&x[0], x.shape[0])


def _test_shifted_inverse(const double[::1] values, double ratio, double[::1] weights):
    return shifted_inverse(&values[0], ratio, values.shape[0], &weights[0])
