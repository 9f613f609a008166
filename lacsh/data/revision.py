"""The inputs of a `Data` after some are changed: what depended on a removed variable lapses."""

from typing import Any

from lacsh.data import pillars as pillar_rules
from lacsh.data.inputs import BY_VARIABLE, remaining_history, split_policies, variable_names


def revised(old: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    inputs = split_policies(old | changes)
    if inputs["treatment"] is None:
        inputs |= dict.fromkeys({"lagged_treatment", "other_policies"} - changes.keys())
    if inputs["lagged_other_policies"] is not None and "lagged_other_policies" not in changes:
        others = variable_names({"other_policies": inputs["other_policies"]})
        inputs["lagged_other_policies"] = inputs["lagged_other_policies"].filter(others)
    if old["treatment"] is not None and getattr(inputs["treatment"], "name", "") is None:
        inputs["treatment"] = inputs["treatment"].rename(old["treatment"].name)
    for place, other in (("coordinates", "distances"), ("distances", "coordinates")):
        if changes.get(place) is not None and other not in changes:
            inputs[other] = None
    known = variable_names(inputs)
    for option in {*BY_VARIABLE, "variable_years"} - changes.keys():
        inputs[option] = {name: value for name, value in (inputs[option] or {}).items() if name in known}
    if inputs["year"] is None and "variable_years" not in changes:
        inputs["variable_years"] = None
    metrics = variable_names({"metrics": inputs["metrics"]})
    for option in {"lower_is_better", "higher_is_better"} - changes.keys():
        if inputs[option] is not None:
            inputs[option] = [name for name in inputs[option] if name in metrics]
    if "lower_is_better" in changes and "higher_is_better" not in changes:
        inputs["higher_is_better"] = None
    if "metrics" in changes:
        inputs |= {
            key: kept for key, kept in pillar_rules.remaining(old, metrics).items() if key not in changes
        }
    if inputs["history"] is not None and "history" not in changes:
        inputs["history"] = remaining_history(old, inputs)
    return inputs
