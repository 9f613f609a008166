from lacsh._kernels.adaptive cimport Adaptive
from lacsh._kernels.treatment cimport Propensity, Regressors
from lacsh._kernels.variates cimport bitgen_t
from lacsh._kernels.vector cimport index


cdef class Chain:
    cdef bitgen_t* rng
    cdef readonly object bit_generator
    cdef Regressors regressors
    cdef readonly Propensity propensity
    cdef readonly Adaptive walk
    cdef index N, K, stride
    cdef bint spatial
    cdef double beta_variance, log_sigma2_mean, log_sigma2_variance, log_phi_mean, log_phi_variance
    cdef double[::1] beta
    cdef double sigma2, log_phi
    cdef index at_beta, at_sigma2, at_phi, at_gamma, at_sigma2_T  # their columns in a row of draws
    cdef public index sweeps
    cdef public double walk_share  # of the variances' proposals, once there is a mixture
    cdef public bint draws_propensity

    cdef int transition(self) except -1 nogil
    cdef int record(self, double* row) except -1 nogil
    cdef double log_prior(self, double log_sigma2, double log_phi) noexcept nogil
    cdef int fail(self) except -1 nogil
