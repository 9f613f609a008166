"""Random draws, as plain functions of one of NumPy's bit generators."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY, NAN, erfc, exp, fabs, log, pow, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from lacsh._kernels.linalg cimport cholesky, clear_upper, divide, lanes, solve, solve_transposed, square

import numpy as np

# Marsaglia and Tsang's ziggurat: strips of equal area under exp(-x^2 / 2), the lowest with the tail.
# NumPy has one too, but it branches on the sign, which makes it three times slower.
cdef enum:
    STRIPS = 256
cdef double TAIL = 3.6541528853610088
cdef double FLAT = 2  # twice the most that the log density may fall across an interval that is drawn flat
cdef double edge[STRIPS + 1]
cdef double height[STRIPS + 1]


cdef void build_strips() noexcept:
    cdef index i
    cdef double area = TAIL * exp(-TAIL * TAIL / 2) + sqrt(PI / 2) * erfc(TAIL / sqrt(2))
    edge[1], height[1] = TAIL, exp(-TAIL * TAIL / 2)
    edge[0], height[0] = area / height[1], 0
    for i in range(2, STRIPS):
        height[i] = height[i - 1] + area / edge[i - 1]
        edge[i] = sqrt(-2 * log(height[i]))
    edge[STRIPS], height[STRIPS] = 0, 1


build_strips()


cdef bitgen_t* stream(object bit_generator) except NULL:
    """The C interface of a bit generator, which the caller must keep alive."""
    return <bitgen_t*> PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")


cdef inline double ziggurat(bitgen_t* rng) noexcept nogil:
    cdef uint64_t bits = rng.next_uint64(rng.state)
    cdef index strip = bits & (STRIPS - 1)
    cdef double x = (<int64_t> bits >> 11) * (1.0 / 4503599627370496.0) * edge[strip]
    return x if fabs(x) < edge[strip + 1] else ziggurat_edge(rng, strip, x)


cdef double ziggurat_edge(bitgen_t* rng, index strip, double x) noexcept nogil:
    if strip == 0:
        return normal_above(rng, TAIL) * (1 if x > 0 else -1)
    if height[strip] + uniform(rng) * (height[strip + 1] - height[strip]) < exp(-x * x / 2):
        return x
    return ziggurat(rng)


cdef double normal(bitgen_t* rng) noexcept nogil:
    return ziggurat(rng)


cdef void normals(bitgen_t* rng, double* out, index n) noexcept nogil:
    cdef index i
    for i in range(n):
        out[i] = ziggurat(rng)


cdef double gamma(bitgen_t* rng, double shape) noexcept nogil:
    """Gamma with scale 1, by Marsaglia and Tsang's squeeze."""
    cdef double larger
    if shape < 1:
        larger = gamma(rng, shape + 1)  # within one expression, C may make two draws in either order
        return larger * pow(uniform(rng), 1 / shape)
    cdef double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d), z, v, u
    while True:
        z = ziggurat(rng)
        v = (1 + c * z) * (1 + c * z) * (1 + c * z)
        u = uniform(rng)
        if v > 0 and (u < 1 - 0.0331 * z * z * z * z or log(u) < z * z / 2 + d * (1 - v + log(v))):
            return d * v


cdef double normal_above(bitgen_t* rng, double bound) noexcept nogil:
    """A standard normal given that it exceeds `bound`. Robert's exponential envelope serves any tail."""
    cdef double x
    while bound < 0:
        x = ziggurat(rng)
        if x > bound:
            return x
    cdef double rate = (bound + sqrt(bound * bound + 4)) / 2
    while rate < 1e150:
        x = bound - log(uniform(rng)) / rate
        if log(uniform(rng)) <= -(x - rate) * (x - rate) / 2:
            return x
    return NAN


cdef double normal_between(bitgen_t* rng, double mean, double sd, double low, double high) noexcept nogil:
    """N(mean, sd^2) given that it is between the bounds, which may be infinite."""
    if low == -INFINITY and high == INFINITY:  # every missing cell
        return mean + sd * ziggurat(rng)
    if mean - low > high - mean:  # mirrored, so that the interval lies mostly above the mean
        return -normal_between(rng, -mean, sd, -high, -low)
    cdef double x, a = (low - mean) / sd, b = (high - mean) / sd, peak = max(a, 0)
    if b * b - peak * peak < FLAT:  # a flat envelope serves
        while True:
            x = a + (b - a) * uniform(rng)
            if accepts(rng, (peak * peak - x * x) / 2):
                break
    else:
        x = normal_above(rng, a)
        while x > b:
            x = normal_above(rng, a)
    return min(max(mean + sd * x, low), high)


cdef double log_normal_cdf(double x) noexcept nogil:
    if x > -35:
        return log(erfc(-x / sqrt(2)) / 2)
    cdef double r = 1 / (x * x)
    return -x * x / 2 + log((1 - r * (1 - 3 * r * (1 - 5 * r))) / (-x * sqrt(2 * PI)))


cdef bint accepts(bitgen_t* rng, double log_ratio) noexcept nogil:
    """Metropolis's rule. NaN is rejected."""
    return log(uniform(rng)) <= log_ratio


cdef bint gaussian(bitgen_t* rng, double* precision, index n, double* x) noexcept nogil:
    """x <- a draw from N(precision^-1 x, precision^-1). `precision` is overwritten by its factor."""
    cdef index i
    cdef bint definite = cholesky(precision, n)
    solve(precision, n, lanes(n), x)
    for i in range(n):
        x[i] += ziggurat(rng)
    solve_transposed(precision, n, lanes(n), x)
    return definite


cdef void inverse_wishart_root(
    bitgen_t* rng, double df, const double* L, index n, double* bartlett, double* F
) noexcept nogil:
    """F F' ~ inverse-Wishart(df, L L'): F = L T^-T, with T Bartlett's factor of a Wishart(df, I)."""
    cdef index j, stride = lanes(n)
    for j in range(n):
        bartlett[j * (stride + 1)] = sqrt(2 * gamma(rng, (df - j) / 2))
        normals(rng, bartlett + j * (stride + 1) + 1, n - j - 1)
    memcpy(F, L, n * stride * sizeof(double))
    clear_upper(F, n)
    divide(bartlett, n, stride, F)


def draw_normal_above(bit_generator, double bound):
    return normal_above(stream(bit_generator), bound)


def _test_normal_between(bit_generator, double mean, double sd, double low, double high):
    return normal_between(stream(bit_generator), mean, sd, low, high)


def draw_inverse_wishart(bit_generator, double df, scale):
    cdef index n = len(scale)
    cdef double[:, ::1] L = square(n), bartlett = square(n), F = square(n)
    np.asarray(L)[:, :n] = scale
    cholesky(&L[0, 0], n)
    inverse_wishart_root(stream(bit_generator), df, &L[0, 0], n, &bartlett[0, 0], &F[0, 0])
    root = np.asarray(F)[:, :n]
    return root.T @ root


def _test_normals(bit_generator, double[::1] out):
    normals(stream(bit_generator), &out[0], out.shape[0])


def _test_gamma(bit_generator, double shape):
    return gamma(stream(bit_generator), shape)


def _test_log_normal_cdf(double x):
    return log_normal_cdf(x)


def _test_gaussian(bit_generator, precision, linear):
    cdef double[:, ::1] work = square(len(linear))
    cdef double[::1] x = np.array(linear)
    np.asarray(work)[:, :len(linear)] = precision
    gaussian(stream(bit_generator), &work[0, 0], x.shape[0], &x[0])
    return np.asarray(x)
