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
    AWKWARD_INDEX,
    AWKWARD_METRICS,
    AWKWARD_PILLARS,
    AWKWARD_UNITS,
    awkward,
    in_panels,
    joint_world,
    quick,
    simulate,
    simulated,
    texts,
    world,
)
from stored_runs import pillared_data

import lacsh
from lacsh import plots
from lacsh.plots import style
from lacsh.plots.panels import Panel, grid

ARGUMENTS = {"metric": [AWKWARD_METRICS[0]], "breakdown": ["$\\bad{$"], "beside": [AWKWARD_INDEX]}
NAMED = {
    **dict.fromkeys(["balance", "dose_response", "overlap"], AWKWARD_DOSE),
    **dict.fromkeys(
        ["loadings", "weights", "predictive_checks", "breakdown", "transforms"], AWKWARD_METRICS[0]
    ),
    **dict.fromkeys(["ranking", "ladder"], "$\\bad{$"),
    "metric": AWKWARD_GROUPS[0],
    "beside": AWKWARD_INDEX,
    "pillars": AWKWARD_PILLARS[0],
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
    assert (legend[0], legend[3]) == ("High income (2025)", "Low income (2025)")
    assert "Scored after the fit" not in legend
    assert plots.ranking(joint_world()).get_legend().get_texts()[-1].get_text() == "Scored after the fit"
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
        "Rank correlation \N{MINUS SIGN}1.00 over the 40 on both sides",
    }


def test_the_scatter_has_each_units_two_places_and_names_the_biggest_gaps():
    other = world().data.given_metrics["urban_population"]
    table, ax = world().beside(other).dropna(), plots.beside(world(), other)
    assert sorted(points(ax).tolist()) == sorted(table[["other_position", "position"]].to_numpy().tolist())
    named = {text.get_text().strip() for text in ax.texts}
    assert len(named) == 12 and named >= set(table["name"][table["change"].agg(["idxmin", "idxmax"])])


def test_a_long_legend_stays_inside_the_figure():
    figure = plots.ranking(world(), by="region", units=world().ranking().index[::5]).figure
    box = figure.axes[0].get_legend().get_window_extent(FigureCanvasAgg(figure).get_renderer())
    assert box.x1 <= figure.bbox.x1 and box.y1 <= figure.bbox.y1


def test_a_notebook_shows_a_figure_and_leads_a_table_with_the_name():
    ax, table = plots.weights(world()), world().ranking()
    assert ax.figure._repr_svg_() == ax._repr_svg_() == style.svg(ax.figure)
    assert repr(table).split()[0] == "name" and table.columns[0] == "position"
    assert table._repr_html_().index(">name<") < table._repr_html_().index(">position<")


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


@pytest.mark.parametrize(("make", "smoothed"), [(world, False), (world, True), (joint_world, True)])
def test_a_breakdowns_bars_sum_to_the_score_and_carry_their_own_names(make, smoothed):
    fit = make()
    ax, parts = (
        plots.breakdown(fit, "Qatar", smoothed=smoothed),
        fit.breakdown("Qatar", smoothed=smoothed).iloc[0],
    )
    names = [text.get_text() for text in ax.texts if text.get_text() != "Not converged"]
    bars = {name: bar.get_width() for name, bar in zip(names, ax.patches, strict=True)}
    # The joint model's parts sum to a mean score, and its ranking shows a median.
    assert sum(bars.values()) == pytest.approx(
        parts.sum() if fit.joint else fit.ranking(smoothed=smoothed).at["QAT", "score"]
    )
    assert bars["GNI per head (US$)"] == parts["gni_per_capita"]
    assert bars.get("The policy") == (parts["policy"] if smoothed else None)


def test_predictive_checks_put_a_statistic_outside_its_bar_only_if_it_is():
    table, shown = world().predictive_checks(), points(ax := plots.predictive_checks(world()))
    shown = shown[np.lexsort(shown.T)]
    bars = segments(ax)[0][:, :, 0]
    tie = 1e-9  # a heap can be both the observed extreme and the bar's end, but for rounding
    assert ((shown[:, 0] < bars[:, 0] - tie) == (table["observed"] < table["low"] - tie)).all()
    assert ((shown[:, 0] > bars[:, 1] + tie) == (table["observed"] > table["high"] + tie)).all()


def test_transforms_show_each_value_against_what_it_became_and_a_bar_for_a_heap():
    data = pillared_data()
    metrics = data.inputs["metrics"].assign(income=lambda table: np.exp(-table["income"]))
    fit = quick(data.replace(metrics=metrics, lower_is_better="income", transforms={"leisure": "none"}))
    names = ["income", "safety", "leisure"]
    ax = plots.transforms(fit, metrics=names)
    drawn = dict(zip(names, in_panels(ax), strict=True))
    for name, (line,) in drawn.items():
        assert sorted(map(tuple, line.get_xydata())) == sorted(
            zip(metrics[name], fit.transformed()[name], strict=True)
        )
    assert [line.get_color() for (line,) in drawn.values()] == [style.BLUE, style.BLUE, style.GREY]
    assert np.diff(drawn["income"][0].get_ydata()).max() <= 0
    (bars,) = ax.collections
    assert bars.get_transform() is drawn["safety"][0].get_transform()
    (((x, low), (_, high)),) = bars.get_segments()
    assert x == metrics["safety"].max() and low < fit.transformed()["safety"].max() < high


def test_pillars_show_each_ones_scores_against_the_index_with_its_share():
    fit = quick(pillared_data(), pillar_weights={"Means": 2, "Life": 1, "leisure": 1})
    ax, overall = plots.pillars(fit), fit.ranking()["score"]
    for name, (_, dots) in zip(fit.data.pillars, in_panels(ax), strict=True):
        own = fit.ranking(pillar=name)["score"]
        np.testing.assert_array_equal(dots.get_xydata(), np.c_[overall[own.index], own])
    assert set(texts(style.svg(ax.figure))) >= {"Means: 50%", "Life: 25%", "leisure: 25%"}


@pytest.mark.parametrize("ends", [(-2.5, 1.5), (100.2, 101.3), (-3e5, 9e5), (7.0, 7.0)])
def test_a_panels_ticks_stand_at_the_values_that_they_name_and_apart(ends):
    with style.context():
        ax, places = grid(
            None, [Panel("first", (0, 1), (0, 1))] * 4 + [Panel("last", ends, ends)], "", "A long title"
        )
    canvas = FigureCanvasAgg(ax.figure)
    title = ax.texts[0].get_window_extent(canvas.get_renderer())
    assert title.intervaly.mean() == pytest.approx(ax.bbox.intervaly.mean(), abs=1) and title.x0 >= 0
    frame = (places[-1] - ax.transAxes).transform(np.c_[ends, ends])
    assert ((frame > 0) & (frame < (0.25, 0.5))).all()  # the first column of the second row
    for axis, side in enumerate(("center", "right")):
        ticks = [x for x in ax.texts if x.get_ha() == side and x.get_text()[-1:].isdigit()]
        ticks = [tick for tick in ticks if tick.get_position()[1] < 0.5]
        values = [float(x.get_text().replace("\N{MINUS SIGN}", "-").replace(",", "")) for x in ticks]
        at = (ax.transAxes - places[-1]).transform([tick.get_position() for tick in ticks])
        assert len(values) >= 2 and values == pytest.approx(at[:, axis], abs=1e-6)
        boxes = [tick.get_window_extent(canvas.get_renderer()) for tick in ticks]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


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
        (lambda fit: plots.transforms(fit, metrics="sanitaton"), "Did you mean 'sanitation'"),
        (lambda fit: plots.transforms(fit, metrics=[]), "at least one metric"),
        (lambda fit: plots.transforms(joint_world()), "question for the default model"),
        (lambda fit: plots.pillars(fit), "at least two declared pillars"),
        (lambda fit: plots.pillars(awkward(joint=True)), "question for the default model"),
        (lambda fit: plots.ranking(fit.ranking()), "takes a fit"),
    ],
)
def test_bad_arguments_are_refused_by_name(draw, message):
    with pytest.raises(lacsh.InputError, match=message):
        draw(world())


def test_matplotlib_is_loaded_only_for_a_figure_and_pyplot_never(tmp_path):
    code = """
import sys, lacsh.cli.results, lacsh.report.edition, lacsh.report.findings, lacsh.report.movers
assert not {"matplotlib", "jinja2", "xlsxwriter"} & set(sys.modules)
lacsh.plots.ranking
import lacsh.report.checks
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
