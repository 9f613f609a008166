"""The groups that units belong to, as the figures and the report order and head them."""

from lacsh.data import Data, countries

INCOME = "income_group"


def ordered_groups(data: Data) -> list[str]:
    """The columns of `data.info` that sort units into groups: income first, if it is known."""
    return sorted(data.groups, key=lambda name: name != INCOME)


def has_built_in_incomes(data: Data) -> bool:
    """Those are the groups of one year, whichever the data describe."""
    info = data.info
    if INCOME not in info or "iso3" not in info:
        return False
    return bool((info["iso3"].map(countries.table()[INCOME]).fillna("") == info[INCOME].fillna("")).all())


def group_year(data: Data, name: str) -> str:
    """What follows a group's name if it is of one year, such as " (2025)"."""
    return f" ({countries.INCOME_YEAR})" if name == INCOME and has_built_in_incomes(data) else ""


def group_title(data: Data, name: str) -> str:
    heading = name.replace("_", " ")
    return heading[:1].upper() + heading[1:] + group_year(data, name)
