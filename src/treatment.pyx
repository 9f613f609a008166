"""The treatment model T ~ N(Z gamma, sigma2_T), and the matrix X that its propensity score enters."""

cimport cython
from libc.math cimport sqrt

from lacsh._kernels.linalg cimport dot, lanes, pad, padded, square, zeros
from lacsh._kernels.variates cimport gamma as gamma_variate
from lacsh._kernels.variates cimport PI, normals, stream
from lacsh._kernels.vector cimport gemv, exp_negative

import numpy as np


@cython.final
cdef class Regressors:
    """X for a lacsh.model.design.Design: its fixed columns, then its propensity terms."""

    def __init__(self, design):
        self.fixed, self.size = design.fixed.shape
        self.stride = padded(self.size)
        self.dose_powers = np.array([term.dose_power for term in design.propensity_terms], np.intc)
        self.score_powers = np.array([term.score_power for term in design.propensity_terms], np.intc)
        self.columns = self.fixed + len(design.propensity_terms)
        self.X = pad(np.vstack([design.fixed, np.zeros((self.columns - self.fixed, self.size))]))
        self.T, self.Z, self.work = pad(design.treatment.T), pad(design.treatment.Z), zeros(self.stride)

    cdef void build(self, const double* gamma, double sigma2) noexcept nogil:
        """R_i is the normal density of T_i at mean Z_i gamma and variance sigma2."""
        cdef index i, k, _, n = self.size
        cdef double peak = 1 / sqrt(2 * PI * sigma2), half_precision = 0.5 / sigma2
        cdef double* r = &self.work[0]
        cdef const double* T = &self.T[0]
        cdef double* column
        gemv(&self.Z[0, 0], n, self.Z.shape[0], self.stride, gamma, r)
        for i in range(n):
            r[i] = T[i] - r[i]
        self.residual_squares = dot(n, r, r)
        for i in range(n):
            r[i] *= r[i] * half_precision
        exp_negative(r, self.stride)
        self.peak = peak
        for k in range(self.columns - self.fixed):
            column = &self.X[self.fixed + k, 0]
            for i in range(n):
                column[i] = peak * r[i]
            for _ in range(1, self.score_powers[k]):
                for i in range(n):
                    column[i] *= peak * r[i]
            for _ in range(self.dose_powers[k]):
                for i in range(n):
                    column[i] *= T[i]

    def matrix(self, const double[::1] gamma=None, double sigma2=1):
        """X as an array of units by columns. gamma and sigma2 are needed if R is in it."""
        if self.columns > self.fixed:
            self.build(&gamma[0], sigma2)
        return np.asarray(self.X)[:, :self.size].T.copy()


@cython.final
cdef class Propensity:
    """Draws of (sigma2_T, gamma) given T and Z alone: the metrics never inform them."""

    def __init__(self, Regressors regressors, priors):
        self.regressors = regressors
        self.size = regressors.Z.shape[0]
        self.shape = priors.sigma2_T_shape + regressors.size / 2.0
        self.scale, self.prior_precision = priors.sigma2_T_scale, 1 / priors.gamma_variance
        Z = np.asarray(regressors.Z)
        values, vectors = np.linalg.eigh(Z @ Z.T)  # gamma's precision is diagonal along these axes
        self.axes = square(self.size)
        np.asarray(self.axes)[:, :self.size] = vectors.T
        self.spread, self.target = np.maximum(values, 0), vectors.T @ (Z @ np.asarray(regressors.T))
        self.gamma, self.work = zeros(lanes(self.size)), zeros(self.size)
        self.state = np.append(np.linalg.lstsq(Z.T, regressors.T)[0], 1)

    cdef void draw(self, bitgen_t* rng) noexcept nogil:
        """sigma2_T ~ inverse-gamma, then gamma with precision Z'Z / sigma2_T + I / v; then X anew."""
        cdef index k
        cdef double variance
        self.sigma2 = (self.scale + self.regressors.residual_squares / 2) / gamma_variate(rng, self.shape)
        normals(rng, &self.work[0], self.size)
        for k in range(self.size):
            variance = self.sigma2 / (self.spread[k] + self.prior_precision * self.sigma2)
            self.work[k] = variance * self.target[k] / self.sigma2 + sqrt(variance) * self.work[k]
        gemv(&self.axes[0, 0], self.size, self.size, lanes(self.size), &self.work[0], &self.gamma[0])
        self.regressors.build(&self.gamma[0], self.sigma2)

    @property
    def state(self):
        """gamma, then sigma2_T."""
        return np.append(self.gamma[:self.size], self.sigma2)

    @state.setter
    def state(self, values):
        np.asarray(self.gamma)[:self.size], self.sigma2 = values[:self.size], values[self.size]
        self.regressors.build(&self.gamma[0], self.sigma2)

    def update(self, bit_generator):
        """`draw`, for the tests."""
        self.draw(stream(bit_generator))
