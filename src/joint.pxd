from lacsh._kernels.chain cimport Chain
from lacsh._kernels.measurement cimport Measurement
from lacsh._kernels.vector cimport index


cdef class Joint(Chain):
    cdef Measurement metrics
    cdef index P
    cdef double a_variance, tau2
    cdef double[::1] H, a, w
    cdef index at_H, at_a, at_w, at_tau2, at_Sigma, at_missing  # their columns in a row of draws
    cdef index[::1] mirrored
    cdef public index anchor
    cdef public double reflect_to

    cdef void move_scale(self) noexcept nogil
