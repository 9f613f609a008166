"""Figures for a journal or a slide, of what the page shows by other means. They are drawn on request."""

from lacsh import plots
from lacsh.plots.atlas import can_place
from lacsh.report.page import Page


def draw_plates(page: Page) -> None:
    fit, mapped = page.fit, can_place(page.fit.data)
    wanted = {
        plots.ranking: True,
        plots.loadings: True,
        plots.weights: True,
        plots.index_map: mapped,
        plots.uncertainty_map: mapped,
        plots.residual_map: mapped and bool(fit.model.terms),
        plots.movers: fit._has_changes,
        plots.paths: fit._has_changes,
        plots.change_map: mapped and fit._has_changes,
    }
    for plot in filter(wanted.get, wanted):
        page.draw(plot.__name__, plot(fit))
