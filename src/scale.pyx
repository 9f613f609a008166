"""The move along the scale of H, which the likelihood cannot see and other steps cross only slowly."""

from libc.math cimport exp, fabs, isfinite, log, sqrt

from lacsh._kernels.variates cimport uniform


cdef inline double log_prior(const ScaleDensity* density, double t) noexcept nogil:
    cdef double gap = density.at + 2 * t - density.mean
    return -gap * gap / (2 * density.variance)


cdef double draw_log_scale(bitgen_t* rng, ScaleDensity density) noexcept nogil:
    """By slice sampling from zero. A second step makes the draw all but independent of the last."""
    cdef int _
    cdef double t = 0, low, high, level, trial, c2
    cdef double height = log_prior(&density, 0) - density.shrinking - density.growing
    cdef double width = 16 / sqrt(1 + 2 * fabs(density.power))  # t has an sd of 1 / sqrt(2 |power|)
    if not isfinite(height):
        return 0
    for _ in range(2):
        level = height + log(uniform(rng))
        low = t - width * uniform(rng)
        high = low + width
        while True:
            trial = low + (high - low) * uniform(rng)
            c2 = exp(2 * trial)
            height = density.power * trial - density.shrinking / c2 - density.growing * c2
            height += log_prior(&density, trial)
            if height >= level or high - low < 1e-12:
                break
            low, high = (trial, high) if trial < t else (low, trial)
        t = trial
    return t
