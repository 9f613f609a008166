from lacsh._kernels.adaptive cimport Adaptive
from lacsh._kernels.measurement cimport Measurement
from lacsh._kernels.treatment cimport Propensity, Regressors
from lacsh._kernels.variates cimport bitgen_t
from lacsh._kernels.vector cimport index


cdef class Chain:
    cdef bitgen_t* rng
    cdef readonly object bit_generator
    cdef Regressors regressors
    cdef Measurement metrics
    cdef readonly Propensity propensity
    cdef readonly Adaptive walk
    cdef index N, P, K, stride
    cdef bint spatial
    cdef double a_variance, beta_variance
    cdef double log_sigma2_mean, log_sigma2_variance, log_phi_mean, log_phi_variance
    cdef double[::1] H, a, w, beta
    cdef double tau2, sigma2, log_phi
    cdef public index sweeps, anchor
    cdef public double reflect_to
    cdef public bint draws_propensity

    cdef int transition(self) except -1 nogil
    cdef double log_prior(self, double log_sigma2, double log_phi) noexcept nogil
    cdef void move_scale(self) noexcept nogil
    cdef void record(self, double* row) noexcept nogil
    cdef int fail(self) except -1 nogil
