"""Correlation as a function of distance d and range phi.

    exponential  exp(-x),                      x = d / phi
    matern32     (1 + x) exp(-x),              x = sqrt(3) d / phi
    matern52     (1 + x + x^2 / 3) exp(-x),    x = sqrt(5) d / phi
"""

from libc.math cimport exp, expm1, sqrt

from lacsh._kernels.vector cimport exp_negative

import numpy as np


cdef Family family_of(str name) except *:
    return <Family> <int> ("none", "exponential", "matern32", "matern52").index(name)


cdef inline double rate(Family family, double phi) noexcept nogil:
    return sqrt(2 * <int> family - 1) / phi


cdef inline double polynomial(Family family, double x) noexcept nogil:
    """The Matérn factor, less one."""
    return x + x * x / 3 if family == MATERN52 else x


cdef void correlate(Family family, const double* distances, index n, double phi, double* out) noexcept nogil:
    cdef index i
    if family == INDEPENDENT:
        for i in range(n):
            out[i] = distances[i] == 0
        return
    cdef double scale = rate(family, phi)
    for i in range(n):
        out[i] = distances[i] * scale
    exp_negative(out, n)
    if family != EXPONENTIAL:
        for i in range(n):
            out[i] *= 1 + polynomial(family, min(distances[i] * scale, 40))


cdef double semivariance(Family family, double distance, double phi) noexcept nogil:
    """1 - correlation, accurate however long the range."""
    if family == INDEPENDENT:
        return 1
    cdef double x = distance * rate(family, phi)
    if family == EXPONENTIAL:
        return -expm1(-x)
    if x < 1e-4:
        return x * x * (1.0 / 6 if family == MATERN52 else 0.5 - x / 3)
    return -expm1(-x) - polynomial(family, x) * exp(-x)


def correlation(str name, distances, double phi):
    """The correlation at each of an array of distances, in the units of phi."""
    cdef Family family = family_of(name)
    cdef const double[::1] flat = np.ascontiguousarray(distances, float).ravel()
    cdef double[::1] out = np.empty(flat.shape[0])
    if flat.shape[0]:
        with nogil:
            correlate(family, &flat[0], flat.shape[0], phi, &out[0])
    return np.asarray(out).reshape(np.shape(distances))


def _test_semivariance(str name, double distance, double phi):
    return semivariance(family_of(name), distance, phi)
