"""Figures of a fit. Each function draws on the axes `ax`, or on new ones, and returns them."""

from lacsh.plots.checks import predictive_checks, spatial_correlation, traces
from lacsh.plots.ladders import ladder
from lacsh.plots.lines import transforms
from lacsh.plots.maps import change_map, index_map, residual_map, uncertainty_map
from lacsh.plots.metrics import breakdown, loadings, metric, pillars, weights
from lacsh.plots.policy import balance, covariate_balance, dose_response, effect_over_time, overlap
from lacsh.plots.rankings import ranking
from lacsh.plots.scatter import beside
from lacsh.plots.years import movers, paths

__all__ = [
    "balance",
    "beside",
    "breakdown",
    "change_map",
    "covariate_balance",
    "dose_response",
    "effect_over_time",
    "index_map",
    "ladder",
    "loadings",
    "metric",
    "movers",
    "overlap",
    "paths",
    "pillars",
    "predictive_checks",
    "ranking",
    "residual_map",
    "spatial_correlation",
    "traces",
    "transforms",
    "uncertainty_map",
    "weights",
]
