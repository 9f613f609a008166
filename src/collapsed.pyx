"""The default sampler: H, beta and most of Sigma_Y are integrated out, and drawn only when needed.

With tau2 = 1 / (a' Lambda a) and w = tau2 Lambda a, the composite Y w is H plus noise of variance tau2, and
is all that the metrics say about H. With S = Psi + Y'Y and n = nu + N, the posterior is

    N(a; 0, v_a I) (a' S^-1 a)^(-(n - 1) / 2)  times the terms in marginal.pyx,  on the surface a'w = 1.
"""

cimport cython
from libc.math cimport exp, fabs, log, sqrt
from libc.string cimport memcpy

from lacsh._kernels.adaptive cimport Adaptive
from lacsh._kernels.chain cimport Chain
from lacsh._kernels.lattice cimport Lattice, from_basis
from lacsh._kernels.linalg cimport (
    add_scaled, cholesky, divide, dot, inverse_root, lanes, outer_square, solve, solve_transposed, square,
    transpose, zeros,
)
from lacsh._kernels.marginal cimport Marginal, Point
from lacsh._kernels.mixture cimport Mixture
from lacsh._kernels.variates cimport accepts, gamma, normal, normals, uniform
from lacsh._kernels.vector cimport combine, index, weigh

import numpy as np

cdef double WALK_SHARE = 0.1  # of the variance proposals, once there is a mixture


@cython.final
cdef class Collapsed(Chain):
    cdef Lattice lattice
    cdef Marginal marginal
    cdef double ratio  # sigma2_H / tau2, which the scale move leaves exactly as it is
    cdef double l
    cdef public index alternations
    cdef public double relaxation
    cdef readonly double jumps
    cdef Mixture mixture
    cdef const double[:, ::1] mode_axes
    cdef const double[:, :, ::1] shears, swaps
    cdef double[:, ::1] S_inverse, a_factor, a_root, G, G_transposed
    cdef double[::1] a_white, w_white, normal_to_plane, noise, residual, unit_work

    def __init__(self, bit_generator, metrics, design, priors, bint spatial, Lattice lattice):
        Chain.__init__(self, bit_generator, metrics, design, priors, spatial)
        self.lattice, self.alternations, self.relaxation = lattice, 4, -0.5
        self.marginal = Marginal(lattice, self.regressors, self.metrics, self.beta_variance)
        self.walk = Adaptive(3 if spatial else 2, delay=15, small_step=0.6)
        self.S_inverse, self.a_factor, self.a_root = square(self.P), square(self.P), square(self.P)
        self.G, self.G_transposed = square(self.P), square(self.P)
        self.a_white, self.w_white, self.normal_to_plane, self.noise = zeros((4, lanes(self.P)))
        self.residual, self.unit_work = zeros((2, self.stride))

    cdef int transition(self) except -1 nogil:
        cdef index sweep
        cdef bint jumping = self.mixture is not None and self.mixture.modes > 1
        cdef bint gaps = self.metrics.gaps
        self.marginal.rotate_design(self.marginal.current)
        for sweep in range(self.sweeps):
            if (sweep == 0 or gaps) and not self.marginal.factor(self.marginal.current, self.tau2):
                self.fail()
            if jumping:
                self.jump()
            if sweep == 0 or gaps or jumping:
                self.draw_a_precision()
            self.update_variances()
            self.alternate()
            if sweep == self.sweeps - 1 or gaps:
                self.draw_weights_and_beta()
            if gaps:
                self.draw_gaps()
        self.draw_health()
        self.draw_covariance()
        self.sigma2 = self.ratio * self.tau2
        self.move_scale()
        return 0

    cdef double spread(self, const double* a) noexcept nogil:
        """a' S^-1 a."""
        combine(&self.S_inverse[0, 0], self.P, self.P, lanes(self.P), a, &self.noise[0])
        return dot(self.P, a, &self.noise[0])

    cdef void to_coordinates(self, double spread, double tau2, double ratio, double log_phi,
                             double* x) noexcept nogil:
        """Coordinates that ignore the scale and straighten the plateau in phi. The Jacobian is one."""
        x[0], x[1], x[2] = log(tau2 * spread), log(ratio * self.lattice.semivariance(log_phi)), log_phi

    cdef int update_variances(self) except -1 nogil:
        """Metropolis for (tau2, sigma2_H, phi) given l: mostly from the mixture, sometimes by a random walk.

        Where the variances are tied to the loadings, a proposal from the mixture shears a along with them.
        """
        cdef double x[3]
        cdef double y[3]
        cdef double* a = &self.a[0]
        cdef double* moved = &self.a_white[0]
        cdef double spread = self.spread(a), log_ratio = 0, along
        cdef index j, mode
        self.to_coordinates(spread, self.tau2, self.ratio, self.log_phi, x)
        self.walk.observe(x)
        y[2] = x[2]
        memcpy(moved, a, self.P * sizeof(double))
        if self.mixture is None or uniform(self.rng) <= WALK_SHARE:
            self.walk.propose(self.rng, x, y)
        else:
            mode = self.mode_of(a)
            self.mixture.draw(self.rng, mode, y)
            along = dot(self.P, &self.mode_axes[mode, 0], a)  # which the shear leaves as it is
            for j in range(self.walk.size):
                add_scaled(self.P, along * (y[j] - x[j]), &self.shears[mode, j, 0], moved)
            if self.mode_of(moved) != mode:
                return 0
            log_ratio = log(self.mixture.density(mode, x) / self.mixture.density(mode, y))
        cdef double moved_spread = self.spread(moved)
        log_ratio -= self.l * (moved_spread - spread) / 2
        log_ratio -= (dot(self.P, moved, moved) - dot(self.P, a, a)) / (2 * self.a_variance)
        if self.walk.decide(self.rng, log_ratio + self.try_point(moved, moved_spread, y)):
            self.accept(moved)
        return 0

    cdef int jump(self) except -1 nogil:
        """Between competing factors: reflect a so that two modes swap, keep |a|, and propose new variances.

        The map is its own inverse. Its Jacobian is c^P, where c is the factor that restores the length.
        """
        cdef double x[3]
        cdef double y[3]
        cdef index j, pair = <index> ((1 - uniform(self.rng)) * self.swaps.shape[0])
        cdef double* a = &self.a[0]
        cdef double* moved = &self.a_white[0]
        for j in range(self.P):
            moved[j] = dot(self.P, &self.swaps[pair, j, 0], a)
        cdef double c = sqrt(dot(self.P, a, a) / dot(self.P, moved, moved))
        for j in range(self.P):
            moved[j] *= c
        cdef double spread = self.spread(a), moved_spread = self.spread(moved)
        self.to_coordinates(spread, self.tau2, self.ratio, self.log_phi, x)
        y[2] = x[2]
        self.mixture.draw(self.rng, self.mode_of(moved), y)
        cdef double log_ratio = self.P * log(c) - (self.metrics.df - 1) / 2 * log(moved_spread / spread)
        log_ratio += log(self.mixture.density(self.mode_of(a), x) / self.mixture.density(self.mode_of(moved), y))
        if accepts(self.rng, log_ratio + self.try_point(moved, moved_spread, y)):
            self.accept(moved)
            self.jumps += 1
        return 0

    cdef double try_point(self, const double* a, double spread, const double* x) except? -1 nogil:
        """Make the proposed point. Returns the log ratio of its marginal density to the current point's."""
        self.marginal.place(self.marginal.proposed, exp(x[1]) / self.lattice.semivariance(x[2]), x[2])
        self.marginal.factor(self.marginal.proposed, exp(x[0]) / spread)
        return self.log_density(self.marginal.proposed, a) - self.log_density(self.marginal.current, &self.a[0])

    cdef double log_density(self, const Point* point, const double* a) noexcept nogil:
        return self.marginal.log_density(point, a) + self.log_prior(log(point.ratio * point.tau2), point.log_phi)

    cdef void accept(self, const double* a) noexcept nogil:
        cdef Point* point = self.marginal.proposed
        self.marginal.current, self.marginal.proposed = point, self.marginal.current
        self.tau2, self.ratio, self.log_phi = point.tau2, point.ratio, point.log_phi
        memcpy(&self.a[0], a, self.P * sizeof(double))

    cdef index mode_of(self, const double* a) noexcept nogil:
        cdef index mode, nearest = 0
        for mode in range(1, self.mixture.modes):
            if fabs(dot(self.P, &self.mode_axes[mode, 0], a)) > fabs(dot(self.P, &self.mode_axes[nearest, 0], a)):
                nearest = mode
        return nearest

    cdef void draw_a_precision(self) noexcept nogil:
        """Given l ~ gamma((n - 1) / 2, rate a' S^-1 a / 2), a has the precision M M' = l S^-1 + I / v_a."""
        cdef index j, k
        self.l = 2 * gamma(self.rng, (self.metrics.df - 1) / 2) / self.spread(&self.a[0])
        for j in range(self.P):
            for k in range(j, self.P):
                self.a_factor[j, k] = self.l * self.S_inverse[j, k]
            self.a_factor[j, j] += 1 / self.a_variance
        cholesky(&self.a_factor[0, 0], self.P)
        inverse_root(&self.a_factor[0, 0], self.P, &self.G[0, 0])
        transpose(&self.G[0, 0], self.P, &self.a_root[0, 0])  # M^-1

    cdef void alternate(self) noexcept nogil:
        """w given a, then a given w, several times.

        Whitened, both are standard normal on the surface tau a_white' G w_white = 1, with G = M^-1 L_22^-T.
        """
        cdef index j, turn, P = self.P, stride = lanes(P), step = lanes(self.marginal.order)
        cdef double level = 1 / sqrt(self.tau2)
        memcpy(&self.G[0, 0], &self.a_root[0, 0], P * stride * sizeof(double))
        divide(self.marginal.current.factor + self.K * (step + 1), P, step, &self.G[0, 0])
        transpose(&self.G[0, 0], P, &self.G_transposed[0, 0])
        for j in range(P):
            self.a_white[j] = dot(P - j, &self.a_factor[j, j], &self.a[j])
        for turn in range(max(self.alternations, 1)):
            # The first w is drawn afresh, because the variances moved with w integrated out.
            self.relax(&self.w_white[0], &self.G_transposed[0, 0], &self.a_white[0], level,
                       self.relaxation if turn else 0)
            if self.alternations:
                self.relax(&self.a_white[0], &self.G[0, 0], &self.w_white[0], level, self.relaxation)
        memcpy(&self.a[0], &self.a_white[0], P * sizeof(double))
        solve_transposed(&self.a_factor[0, 0], P, stride, &self.a[0])

    cdef void relax(self, double* x, const double* G, const double* other, double level,
                    double memory) noexcept nogil:
        """Adler's over-relaxed step for a standard normal x on the plane (G other)'x = level."""
        cdef index j
        cdef double* y = &self.normal_to_plane[0]
        cdef double* z = &self.noise[0]
        cdef double fresh = sqrt(1 - memory * memory), along = 0, length2 = 0
        combine(G, self.P, self.P, lanes(self.P), other, y)
        normals(self.rng, z, self.P)
        for j in range(self.P):
            x[j] = memory * x[j] + fresh * z[j]
            along += x[j] * y[j]
            length2 += y[j] * y[j]
        along = (level - along) / length2
        for j in range(self.P):
            x[j] += along * y[j]

    cdef void draw_weights_and_beta(self) noexcept nogil:
        """w = tau L_22^-T w_white, and beta given Y w is L_11^-T (L_21' w + tau z)."""
        cdef index k, step = lanes(self.marginal.order)
        cdef const double* L = self.marginal.current.factor
        cdef double tau = sqrt(self.tau2)
        for k in range(self.P):
            self.w[k] = tau * self.w_white[k]
        solve_transposed(L + self.K * (step + 1), self.P, step, &self.w[0])
        for k in range(self.K):
            self.beta[k] = dot(self.P, L + self.K + k * step, &self.w[0]) + tau * normal(self.rng)
        solve_transposed(L, self.K, step, &self.beta[0])

    cdef void draw_health(self) noexcept nogil:
        """Given Y w and beta, H - X beta has independent coordinates in Omega's eigenbasis."""
        cdef index k
        cdef double share
        cdef double* r = &self.residual[0]
        cdef double* z = &self.unit_work[0]
        cdef const double* weights = self.marginal.current.weights
        self.marginal.residual(&self.w[0], &self.beta[0], r)
        normals(self.rng, z, self.N)
        for k in range(self.N):
            share = 1 - weights[k]
            r[k] = share * r[k] + sqrt(self.tau2 * share) * z[k]
        from_basis(self.marginal.current.eigen, self.N, r, &self.marginal.scratch[0])
        combine(&self.regressors.X[0, 0], self.stride, self.K, self.stride, &self.beta[0], &self.H[0])
        add_scaled(self.N, 1, r, &self.H[0])

    cdef void draw_covariance(self) noexcept nogil:
        """Sigma_Y = tau2 a a' + (I - a w') Sigma_0 (I - a w')', with Sigma_0 ~ inverse-Wishart(n, S)."""
        cdef index j, k, P = self.P
        cdef double along, tau = sqrt(self.tau2)
        self.metrics.draw_root(self.rng)
        for j in range(P):
            along = dot(P, &self.w[0], &self.metrics.root[j, 0])
            for k in range(P):
                self.metrics.root[j, k] -= along * self.a[k]
            self.metrics.root[P, j] = tau * self.a[j]
        outer_square(&self.metrics.root[0, 0], P, P + 1, &self.metrics.Sigma[0, 0])

    cdef int draw_gaps(self) except -1 nogil:
        """Each unit's missing cells given a fresh Sigma_Y, with H integrated out.

        The composite u then has the density N(X beta, tau2 W^-1), and stands in for H_i.
        """
        cdef index gap, unit, j
        cdef double u, own, pull, change
        cdef const Point* point = self.marginal.current
        cdef const double* v = NULL
        cdef double* r = &self.residual[0]
        cdef double* Wv = &self.unit_work[0]
        self.draw_covariance()
        self.metrics.invert_covariance()
        self.marginal.residual(&self.w[0], &self.beta[0], r)
        for gap in range(self.metrics.gaps):
            unit, u = self.metrics.gap_unit[gap], 0
            for j in range(self.P):
                u += self.w[j] * self.metrics.Y[j, unit]
            if point.eigen.vectors == NULL:
                own, pull = point.weights[unit], point.weights[unit] * r[unit]
            else:
                v = point.eigen.unit_rows + gap * self.stride
                weigh(point.weights, v, 1, self.stride, Wv)
                own, pull = dot(self.stride, Wv, v), dot(self.stride, Wv, r)
            change = self.metrics.draw_gap(
                self.rng, gap, &self.a[0], u, &self.w[0], pull / self.tau2, (own - 1) / self.tau2
            )
            if point.eigen.vectors != NULL:
                add_scaled(self.stride, change, v, r)
        self.marginal.weigh_metrics(self.marginal.current)
        return self.invert_scatter()

    cdef int invert_scatter(self) except -1 nogil:
        if not self.metrics.factor_scatter(&self.metrics.Y[0, 0]):
            self.fail()
        inverse_root(&self.metrics.scatter[0, 0], self.P, &self.G[0, 0])
        outer_square(&self.G[0, 0], self.P, self.P, &self.S_inverse[0, 0])
        return 0

    def propose_from(self, Mixture mixture, mode_axes, shears, swaps):
        """Use the arrays of a lacsh.sampling.proposals.Proposals."""
        self.mixture, self.mode_axes, self.shears, self.swaps = mixture, mode_axes, shears, swaps

    def coordinates(self, const double[:, ::1] a, const double[:] tau2, const double[:] sigma2,
                    const double[:] log_phi):
        """The proposals' coordinates of some draws."""
        cdef index t
        cdef double[:, ::1] x = np.empty((a.shape[0], 3))
        for t in range(x.shape[0]):
            self.to_coordinates(self.spread(&a[t, 0]), tau2[t], sigma2[t] / tau2[t], log_phi[t], &x[t, 0])
        return np.asarray(x)[:, :self.walk.size]

    def state(self):
        return Chain.state(self) | {"ratio": self.ratio}

    def restore(self, state, Lattice lattice=None):
        """Also to be called when the lattice's nodes change. A new Y needs a lattice made for it."""
        Chain.restore(self, state)
        self.ratio = state.get("ratio", self.sigma2 / self.tau2)
        self.lattice = lattice or self.lattice
        self.marginal.reset(self.lattice)
        self.marginal.place(self.marginal.current, self.ratio, self.log_phi)
        self.invert_scatter()
