import subprocess
import sys
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from reported import (
    AWKWARD_DOSE,
    AWKWARD_GROUPS,
    AWKWARD_METRICS,
    AWKWARD_UNITS,
    awkward,
    quick,
    simulate,
    simulated,
    texts,
    world,
)

import lacsh
from lacsh import plots
from lacsh.plots import style

ARGUMENTS = {"metric": [AWKWARD_METRICS[0]], "breakdown": ["$\\bad{$"]}
NAMED = {
    **dict.fromkeys(["balance", "dose_response", "overlap"], AWKWARD_DOSE),
    **dict.fromkeys(["loadings", "weights", "predictive_checks", "breakdown"], AWKWARD_METRICS[0]),
    **dict.fromkeys(["ranking", "ladder"], "$\\bad{$"),
    "metric": AWKWARD_GROUPS[0],
}


def panels(ax):
    return [ax, *ax.child_axes]


def segments(ax):
    found = [c for panel in panels(ax) for c in panel.collections if isinstance(c, LineCollection)]
    return [np.array(collection.get_segments()) for collection in found]


def points(ax):
    return np.vstack([line.get_xydata() for line in ax.lines if line.get_linestyle() == "None"])


@pytest.mark.parametrize("name", plots.__all__)
def test_a_plot_draws_on_the_users_axes_with_names_as_text_and_marks_an_unconverged_run(name):
    figure, before = Figure(), dict(matplotlib.rcParams)
    mine, untouched = figure.subplots(1, 2)
    assert getattr(plots, name)(awkward(), *ARGUMENTS.get(name, []), ax=mine) is mine
    assert mine.has_data() or mine.child_axes
    assert not untouched.has_data()
    assert dict(matplotlib.rcParams) == before
    shown = texts(style.svg(figure))  # read as mathematics, these names would raise
    assert "Not converged" in shown
    assert any(NAMED.get(name, "") in text for text in shown)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_text_when_the_user_saves_outside_our_style(tmp_path):
    ax = plots.ranking(awkward())
    ax.figure.savefig(tmp_path / "ranking.png", dpi=40)
    shown = texts(ax._repr_svg_())
    assert {text.rpartition(" · ")[0] for text in shown} >= {*AWKWARD_UNITS, "a b c"}
    assert set(shown) >= set(AWKWARD_GROUPS)


def test_the_ranking_shows_each_units_interval_on_one_scale():
    ax, table = plots.ranking(world()), world().ranking()
    intervals = np.vstack(segments(ax)[1::2])
    np.testing.assert_allclose(intervals[:, :, 0], table[["score_low", "score_high"]])
    names = [text.get_text() for panel in ax.child_axes for text in panel.texts]
    assert names[:3] == [f"{name} · {place}" for name, place in table[["name", "position"]].to_numpy()[:3]]
    FigureCanvasAgg(ax.figure).draw()
    lengths = [panel.bbox.width / np.ptp(panel.get_xlim()) for panel in ax.child_axes]
    np.testing.assert_allclose(lengths, lengths[0])
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert (legend[0], legend[3], legend[-1]) == ("High income", "Low income", "Scored after the fit")
    assert "Not converged" not in [text.get_text() for text in ax.texts]


@pytest.mark.parametrize(
    "draw",
    [plots.ranking, plots.ladder, lambda fit: plots.ladder(fit, compact=True), plots.covariate_balance],
    ids=["ranking", "ladder", "compact ladder", "covariate balance"],
)
def test_with_185_countries_no_name_is_cut_off_or_covers_another(draw):
    ax = draw(world())
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    boxes = [text.get_window_extent(canvas.get_renderer()) for panel in panels(ax) for text in panel.texts]
    assert len(boxes) >= 17
    assert all(ax.figure.bbox.contains(*box.p0) and ax.figure.bbox.contains(*box.p1) for box in boxes)
    extents = [box.padded(-1).extents.tolist() for box in boxes]
    assert not any(
        a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for a, b in combinations(extents, 2)
    )


def test_many_units_fit_on_a_page_and_any_can_be_picked_out():
    made = simulate(600, 3, 0, model=lacsh.Model((), "none"))
    fit = quick(made.data, made.anchor, model=lacsh.Model((), "none"))
    for ax in (plots.ranking(fit), plots.ladder(fit, made.score)):
        assert ax.figure.get_figheight() < 7
        assert 20 < len(ax.texts) < 60
        assert sum(map(len, segments(ax))) == 600
    assert len(points(plots.ranking(fit, units=[5, 599]))) == 2


def test_the_ladder_joins_each_units_places_and_lists_those_on_one_side():
    fit = world()
    order = fit.ranking().index
    other = pd.Series(np.arange(41.0), [*order[:40], "Atlantis"], name="Upside down")
    ax = plots.ladder(fit, other)
    lines = np.vstack([found for found in segments(ax) if len(found)])
    assert sorted(map(tuple, lines[:, :, 1])) == [(place, 41 - place) for place in range(1, 41)]
    shown = {text.get_text() for text in ax.texts}
    assert shown >= {
        "Upside down",
        "Atlantis",
        "and 105 more",
        "Rank correlation \N{MINUS SIGN}1.00 over 40 units",
    }


def test_a_ladder_is_marked_if_the_other_fit_has_not_converged():
    ax = plots.ladder(world(), quick(world().data, "CAF", model=lacsh.Model((), "none"), draws=5))
    assert "Not converged" in [text.get_text() for text in ax.texts]


@pytest.mark.parametrize("adjust", ["covariates", "gps"])
def test_the_curve_is_in_the_users_doses_with_100_draws_and_thin_support_shaded(adjust):
    ax, table = plots.dose_response(world(), adjust=adjust), world().dose_response(adjust=adjust)
    np.testing.assert_allclose(ax.lines[1].get_xydata(), table[["dose", "effect"]])
    assert segments(ax)[0].shape == (100, len(table), 2)
    assert ax.get_xscale() == "log"
    spans = [(patch.get_x(), patch.get_x() + patch.get_width()) for patch in ax.patches]
    shaded = [any(low <= dose <= high * (1 + 1e-9) for low, high in spans) for dose in table["dose"]]
    assert any(shaded) and shaded == table["thin_support"].tolist()


def test_balance_shows_one_less_p_and_the_papers_two_lines():
    ax, table = plots.balance(world()), world().balance()
    shown = points(ax)
    np.testing.assert_allclose(shown[shown[:, 0].argsort()], np.c_[table["dose"], 1 - table["p_value"]])
    assert [line.get_ydata()[0] for line in ax.lines[:2]] == [0.9, 0.95]


def test_a_metric_is_in_its_own_units_and_direction():
    fit = world()
    shown, values = (
        points(plots.metric(fit, "infant_mortality")),
        fit.data.inputs["metrics"]["infant_mortality"],
    )
    assert sorted(shown[:, 1]) == sorted(values[fit.ranking().index].dropna())
    assert np.corrcoef(shown.T)[0, 1] < -0.8


def test_a_breakdowns_bars_sum_to_the_score_and_carry_their_own_names():
    ax, parts = plots.breakdown(world(), "Qatar"), world().breakdown("Qatar").iloc[0]
    bars = {text.get_text(): bar.get_width() for text, bar in zip(ax.texts, ax.patches, strict=True)}
    assert sum(bars.values()) == pytest.approx(world().ranking().at["QAT", "score"], abs=0.03)
    assert (bars["GNI per head (US$)"], bars["The policy"]) == (parts["gni_per_capita"], parts["policy"])


def test_predictive_checks_put_a_statistic_outside_its_bar_only_if_it_is():
    table, shown = world().predictive_checks(), points(ax := plots.predictive_checks(world()))
    shown = shown[np.lexsort(shown.T)]
    bars = segments(ax)[0][:, :, 0]
    assert ((shown[:, 0] < bars[:, 0]) == (table["observed"] < table["low"])).all()
    assert ((shown[:, 0] > bars[:, 1]) == (table["observed"] > table["high"])).all()


def test_traces_follow_the_draws_in_a_colour_for_each_chain():
    fit = simulated()
    ax = plots.traces(fit, quantities=["a[metric_3]", "phi"])
    heights = segments(ax)[0][:, :, 1].reshape(2, -1)
    for height, draws in zip(heights, (fit.draws["a"][..., 2], np.log(fit.draws["phi"])), strict=True):
        assert np.corrcoef(height, draws.ravel())[0, 1] == pytest.approx(-1)  # the axis runs downwards
    assert len(np.unique(ax.collections[0].get_colors(), axis=0)) == 2


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda fit: plots.metric(fit, "sanitaton"), "Did you mean 'sanitation'"),
        (lambda fit: plots.ranking(fit, by="regoin"), "Did you mean 'region'"),
        (lambda fit: plots.ranking(fit, units=[]), "at least one unit"),
        (lambda fit: plots.traces(fit, quantities="score[NOX]"), "Unknown quantity"),
        (lambda fit: plots.breakdown(fit, "Norwya"), "Norway"),
        (lambda fit: plots.ranking(fit.ranking()), "takes a fit"),
    ],
)
def test_bad_arguments_are_refused_by_name(draw, message):
    with pytest.raises(lacsh.InputError, match=message):
        draw(world())


def test_plots_are_reached_from_the_package_and_do_not_load_pyplot(tmp_path):
    code = (
        "import sys, lacsh, lacsh.report; lacsh.plots.ranking; sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
