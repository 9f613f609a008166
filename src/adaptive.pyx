"""Adaptive Metropolis (Roberts and Rosenthal 2009): the bookkeeping behind the samplers' random walks.

From x it proposes N(x, small_step^2 I / d) until `delay` states have been seen. After that it proposes
N(x, stretch^2 C / d) nine times in ten, where C is the running covariance. C's Cholesky factor is kept by
rank-1 updates, in O(d^2) a state.
"""

cimport cython
from libc.math cimport sqrt

from lacsh._kernels.linalg cimport zeros
from lacsh._kernels.variates cimport accepts, normal, stream, uniform

import numpy as np


@cython.final
cdef class Adaptive:
    def __init__(self, index size, double delay=200, double small_step=0.1, double stretch=2.38):
        self.size, self.delay, self.learning = size, delay, True
        self.small_step, self.stretch = small_step / sqrt(size), stretch / sqrt(size)
        self.mean, self.work = zeros(size), zeros(size)
        self.factor = zeros((size, size))  # U'U is the sum of squared deviations

    cdef void observe(self, const double* x) noexcept nogil:
        """Welford's update, which adds v v' to U'U, applied to U by Givens rotations."""
        if not self.learning:
            return
        cdef index j, k
        cdef double share = 1 / (self.count + 1), weight = sqrt(self.count * share), length, cosine, sine
        cdef double* v = &self.work[0]
        cdef double* row
        self.count += 1
        for j in range(self.size):
            v[j] = (x[j] - self.mean[j]) * weight
            self.mean[j] += (x[j] - self.mean[j]) * share
        for j in range(self.size):
            row = &self.factor[j, 0]
            length = sqrt(row[j] * row[j] + v[j] * v[j])
            if length > 0:
                cosine, sine = row[j] / length, v[j] / length
                for k in range(j, self.size):
                    row[k], v[k] = cosine * row[k] + sine * v[k], cosine * v[k] - sine * row[k]

    cdef void propose(self, bitgen_t* rng, const double* x, double* out) noexcept nogil:
        cdef index j, k
        cdef double z
        if self.count < self.delay or uniform(rng) <= 0.1:
            for j in range(self.size):
                out[j] = x[j] + self.small_step * normal(rng)
            return
        cdef double scale = self.stretch / sqrt(self.count - 1)
        for j in range(self.size):
            out[j] = x[j]
        for j in range(self.size):
            z = scale * normal(rng)
            for k in range(j, self.size):
                out[k] += z * self.factor[j, k]

    cdef bint decide(self, bitgen_t* rng, double log_ratio) noexcept nogil:
        """Accept or reject a proposal, and count it."""
        cdef bint accepted = accepts(rng, log_ratio)
        self.proposed += 1
        self.accepted += accepted
        return accepted

    def forget(self):
        """Reset: let the states seen so far weigh as `delay` of them, and count acceptances afresh."""
        if self.count > self.delay:
            np.asarray(self.factor)[:] *= sqrt((self.delay - 1) / (self.count - 1))
            self.count = self.delay
        self.proposed = self.accepted = 0

    @property
    def state(self):
        counts = [self.learning, self.count, self.proposed, self.accepted]
        return np.concatenate([counts, self.mean, np.ravel(self.factor)])

    @state.setter
    def state(self, values):
        self.learning, self.count, self.proposed, self.accepted = values[:4]
        np.asarray(self.mean)[:] = values[4:4 + self.size]
        np.asarray(self.factor).flat = values[4 + self.size:]

    # Twins for the tests and benchmarks.

    def moments(self):
        U = np.asarray(self.factor)
        return np.array(self.mean), U.T @ U / (self.count - 1)

    def follow(self, bit_generator, const double[:, ::1] states):
        """Observe each state and propose from it. Returns the proposals."""
        cdef index t
        cdef bitgen_t* rng = stream(bit_generator)
        cdef double[:, ::1] proposals = np.empty_like(states)
        for t in range(states.shape[0]):
            self.observe(&states[t, 0])
            self.propose(rng, &states[t, 0], &proposals[t, 0])
        return np.asarray(proposals)

    def judge(self, bit_generator, double log_ratio):
        return self.decide(stream(bit_generator), log_ratio)
