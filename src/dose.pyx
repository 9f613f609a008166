"""Per-draw algebra of the paper's curve, whose x(t) is the mean row of X when every unit has the dose t."""

from lacsh._kernels.linalg cimport dot
from lacsh._kernels.treatment cimport Regressors
from lacsh._kernels.vector cimport index

import numpy as np


def propensity_means(design, const double[:, ::1] gamma, const double[::1] sigma2, doses=None):
    """The means over units of X's propensity terms, as (draw, dose, term). For None, at their own doses."""
    cdef Regressors X = Regressors(design)
    cdef const double[::1] t = np.zeros(1) if doses is None else np.ascontiguousarray(doses, float)
    cdef const double[::1] shares = np.full(X.size, 1.0 / X.size)
    cdef double[:, :, ::1] out = np.empty((gamma.shape[0], t.shape[0], X.columns - X.fixed))
    cdef bint own = doses is None
    cdef index draw, j, k
    with nogil:
        for j in range(t.shape[0]):
            if not own:
                X.T[:X.size] = t[j]
            for draw in range(gamma.shape[0]):
                X.build(&gamma[draw, 0], sigma2[draw])
                for k in range(X.columns - X.fixed):
                    out[draw, j, k] = dot(X.size, &X.X[X.fixed + k, 0], &shares[0])
    return np.asarray(out)
