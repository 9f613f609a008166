"""The collapsed sampler's loadings a and weights w, each normal given the other on the surface a'w = 1.

a's factor (a' S^-1 a)^(-(n - 1) / 2) is a gamma mixture of normals: given a weight l it has the precision
M M' = l S^-1 + I / v_a. And w has the precision L L' / tau2 (marginal.pyx). Whitened, both are standard
normal on the surface a_white' G w_white = 1 / tau, with G = M^-1 L^-T, so that a turn costs O(P^2).
"""

cimport cython
from libc.math cimport sqrt
from libc.string cimport memcpy

from lacsh._kernels.linalg cimport (
    cholesky, divide, dot, inverse_root, lanes, outer_square, solve_transposed, square, transpose, zeros,
)
from lacsh._kernels.variates cimport gamma, normals
from lacsh._kernels.vector cimport gemv

# The two conditionals are tightly coupled, and overshooting their means undoes most of that.
cdef double RELAXATION = -0.5


@cython.final
cdef class Loadings:
    def __init__(self, index size, double df, double variance):
        self.P, self.stride, self.df, self.variance = size, lanes(size), df, variance
        self.S_inverse, self.M, self.M_inverse = square(size), square(size), square(size)
        self.M_inverse_transposed, self.G, self.G_transposed = square(size), square(size), square(size)
        self.a_white, self.w_white, self.normal_to_plane, self.noise = zeros((4, self.stride))

    cdef void set_scatter(self, const double* factor) noexcept nogil:
        """From the Cholesky factor of S."""
        inverse_root(factor, self.P, &self.G[0, 0])
        outer_square(&self.G[0, 0], self.P, self.P, &self.S_inverse[0, 0])

    cdef double spread(self, const double* a) noexcept nogil:
        """a' S^-1 a."""
        gemv(&self.S_inverse[0, 0], self.P, self.P, self.stride, a, &self.noise[0])
        return dot(self.P, a, &self.noise[0])

    cdef void draw_precision(self, bitgen_t* rng, const double* a) noexcept nogil:
        """l ~ gamma((n - 1) / 2, rate a' S^-1 a / 2), and M for it."""
        cdef index j
        cdef double weight = 2 * gamma(rng, (self.df - 1) / 2) / self.spread(a)
        cdef double* M = &self.M[0, 0]
        cdef const double* S_inverse = &self.S_inverse[0, 0]
        self.weight = weight
        for j in range(self.P * self.stride):
            M[j] = weight * S_inverse[j]
        for j in range(self.P):
            self.M[j, j] += 1 / self.variance
        cholesky(M, self.P)
        inverse_root(M, self.P, &self.M_inverse_transposed[0, 0])
        transpose(&self.M_inverse_transposed[0, 0], self.P, &self.M_inverse[0, 0])

    cdef void couple(self, const double* L, index step) noexcept nogil:
        """G, for a new M or L."""
        memcpy(&self.G[0, 0], &self.M_inverse[0, 0], self.P * self.stride * sizeof(double))
        divide(L, self.P, step, &self.G[0, 0])
        transpose(&self.G[0, 0], self.P, &self.G_transposed[0, 0])

    cdef void alternate(self, bitgen_t* rng, index turns, double tau, double* a) noexcept nogil:
        """w given a, then a given w, so many times. With no turns, only w is drawn."""
        cdef index j, turn, P = self.P
        cdef double* a_white = &self.a_white[0]
        cdef double* w_white = &self.w_white[0]
        for j in range(P):
            a_white[j] = dot(P - j, &self.M[j, j], a + j)
        # The first w is drawn afresh, because the variances moved with w integrated out.
        self.relax(rng, w_white, &self.G_transposed[0, 0], a_white, 1 / tau, 0)
        for turn in range(turns):
            if turn:
                self.relax(rng, w_white, &self.G_transposed[0, 0], a_white, 1 / tau, RELAXATION)
            self.relax(rng, a_white, &self.G[0, 0], w_white, 1 / tau, RELAXATION)
        gemv(&self.M_inverse_transposed[0, 0], P, P, self.stride, a_white, a)

    cdef void weights(self, const double* L, index step, double tau, double* w) noexcept nogil:
        """The w of the last turn: tau L^-T w_white."""
        cdef index j
        for j in range(self.P):
            w[j] = tau * self.w_white[j]
        solve_transposed(L, self.P, step, w)

    cdef void relax(
        self, bitgen_t* rng, double* x, const double* G, const double* other, double level, double memory
    ) noexcept nogil:
        """Adler's over-relaxed step for a standard normal x on the plane (G other)'x = level."""
        cdef index j
        cdef double* y = &self.normal_to_plane[0]
        cdef double* z = &self.noise[0]
        cdef double fresh = sqrt(1 - memory * memory), along = 0, length2 = 0
        gemv(G, self.P, self.P, self.stride, other, y)
        normals(rng, z, self.P)
        for j in range(self.P):
            x[j] = memory * x[j] + fresh * z[j]
            along += x[j] * y[j]
            length2 += y[j] * y[j]
        along = (level - along) / length2
        for j in range(self.P):
            x[j] += along * y[j]
