"""The collapsed sampler: H, beta and most of Sigma_Y are integrated out, and drawn only when needed.

With tau2 = 1 / (a' Lambda a) and w = tau2 Lambda a, the composite Y w is H plus noise of variance tau2, and
is all that the metrics say about H. With S = Psi + Y'Y and n = nu + N, the posterior is

    N(a; 0, v_a I) (a' S^-1 a)^(-(n - 1) / 2)  times the terms in marginal.pyx,  on the surface a'w = 1.

A sweep moves the variances with w integrated out, alternates w and a (loadings.pyx), and draws any missing
cells. After the last sweep come beta, H, Sigma_Y and the scale.
"""

cimport cython
from libc.math cimport exp, fabs, log, sqrt
from libc.string cimport memcpy

from lacsh._kernels.adaptive cimport Adaptive
from lacsh._kernels.joint cimport Joint
from lacsh._kernels.lattice cimport Lattice
from lacsh._kernels.linalg cimport axpy, dot, outer_square, solve_transposed, zeros
from lacsh._kernels.loadings cimport Loadings
from lacsh._kernels.marginal cimport Marginal
from lacsh._kernels.mixture cimport Mixture
from lacsh._kernels.variates cimport accepts, normal, normals, uniform
from lacsh._kernels.vector cimport gemv, index, scale_rows
from lacsh._kernels.weights cimport Point

import numpy as np


@cython.final
cdef class Collapsed(Joint):
    cdef Lattice lattice
    cdef Marginal marginal
    cdef Loadings loadings
    cdef double ratio  # sigma2_H / tau2, which the scale move leaves exactly as it is
    cdef public index alternations
    cdef readonly double jumps
    cdef Mixture mixture
    cdef const double[:, ::1] mode_axes
    cdef const double[:, :, ::1] shears, swaps
    cdef double[::1] moved, residual, unit_work

    def __init__(self, bit_generator, problem, Lattice lattice):
        Joint.__init__(self, bit_generator, problem)
        self.lattice, self.alternations = lattice, 2
        self.marginal = Marginal(lattice, self.regressors, self.metrics, self.beta_variance)
        self.walk = Adaptive(3 if self.spatial else 2, delay=15, small_step=0.6)
        self.loadings, self.moved = Loadings(self.P, self.metrics.df, self.a_variance), zeros(self.P)
        self.residual, self.unit_work = zeros((2, self.stride))

    cdef int transition(self) except -1 nogil:
        cdef index sweep
        cdef bint jumping = self.mixture is not None and self.swaps.shape[0] > 0
        cdef bint gaps = self.metrics.gaps, stale
        self.marginal.follow_rows()
        for sweep in range(self.sweeps):
            if (sweep == 0 or gaps) and not self.marginal.factor(self.marginal.current, self.tau2):
                self.fail()
            if jumping:
                self.jump()
            stale = sweep == 0 or gaps or jumping
            if stale:
                self.loadings.draw_precision(self.rng, &self.a[0])
            if self.update_variances() or stale:
                self.loadings.couple(self.marginal.corner(self.marginal.current), self.marginal.step)
            self.loadings.alternate(self.rng, self.alternations, sqrt(self.tau2), &self.a[0])
            if sweep == self.sweeps - 1 or gaps:
                self.draw_weights_and_beta()
            if gaps:
                self.draw_gaps()
        self.draw_health()
        self.draw_covariance()
        self.sigma2 = self.ratio * self.tau2
        self.move_scale()
        return 0

    cdef void to_coordinates(self, double spread, double tau2, double ratio, double log_phi,
                             double* x) noexcept nogil:
        """Coordinates that ignore the scale and straighten the plateau in phi. The Jacobian is one."""
        x[0], x[1], x[2] = log(tau2 * spread), log(ratio * self.lattice.semivariance(log_phi)), log_phi

    cdef int update_variances(self) except -1 nogil:
        """Metropolis for (tau2, sigma2_H, phi): mostly from the mixture, sometimes by a random walk.

        Where the variances are tied to the loadings, a proposal from the mixture shears a along with them.
        Returns whether it moved.
        """
        cdef double x[3]
        cdef double y[3]
        cdef double* a = &self.a[0]
        cdef double* moved = &self.moved[0]
        cdef double spread = self.loadings.spread(a), log_ratio = 0, along
        cdef index j, mode
        self.to_coordinates(spread, self.tau2, self.ratio, self.log_phi, x)
        self.walk.observe(x)
        y[2] = x[2]
        memcpy(moved, a, self.P * sizeof(double))
        if self.mixture is None or uniform(self.rng) <= self.walk_share:
            self.walk.propose(self.rng, x, y)
        else:
            mode = self.mode_of(a)
            self.mixture.draw(self.rng, mode, y)
            along = dot(self.P, &self.mode_axes[mode, 0], a)  # which the shear leaves as it is
            for j in range(self.walk.size):
                axpy(self.P, along * (y[j] - x[j]), &self.shears[mode, j, 0], moved)
            if self.mode_of(moved) != mode:
                return False
            log_ratio = log(self.mixture.density(mode, x) / self.mixture.density(mode, y))
        cdef double moved_spread = self.loadings.spread(moved)
        log_ratio -= self.loadings.weight * (moved_spread - spread) / 2
        log_ratio -= (dot(self.P, moved, moved) - dot(self.P, a, a)) / (2 * self.a_variance)
        if self.walk.decide(self.rng, log_ratio + self.try_point(moved, moved_spread, y)):
            self.accept(moved)
            return True
        return False

    cdef int jump(self) except -1 nogil:
        """Between competing factors: reflect a so that two modes swap, keep |a|, and propose new variances.

        The map is its own inverse. Its Jacobian is c^P, where c is the factor that restores the length.
        """
        cdef double x[3]
        cdef double y[3]
        cdef index j, pair = <index> ((1 - uniform(self.rng)) * self.swaps.shape[0])
        cdef double* a = &self.a[0]
        cdef double* moved = &self.moved[0]
        for j in range(self.P):
            moved[j] = dot(self.P, &self.swaps[pair, j, 0], a)
        cdef double c = sqrt(dot(self.P, a, a) / dot(self.P, moved, moved))
        for j in range(self.P):
            moved[j] *= c
        cdef double spread = self.loadings.spread(a), moved_spread = self.loadings.spread(moved)
        self.to_coordinates(spread, self.tau2, self.ratio, self.log_phi, x)
        y[2] = x[2]
        cdef index old = self.mode_of(a), new = self.mode_of(moved)
        self.mixture.draw(self.rng, new, y)
        cdef double log_ratio = self.P * log(c) - (self.metrics.df - 1) / 2 * log(moved_spread / spread)
        log_ratio += log(self.mixture.density(old, x) / self.mixture.density(new, y))
        if accepts(self.rng, log_ratio + self.try_point(moved, moved_spread, y)):
            self.accept(moved)
            self.jumps += 1
        return 0

    cdef double try_point(self, const double* a, double spread, const double* x) except? -1 nogil:
        """Make the proposed point. Returns the log ratio of its marginal density to the current point's."""
        cdef Point* point = self.marginal.proposed
        self.marginal.place(point, exp(x[1]) / self.lattice.semivariance(x[2]), x[2])
        self.marginal.factor(point, exp(x[0]) / spread)
        return self.log_density(point, a) - self.log_density(self.marginal.current, &self.a[0])

    cdef double log_density(self, const Point* point, const double* a) noexcept nogil:
        cdef double log_sigma2 = log(point.ratio * point.noise)
        return self.marginal.log_density(point, a) + self.log_prior(log_sigma2, point.log_phi)

    cdef void accept(self, const double* a) noexcept nogil:
        cdef Point* point = self.marginal.proposed
        self.marginal.accept()
        self.tau2, self.ratio, self.log_phi = point.noise, point.ratio, point.log_phi
        memcpy(&self.a[0], a, self.P * sizeof(double))

    cdef index mode_of(self, const double* a) noexcept nogil:
        cdef index mode, nearest = 0
        cdef double along, most = 0
        for mode in range(self.mixture.modes):
            along = fabs(dot(self.P, &self.mode_axes[mode, 0], a))
            nearest, most = (mode, along) if along > most else (nearest, most)
        return nearest

    cdef void draw_weights_and_beta(self) noexcept nogil:
        """beta given Y w is L_11^-T (L_21' w + tau z)."""
        cdef index k, step = self.marginal.step
        cdef const double* L = self.marginal.current.factor
        cdef double tau = sqrt(self.tau2)
        self.loadings.weights(self.marginal.corner(self.marginal.current), step, tau, &self.w[0])
        for k in range(self.K):
            self.beta[k] = dot(self.P, L + self.K + k * step, &self.w[0]) + tau * normal(self.rng)
        solve_transposed(L, self.K, step, &self.beta[0])

    cdef void draw_health(self) noexcept nogil:
        """Given Y w and beta, H - X beta has independent coordinates in Omega's eigenbasis."""
        cdef double* r = &self.residual[0]
        cdef const Point* point = self.marginal.current
        self.marginal.residual(&self.w[0], &self.beta[0], r)
        normals(self.rng, &self.unit_work[0], self.N)
        self.lattice.draw_field(point.eigen, point.node, self.log_phi, self.ratio, self.tau2, point.weights,
                                &self.unit_work[0], r, &self.marginal.scratch[0])
        gemv(&self.regressors.X[0, 0], self.stride, self.K, self.stride, &self.beta[0], &self.H[0])
        axpy(self.N, 1, r, &self.H[0])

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
                scale_rows(point.weights, v, 1, self.stride, Wv)
                own, pull = dot(self.stride, Wv, v), dot(self.stride, Wv, r)
            change = self.metrics.draw_gap(
                self.rng, gap, &self.a[0], u, &self.w[0], pull / self.tau2, (own - 1) / self.tau2
            )
            if point.eigen.vectors != NULL:
                axpy(self.stride, change, v, r)
        self.marginal.weigh_metrics(self.marginal.current)
        return self.invert_scatter()

    cdef int invert_scatter(self) except -1 nogil:
        if not self.metrics.factor_scatter(&self.metrics.Y[0, 0]):
            self.fail()
        self.loadings.set_scatter(&self.metrics.scatter[0, 0])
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
            spread = self.loadings.spread(&a[t, 0])
            self.to_coordinates(spread, tau2[t], sigma2[t] / tau2[t], log_phi[t], &x[t, 0])
        return np.asarray(x)[:, :self.walk.size]

    def height(self):
        """The log posterior density of the proposals' coordinates, log |a| and a's whitened direction."""
        cdef double* a = &self.a[0]
        self.marginal.factor(self.marginal.current, self.tau2)
        spread = (self.metrics.df - 1 - self.P) * log(self.loadings.spread(a))
        return self.log_density(self.marginal.current, a) - (dot(self.P, a, a) / self.a_variance + spread) / 2

    def state(self):
        return Joint.state(self) | {"ratio": self.ratio}

    def restore(self, state, Lattice lattice=None):
        """Also to be called when the lattice's nodes change. A new Y needs a lattice made for it."""
        Joint.restore(self, state)
        self.ratio = state.get("ratio", self.sigma2 / self.tau2)
        if lattice is not None:
            self.lattice = lattice
        self.marginal.lattice = self.lattice
        self.marginal.forget()
        self.marginal.place(self.marginal.current, self.ratio, self.log_phi)
        self.invert_scatter()
