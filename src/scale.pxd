from lacsh._kernels.variates cimport bitgen_t


cdef struct ScaleDensity:
    # Of t = log c: exp(power t - shrinking / c^2 - growing c^2), times the prior N(mean, variance) of a log
    # variance that moves from `at` by 2 t.
    double power, shrinking, growing
    double at, mean, variance


cdef double draw_log_scale(bitgen_t* rng, ScaleDensity density) noexcept nogil
