"""What every sampler shares: the regression on X with its field, the cut, and the loop that fills rows."""

from libc.math cimport exp
from libc.string cimport memcpy

from lacsh._kernels.linalg cimport lanes, zeros
from lacsh._kernels.variates cimport stream

import numpy as np

EXPLORING_WALK_SHARE = 0.5  # in warm-up, because fitted proposals cannot reach what the chains have not seen
WALK_SHARE = 0.04  # afterwards: enough to leave a spot that the mixture hardly covers


cdef class Chain:
    """A chain of a lacsh.model.problem.Problem.

    One iteration draws the propensity score afresh, then calls `transition` for the rest.
    """

    def __init__(self, bit_generator, problem):
        priors, layout = problem.priors, problem.layout
        self.bit_generator, self.rng = bit_generator, stream(bit_generator)
        self.regressors = Regressors(problem.design)
        self.draws_propensity = problem.model.has_propensity
        self.propensity = Propensity(self.regressors, priors) if self.draws_propensity else None
        self.N, self.K, self.stride = self.regressors.size, self.regressors.columns, self.regressors.stride
        self.spatial, self.sweeps, self.walk_share = problem.field.spatial, 1, WALK_SHARE
        self.beta, self.beta_variance = zeros(lanes(self.K)), priors.beta_variance
        self.log_sigma2_mean = priors.log_sigma2_H_mean
        self.log_sigma2_variance = priors.log_sigma2_H_variance
        self.log_phi_mean, self.log_phi_variance = priors.log_phi_mean, priors.log_phi_variance
        self.at_beta, self.at_sigma2 = layout.start("beta"), layout.start("sigma2_H")
        self.at_phi = layout.start("phi")
        self.at_gamma, self.at_sigma2_T = layout.start("gamma"), layout.start("sigma2_T")

    def advance(self, double[:, ::1] rows, index thin=1):
        """Fill each row, as the problem's layout describes it, after `thin` more iterations."""
        cdef index t, _
        with nogil:
            for t in range(rows.shape[0]):
                for _ in range(thin):
                    if self.draws_propensity:
                        self.propensity.draw(self.rng)
                    self.transition()
                self.record(&rows[t, 0])

    cdef int transition(self) except -1 nogil:
        """`sweeps` sweeps for the present X."""
        raise NotImplementedError

    cdef int record(self, double* row) except -1 nogil:
        memcpy(row + self.at_beta, &self.beta[0], self.K * sizeof(double))
        row[self.at_sigma2] = self.sigma2
        if self.spatial:
            row[self.at_phi] = exp(self.log_phi)
        if self.propensity is not None:
            memcpy(row + self.at_gamma, &self.propensity.gamma[0], self.propensity.size * sizeof(double))
            row[self.at_sigma2_T] = self.propensity.sigma2
        return 0

    cdef int fail(self) except -1 nogil:
        raise FloatingPointError("a matrix in the sampler is not positive definite")

    cdef double log_prior(self, double log_sigma2, double log_phi) noexcept nogil:
        cdef double s = log_sigma2 - self.log_sigma2_mean, p = log_phi - self.log_phi_mean
        return -(s * s / self.log_sigma2_variance + p * p / self.log_phi_variance) / 2

    def arrays(self):
        """Views of the parts of the state that are arrays."""
        return {"beta": np.asarray(self.beta)[:self.K]}

    def state(self):
        """All that the next draw depends on, but for the random streams and the settings."""
        state = {name: view.copy() for name, view in self.arrays().items()}
        state.update(sigma2_H=self.sigma2, log_phi=self.log_phi, walk=self.walk.state)
        if self.propensity is not None:
            state["propensity"] = self.propensity.state
        return state

    def restore(self, state):
        """Take on a state. Its walk and propensity may be left out."""
        for name, view in self.arrays().items():
            view[...] = state[name]
        self.sigma2, self.log_phi = state["sigma2_H"], state["log_phi"]
        if "walk" in state:
            self.walk.state = state["walk"]
        if "propensity" in state:
            self.propensity.state = state["propensity"]

    def bit_generators(self):
        return {"stream": self.bit_generator}

    def streams(self):
        """Where each random stream has got to."""
        return {name: np.array(bits.state["state"]["state"]) for name, bits in self.bit_generators().items()}

    def restore_streams(self, streams):
        for name, bits in self.bit_generators().items():
            bits.state = bits.state | {"state": {"state": streams[name]}}
