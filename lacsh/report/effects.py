"""The chapter on what each policy does: its headline, what that means, and what it cannot rule out."""

from __future__ import annotations

from functools import partial

import pandas as pd

from lacsh import plots
from lacsh.errors import LacshError
from lacsh.plots.style import number
from lacsh.posterior import Posterior
from lacsh.report import findings, words
from lacsh.report.page import POLICY, Page
from lacsh.report.words import column, fixed, spans
from lacsh.summaries.adjustment import LIMITS
from lacsh.summaries.findings import Check, Finding, decimals_for
from lacsh.summaries.past import Choices

LEVEL = 0.9


def finding_of(fit: Posterior, policy: str) -> Finding:
    """With the verdict of the placebos among its checks, if they have been run."""
    finding = fit._policies.finding(Choices(policy), LEVEL)
    for found in findings.stored(fit) if policy == fit.data.policies[0] else ():
        if found.name == "placebo" and found.draws == fit.draws.length:
            finding.checks.append(Check("Placebo", found.passed, found.sentences[0]))
    return finding


def effects_chapter(page: Page) -> None:
    fit, found = page.fit, {}
    several = len(fit.data.policies) > 1
    page.chapter("policy", "What the policies do" if several else "What the policy does")
    for policy in fit.data.policies:
        try:
            found[policy] = finding_of(fit, policy)
        except LacshError as refusal:
            lead = f"The effect of “{fit.data.label(policy)}” could not be estimated."
            page.finding(POLICY, lead, str(refusal))
            page.say(lead, str(refusal))
    if not found:
        return
    page.effects += found.values()
    table = pd.DataFrame([finding.row() for finding in found.values()], pd.Index(list(found), name="policy"))
    page.save("effects", table)
    if several:
        _overview(page, table)
    tables: dict[str, dict[str, pd.DataFrame]] = {}
    for place, (policy, finding) in enumerate(found.items(), 1):
        if several:
            page.heading(finding.policy.label)
        for name, content in _policy(page, finding, place).items():
            tables.setdefault(name, {})[policy] = pd.DataFrame(content)
    for name, parts in tables.items():
        page.save(name, pd.concat(parts, names=["policy"]))
    page.heading("Assumptions and limits")
    page.say(
        "An estimate shows cause and effect only on conditions that the data cannot confirm.",
        LIMITS,
        "A policy's level is its dose, and a confounder is anything that drove both it and well-being.",
    )


def _overview(page: Page, table: pd.DataFrame) -> None:
    page.say("Each policy's effect is measured on the same index, with the other policies held fixed.")
    write = partial(fixed, decimals=max(map(decimals_for, table["low"], table["high"])))
    shown = {
        "Policy": table["label"],
        "Change": table["change"],
        "After years": words.whole(table["years"].astype(float)),
        "Change in score": column(table["effect"], write),
        "90% interval": spans(table["low"], table["high"], write),
        "Clear": table["claimed"].map({True: "yes", False: "no"}),
        "Checks": table["checks_pass"].map({True: "pass", False: "doubts"}),
    }
    page.table("The policies side by side", shown)


def _policy(page: Page, finding: Finding, place: int) -> dict[str, pd.DataFrame]:
    """Returns the tables to save."""
    fit, policy = page.fit, finding.policy
    tables: dict[str, pd.DataFrame] = {
        "sensitivity": finding.sensitivity(),
        "impact": fit.impact(policy=policy.name),
    }
    places = tables["impact"]["effect"].iloc[1]
    size = "less than one place" if abs(places) < 1 else f"about {words.count(round(abs(places)), 'place')}"
    worth, scale = f"On average it is worth {size} in the ranking.", page.results.scale
    if scale.goalposts:
        points = number(scale.size(abs(finding.estimate.value[0])), 2)
        worth = f"On average it is worth {points} points out of 100, and {size} in the ranking."
    page.finding(POLICY, *finding.headline(), worth if finding.claim else "")
    page.say(*finding.headline())
    if finding.over_time:
        tables["effect_over_time"] = years = fit.effect_over_time(policy=policy.name)
        if years.attrs["trends_pass"] is not None:
            tables["earlier_trends"] = fit.earlier_trends(policy=policy.name)
        page.figure(
            f"effect_over_time_{place}",
            plots.effect_over_time(fit, policy=policy.name),
            "The effect of a lasting change, year by year.",
            f"Among {page.noun} that were alike until then, it compares those that changed their dose with",
            "those that did not. Before the adjusted years, the two should not differ.",
        )
    else:
        caption = f"How the average score would differ from today's if all {page.noun} had the same dose."
        ax = plots.dose_response(fit, policy=policy.name, curves=0)
        page.figure(f"curve_{place}", ax, "The dose and its response.", caption)
    _impact(page, tables["impact"])
    failed = [check for check in finding.checks if not check.passed]
    page.check(
        "caution" if failed else "pass",
        f"Effect of “{policy.label}”",
        *(check.sentence for check in failed),
        "Report it as an association, and not as the policy's effect."
        if failed
        else f"It passes its checks: {words.series(x.title.lower() for x in finding.checks)}.",
    )
    verdicts = {
        "Check": [check.title for check in finding.checks],
        "Result": ["passes" if check.passed else "doubt" for check in finding.checks],
        "What was found": [check.sentence for check in finding.checks],
    }
    page.table("Can it be called an effect?", verdicts)
    page.say("What no adjustment can settle:")
    page.add("list", items=finding.doubts())
    return tables


def _impact(page: Page, table: pd.DataFrame) -> None:
    def written(name: str) -> list[str]:
        rows = table[[name, "low", "high"]].to_numpy()
        return [
            words.UNKNOWN if pd.isna(x) else "+" * bool(x > 0) + fixed(x, decimals_for(low, high, 0))
            for x, low, high in rows
        ]

    opening, *notes = page.notes(table)
    page.say(opening)
    scale, table = page.results.scale, table.copy()
    table.iloc[0, 1:] = [scale.level(table["now"].iloc[0]), *scale.size(table.iloc[0, 2:])]
    shown = {
        "Measure": ["Score", table["label"].iloc[1], *map(page.results.labelled, table.index[2:])],
        "Now": column([round(table["now"].iloc[0], 2), *table["now"].iloc[1:]], number),
        "Change": words.Figures(written("effect")),
        "90% interval": words.Figures(map(" to ".join, zip(written("low"), written("high"), strict=True))),
    }
    page.table("In places, and in each metric's own units", shown, notes[0])
