"""An effect in words that people use: index units, places in the ranking, and each metric's own units."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from lacsh.errors import InputError
from lacsh.summaries import contrasts
from lacsh.summaries.findings import Finding
from lacsh.summaries.ranking import Scores
from lacsh.summaries.table import Table

INDEX, PLACES = "index units", "rank places"


def _moves(finding: Finding, change: Any, unit: Hashable | None) -> tuple[pd.Series, np.ndarray]:
    """The doses of the units that make the change, and what they become."""
    policy, doses = finding.policy, finding.policy.dose.dropna()
    if unit is not None:
        if (found := finding.basis.past.data.find(unit)) not in doses.index:
            raise InputError(f"{found} lacks a dose, a past or a place, so it has nothing to change from.")
        doses = doses[doses.index == found]
    start = doses.to_numpy()
    if change is not None:
        end = np.broadcast_to(contrasts.checked(policy, contrasts.changed(start, change)), start.shape)
    elif policy.two_values is not None:
        end = np.full(len(start), finding.end[0])
    else:
        end = policy.from_model(
            policy.to_model(start) + policy.to_model(finding.end) - policy.to_model(finding.start)
        )
    moves = (start != end) | (start == end).all()  # those that have the policy already would dilute the mean
    return doses[moves], end[moves]


def impact(finding: Finding, scores: Scores, change: Any, unit: Hashable | None) -> Table:
    past, (doses, end) = finding.basis.past, _moves(finding, change, unit)
    each, mean = finding.of_moves(doses.to_numpy(), end)
    low, high = mean.interval(finding.level)
    effects = each + np.array([mean.value, low, high]) - mean.value  # (3, unit)

    own, ordered = pd.Series(scores.point, scores.units)[doses.index].to_numpy(), np.sort(scores.point)
    # Ties count half, and a unit does not pass its own old score.
    moved_to = own + np.vstack([0 * own, effects])
    below = (np.searchsorted(ordered, moved_to) + np.searchsorted(ordered, moved_to, "right")) / 2
    gained = below[1:] - below[0] - np.sign(effects) / 2
    rows = {
        INDEX: [own.mean(), *effects.mean(axis=1)],
        PLACES: [
            (below[0] + 0.5 if past.data.worst_first else len(ordered) + 0.5 - below[0]).mean(),
            *gained.mean(axis=1),
        ],
    }
    z, given = (table.loc[doses.index] for table in (past.part.all_metrics, past.part.given))
    metrics = []
    for j, name in enumerate(past.names):
        known, moved = z[name].notna().to_numpy(), [np.nan] * 3
        if known.any():
            now = z[name].to_numpy()[known]
            after = [past.part.to_user(j, now + past.composite.loadings[j] * x[known]) for x in effects]
            moved = [np.mean(values - past.part.to_user(j, now)) for values in after]
        metrics.append([given[name].mean(), moved[0], *sorted(moved[1:])])
    index = pd.Index([*rows, *past.names], name="measure")
    table = Table([*rows.values(), *metrics], index, ["now", "effect", "low", "high"])
    table.insert(0, "label", ["Index", "Rank (places gained)", *map(past.data.label, past.names)])

    who = (
        str(past.data.info["name"][doses.index[0]])
        if unit is not None
        else f"each of the {len(doses):,}, on average"
    )
    what = contrasts.in_words(finding.policy, finding.start[0], finding.end[0]) if change is None else change
    what = f"of {what}" if contrasts.is_change(what) or change is None else f"to {what}"
    notes = [
        f"What a {'lasting ' * finding.over_time}change {what} in “{finding.policy.label}” brings"
        f"{finding.when}, for {who}.",
        "Places are those gained if the others stand still. A metric is taken to move with the index as its "
        "loading says, so its row restates the effect and is no separate finding.",
    ]
    if 2 * finding.source.thin(doses.to_numpy(), end).mean() > 1:
        notes.append("Such a dose or change was rare, so this is an extrapolation.")
    notes += [f"This may not be the policy's effect. {x.sentence}" for x in finding.checks if not x.passed]
    return table.noted(*notes, policy=finding.policy.name, years=finding.years, units=len(doses))
