from lacsh._kernels.vector cimport index

cdef enum Family:  # in the order of lacsh.model.spec.CORRELATIONS
    INDEPENDENT
    EXPONENTIAL
    MATERN32
    MATERN52

cdef Family family_of(str name) except *
cdef void correlate(Family family, const double* distances, index n, double phi, double* out) noexcept nogil
cdef double semivariance(Family family, double distance, double phi) noexcept nogil
