"""The chapters on the policy: its curves, their balance, and what it does to the ranking."""

from __future__ import annotations

from functools import partial

import pandas as pd

from lacsh import plots
from lacsh.errors import LacshError
from lacsh.notes import Kind, of_kind
from lacsh.plots.policy import BALANCE_LINES, negligible_correlation
from lacsh.plots.style import number
from lacsh.report import words
from lacsh.report.page import TRUST, Page
from lacsh.report.words import chance, column, fixed, spans
from lacsh.summaries.findings import decimals_for

MOST_REFITTED = 500  # units: beyond this, a second fit would hold up the report
FAILING_BY_CHANCE = 0.1  # twice the share of blocks that a balanced study fails


def curves_chapter(page: Page) -> None:
    fit, policy = page.fit, page.fit.data.policy()
    page.chapter("curves", "The paper's curve beside the adjusted one")
    page.say(
        f"These are a check on the method, from one cross-section of “{policy.label}”. The figure to quote",
        "is the one in the findings. Each curve shows how the average score would differ from today's, in",
        f"index units, if all {page.noun} had the same dose.",
    )
    own = "The paper's curve" if fit.model.has_propensity else "The model's own curve"
    titles, effects = {"covariates": "The adjusted curve", "gps": own}, {}
    for adjust, title in titles.items():
        with page.unless_refused(f"{title} is"):
            effects[adjust] = pd.DataFrame(fit.effect(adjust=adjust)).assign(adjust=adjust)
    axes = {adjust: plots.dose_response(fit, adjust=adjust) for adjust in effects}
    limits = [limit for ax in axes.values() for limit in ax.get_ylim()]
    for adjust, ax in axes.items():
        ax.set_ylim(min(limits), max(limits))
        caption = "Thin lines are 100 plausible curves, and the ticks beneath are the doses in the data."
        caption = (
            caption if policy.two_values is None else "The dose has two values, so there is one contrast."
        )
        caption = caption if adjust == next(iter(axes)) else "On the same scale."
        page.figure(f"dose_response_{adjust}", ax, f"{titles[adjust]}.", caption)
        page.save(f"dose_response_{adjust}", fit.dose_response(adjust=adjust))
    table = pd.concat(effects.values())
    page.save("effect", table.set_index("adjust"))
    write = partial(fixed, decimals=max(map(decimals_for, table["low"], table["high"])))
    shown = {
        "Curve": [titles[adjust] for adjust in effects],
        "Dose": spans(table["from_dose"], table["to_dose"], number),
        "Change in score": column(table["effect"], write),
        "90% interval": spans(table["low"], table["high"], write),
        "Chance above 0": column(table["p_positive"], chance),
    }
    page.table("From a lower dose to a higher one", shown)
    _explain(page, {adjust: titles[adjust] for adjust in effects})


def _explain(page: Page, titles: dict[str, str]) -> None:
    meanings = {
        "covariates": f"It compares {page.noun} that were alike before the treatment.",
        "gps": "It is the regression of the index on the dose that is part of the model itself.",
    }
    for adjust, title in titles.items():
        page.heading(title)
        page.say(meanings[adjust] if _has_past(page) else "")
        notes = page.notes(page.fit.dose_response(adjust=adjust))
        page.add("list", items=notes)
    if len(titles) == 2 and page.fit.model.has_propensity and _has_past(page):
        page.heading("Why they can differ")
        page.say(
            "Places that were already better off often choose a different dose, and would have scored higher",
            "whatever they chose. The propensity score measures how unusual a dose is for a place with that",
            "past, but not whether it is unusually high or unusually low, so the paper's curve can",
            "credit the policy with that head start.",
            "The adjusted curve holds the head start itself fixed.",
            "In doing so it also leaves out whatever the policy had already achieved in earlier years."
            if _holds_past_fixed(page)
            else "",
        )


def _holds_past_fixed(page: Page) -> bool:
    data = page.fit.data
    return data.lagged_treatment is not None or not data.lagged_metrics.empty or bool(data.years)


def _has_past(page: Page) -> bool:
    return _holds_past_fixed(page) or not page.fit.data.covariates.empty


def balance_chapter(page: Page) -> None:
    fit = page.fit
    page.chapter("balance", "Are like compared with like?")
    page.say(
        f"If {page.noun} with different doses already differed before the treatment, a curve may show that",
        "difference and not the policy. These checks ask whether the propensity score alone removes it.",
    )
    if fit.data.Z.shape[1] < 2:
        page.say("The data have no covariates or lagged metrics, so balance cannot be checked.")
        page.check("note", "Balance", "With nothing measured before the treatment, it cannot be checked.")
        return
    verdicts, failed, blocks = [], pd.DataFrame(), pd.DataFrame()
    with page.unless_refused("The check by blocks is"):
        if fit.data.policy().two_values is not None:
            raise LacshError("A dose with two values has no blocks.")
        blocks = fit.balance()
        failed = blocks[blocks["separated"] | (1 - blocks["p_value"] > BALANCE_LINES[1])]
        verdicts.append(
            f"{len(failed)} of {len(blocks)} blocks of doses fail the paper's check (1 in 20 may by chance)."
        )
        caption = "Above the upper line, a block's past differs from the rest's, given the propensity score."
        page.figure("balance", plots.balance(fit), "Balance by block of doses.", caption, *page.notes(blocks))
        page.save("balance", blocks)
    overlap, correlations = fit.overlap(), fit.covariate_balance()
    caption = "Where few could have had a dose, the curve there leans on the model."
    page.figure("overlap", plots.overlap(fit), "Overlap.", caption, *page.notes(overlap))
    negligible = negligible_correlation(len(overlap))
    still = int((correlations["after"].abs() > negligible).sum())
    verdicts.append(
        f"Given the propensity score, {still} of {len(correlations)} pre-treatment variables still correlate "
        f"with the dose by more than {negligible}."
    )
    page.say(*verdicts, "The adjusted curve does not rely on this: it adjusts for each variable directly.")
    untested = blocks.empty and fit.data.policy().two_values is None
    balanced = not untested and not still and len(failed) <= max(1, FAILING_BY_CHANCE * len(blocks))
    page.check(
        "pass" if balanced else "note",
        "Balance",
        *verdicts,
        f"There are too few {page.noun} for the check by blocks." if untested else "",
        "" if balanced else "That bears on the paper's curve, and not on the headline effect.",
    )
    title = "Each pre-treatment variable's correlation with the dose."
    caption = "A correlation in the shaded strip is small, or may be chance."
    page.figure("covariate_balance", plots.covariate_balance(fit), title, caption, *page.notes(correlations))
    if len(failed):
        page.say(
            f"The failing blocks cover doses of {words.series(_ranges(failed))}.",
            "In Python, fit.refit_without_doses(low, high) fits again without such a range.",
        )
    page.save("overlap", overlap)
    page.save("covariate_balance", correlations)


def _ranges(blocks: pd.DataFrame) -> list[str]:
    """The blocks' doses, joined where blocks overlap or, two apart, just meet."""
    runs = blocks.groupby((blocks.index.to_series().diff() > 2).cumsum())
    return spans(runs["dose_low"].min(), runs["dose_high"].max(), number)


def shift_chapter(page: Page) -> None:
    fit = page.fit
    if fit.joint:
        page.chapter("shift", "The ranking without the policy")
        page.say(
            "The policy helps to predict the index, so the ranking depends on which policy is in the model.",
            "This compares it with the same index fitted with no treatment.",
        )
        _shift(page, "the policy", "Without the policy in the model")
    else:
        page.chapter("shift", "The smoothed ranking")
        page.say(
            "The ranking uses each one's own metrics alone. A smoothed ranking, which is the paper's view,",
            "also borrows from the dose and the neighbours. One that is higher without them does better than",
            "they predict.",
        )
        _shift(page, "policy and place", "Against the smoothed ranking")
        page.save("smoothed_ranking", fit.ranking(smoothed=True))


def _shift(page: Page, them: str, opening: str) -> None:
    fit = page.fit
    with page.unless_refused("The comparison is"):
        if fit.joint and (fit.partial or len(fit.data.units) > MOST_REFITTED):
            which = "a partial run" if fit.partial else f"more than {MOST_REFITTED} {page.noun}"
            raise LacshError(
                f"It needs a second fit, which the report skips for {which}. Call fit.policy_shift()."
            )
        table = fit.policy_shift()
        moved = table[table["moved"]].sort_values("change", key=abs, ascending=False, kind="stable")
        caveats = of_kind(table.attrs["notes"], Kind.OTHER_FIT)
        share = f"{len(moved):,} of the {len(table):,}" if len(moved) else "none of the"
        lead = f"{opening}, {share} {page.noun} rank outside their interval."
        furthest = [
            f"{page.results.named(name)} ({here:.0f} with {them}, {there:.0f} without)"
            for name, here, there in moved[["name", "position", "other_position"]].head(2).to_numpy()
        ]
        agreement = f"The two rankings correlate at {fixed(table.attrs['spearman'])}."
        doubt = "The fit without it has not converged." if caveats else ""
        named = f"Furthest: {words.series(furthest)}." if furthest else ""
        if fit.joint:  # the default's ranking does not rest on this
            page.finding(TRUST, lead, agreement, named, doubt)
        page.say(lead, agreement, named, *caveats)
        caption = "In a long ranking, only those that move furthest are named."
        page.figure(
            "policy_shift", plots.ladder(fit, compact=True), f"Places with and without {them}.", caption
        )
        page.save("policy_shift", table)
        if len(moved):
            shown = {
                "Name": words.links(moved),
                f"With {them}": words.whole(moved["position"]),
                "Its 90% interval": spans(moved["rank_low"], moved["rank_high"], "{:,.0f}".format),
                f"Without {them}": words.whole(moved["other_position"]),
            }
            page.table("Ranks that move beyond their interval", shown)
