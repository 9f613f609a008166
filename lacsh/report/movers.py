"""Who moved most, as the report and a later edition both say it."""

import pandas as pd

from lacsh.report.results import Results


def movers(change: pd.DataFrame, results: Results) -> tuple[str, str]:
    """A finding's lead, and the rest."""
    sizes, write = change["change"], results.scale.change
    most, least = map(results.named, change["name"].iloc[[0, -1]])
    first = f"{most} {'rose most' if sizes.iloc[0] > 0 else 'fell least'}"
    last = f"{least} {'fell most' if sizes.iloc[-1] < 0 else 'rose least'}"
    rose, fell = (change["change_low"] > 0).sum(), (change["change_high"] < 0).sum()
    return (
        f"From {change.attrs['from_year']} to {change.attrs['to_year']}, {first}.",
        f"Its score changed by {write(sizes.iloc[0])}, and the average by {write(sizes.mean())}. "
        f"{last} ({write(sizes.iloc[-1])}). Of the {len(change):,} {results.noun} with both years, "
        f"{_how_many(rose)} clearly rose and {_how_many(fell)} clearly fell.",
    )


def _how_many(count: int) -> str:
    return f"{count:,}" if count else "none"
