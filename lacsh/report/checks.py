"""The chapters on whether the model fits and whether the sampler converged."""

from __future__ import annotations

from lacsh import plots
from lacsh.notes import Kind, of_kind
from lacsh.plots.style import number
from lacsh.report import findings, words
from lacsh.report.page import TRUST, Answer, Page
from lacsh.report.words import chance, column, fixed, spans, whole
from lacsh.summaries.parameters import variable_of
from lacsh.summaries.trust import LEAST_ESS, MOST_RHAT

CLUSTERED = 0.05  # the p-value of Moran's I below which neighbours count as alike


def trust_chapter(page: Page) -> None:
    page.chapter("trust", "How far to trust it")
    page.say(
        "A caution marks only what could change a rank or an effect. The sections below have the details."
    )
    page.add("checks")


def sum_up(page: Page) -> None:
    """The last finding, once every check is in."""
    doubts = [verdict for verdict in page.checks if verdict.status in ("fail", "caution")]
    for verdict in doubts:
        lead = f"{'Warning' if verdict.status == 'fail' else 'Caution'}: {verdict.title}."
        page.findings.append(Answer(TRUST, verdict.anchor, lead, verdict.text, doubt=True))
    if not doubts:
        text = f"None finds a fault that would change the ranking{' or the effect' if page.effects else ''}."
        page.findings.append(Answer(TRUST, "trust", "The checks raise no caution.", text))


def model_chapter(page: Page) -> None:
    fit = page.fit
    page.chapter("model", "Does the model fit?")
    with page.unless_refused("The predictive checks are"):
        _predictive(page)
    covariances = fit.residual_covariances(None)
    page.save("residual_covariances", covariances)
    largest = covariances.head(5)
    shown = {
        "Metric": [fit.data.label(pair[0]) for pair in largest.index],
        "With": [fit.data.label(pair[1]) for pair in largest.index],
        "Correlation": column(largest["correlation"]),
        "90% interval": spans(largest["correlation_low"], largest["correlation_high"]),
    }
    page.table(
        "What metrics share besides the index", shown, "The strongest correlations of their residuals."
    )
    page.save("residuals", fit.residuals())
    if fit.data.located:
        _space(page)
    page.heading("Scores for comparing models")
    with page.unless_refused("WAIC and leave-one-out are"):
        waic, loo = fit.waic(), fit.loo()
        scores = {
            "Score": [
                "WAIC, as in the paper (lower is better)",
                "Leave-one-out log density (higher is better)",
            ],
            "Value": whole([waic["waic"].iloc[0], loo["elpd_loo"].iloc[0]]),
            "Standard error": whole([waic["se"].iloc[0], loo["se"].iloc[0]]),
        }
        page.say("These mean something only beside another fit of the same metrics: see lacsh compare.")
        page.table("Predictive scores", scores, " ".join(page.notes(loo)))
        by_unit = fit.waic(pointwise=True).join(fit.loo(pointwise=True))
        page.save("predictive_scores", by_unit)


def _predictive(page: Page) -> None:
    fit, table, misfit = page.fit, page.fit.predictive_checks(), page.fit._misfit
    page.check("caution" if misfit.matters else "pass", "Model fit", misfit.verdict, misfit.advice)
    page.say(
        "Each metric, once transformed, is taken to be a straight line in the index plus bell-shaped noise.",
        "Real data never quite are. So each metric that misfits is given the shape that the model expects,",
        "suspect values are set aside, and the ranks and effects are found again with the same weights.",
    )
    page.say(misfit.verdict, misfit.advice)
    if len(moved := misfit.moved):
        shown = {
            "Name": words.links(moved),
            "Rank": whole(moved["position"]),
            "Its 90% interval": spans(moved["rank_low"], moved["rank_high"], "{:,}".format),
            "Once mended": whole(moved["mended_position"]),
        }
        page.table("Ranks that mending would move", shown)
        page.save("misfit", moved)
    caption = "A misfit is beyond 99% of the replicates on one side, as up to one check in 50 is by chance."
    page.figure(
        "predictive_checks",
        plots.predictive_checks(fit),
        "Posterior predictive checks.",
        caption,
        "An arrow points off the scale.",
    )
    page.save("predictive_checks", table)


def _space(page: Page) -> None:
    fit, spatial = page.fit, page.fit.model.correlation != "none"
    page.heading("Are neighbours alike?")
    table = fit.morans_i()
    moran = table.iloc[0]
    clustered = moran["p_value"] < CLUSTERED
    alike = "are alike" if clustered else "are not shown to be alike"
    verdict = (
        f"Beyond what the model's terms explain, neighbours {alike}: Moran's I is {fixed(moran['morans_i'])} "
        f"(90% interval {fixed(moran['low'])} to {fixed(moran['high'])}; p = {fixed(moran['p_value'], 3)})."
    )
    page.say(verdict, *page.notes(table))
    page.save("morans_i", table)
    if clustered and not spatial and fit.model.treated:
        advice = 'The effect\'s interval may be too narrow: fit again without correlation = "none".'
        page.check("caution", "Neighbours", verdict, advice)
    if spatial:
        caption = "A wide band means that the data say little about how far the likeness reaches."
        page.figure(
            "spatial_correlation", plots.spatial_correlation(fit), "Correlation against distance.", caption
        )
        page.save("spatial_correlation", fit.spatial_correlation())


def validation_chapters(page: Page) -> None:
    """The validations that are stored with this very fit, wherever its report goes."""
    page.chapter("validation", "Validation")
    with page.unless_refused("The validation is"):
        stored = findings.stored(page.fit)
        if not stored:
            page.say(
                "No validation is stored with this run. The command lacsh validate refits it with values",
                "hidden, metrics dropped and placebo treatments, and adds what it finds to this page.",
            )
        for found in stored:
            page.chapter(found.name, found.title)
            page.check("pass" if found.passed else "caution", found.title, found.sentences[0])
            page.say(found.sentences[0])
            page.add("list", items=found.sentences[1:])
            page.figure(f"validation_{found.name}", found.draw(), f"{found.title}.")
            page.table("The numbers", words.columns_of(found.table))
            page.save(f"validation_{found.name}", found.table)


def sampler_chapter(page: Page) -> None:
    fit, table = page.fit, page.fit.diagnostics()
    page.chapter("diagnostics", "Diagnostics")
    ess = table[["ess_bulk", "ess_tail"]].min(axis=1, skipna=False)
    if fit.caveats:
        page.check("fail", "Sampling", *fit.caveats)
    else:
        page.check(
            "pass",
            "Sampling",
            f"Converged: of {len(table):,} quantities, the largest R-hat is {table['r_hat'].max():.4f} "
            f"and the smallest effective sample size {ess.min():,.0f}.",
        )
    for warning in of_kind(fit.warnings, Kind.WARNING):
        if warning in fit._harmless:
            page.check("note", "Sampling", warning)
        else:
            page.check("caution", "The index", warning)
    page.say(
        f"The results are averages over {words.count(fit.draws.chains, 'chain')} of",
        f"{words.count(fit.draws.length, 'draw')}. R-hat compares the chains, and should be under",
        f"{MOST_RHAT}. The effective sample size (ESS) is what the draws are worth in independent ones:",
        f"{LEAST_ESS} are enough.",
        *fit.caveats,
    )
    by_variable = table.groupby(variable_of(fit._sample).get, sort=False)
    worst = by_variable["r_hat"].max()
    shown = {
        "Variable": worst.index,
        "Quantities": whole(by_variable.size()),
        "Smallest ESS": whole(by_variable["ess_bulk"].min()),
        "Largest ESS": whole(by_variable["ess_bulk"].max()),
        "Smallest tail ESS": whole(by_variable["ess_tail"].min()),
        "Largest R-hat": column(worst, "{:.3f}".format),
    }
    page.table("Convergence by variable", shown)
    page.save("diagnostics", table)
    caption = "Of each variable, the quantity that mixes worst. The chains should overlap and show no trend."
    page.figure("traces", plots.traces(fit), "Traces.", caption)

    parameters = fit.summary()
    shown = {
        "Quantity": parameters.index,
        "Median": column(parameters["median"], number),
        "90% interval": spans(parameters["low"], parameters["high"], number),
        "Chance above 0": column(parameters["p_positive"], chance),
        "ESS": whole(parameters["ess_bulk"]),
    }
    note = "The data do not fix the scale of a, beta and sigma2_H: read loading and beta_over_s."
    note += " phi is in 1,000 km." if fit.problem.field.spatial else ""
    page.table("Parameters", shown, note, folded=True)
    page.save("parameters", parameters)
    if not fit.problem.measurement.compact:
        page.save("latent_health", fit.summary("H"))
