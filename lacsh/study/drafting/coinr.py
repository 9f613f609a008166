"""An index as it is laid out for COINr: a table iData, and a table iMeta with its structure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lacsh.errors import InputError
from lacsh.sources.cells import Cells, loose, text
from lacsh.sources.numbers import is_blank
from lacsh.study.drafting.candidates import Found
from lacsh.study.drafting.directions import WAYS

UNIT_COLUMNS = {"unit": "uCode", "name": "uName"}


@dataclass(frozen=True)
class Node:
    name: str
    kind: str
    parent: str
    denominator: str
    direction: float
    weight: float


def is_structure(cells: Cells) -> bool:
    return {"icode", "parent", "direction", "type"} <= set(map(loose, cells.headings))


def unit_options(cells: Cells) -> dict[str, str]:
    """The keys under [files] for a table iData."""
    if UNIT_COLUMNS["unit"] not in cells.headings:
        return {}
    return {key: heading for key, heading in UNIT_COLUMNS.items() if heading in cells.headings}


class Structure:
    def __init__(self, cells: Cells) -> None:
        self._source, self._nodes = cells.source, {}
        for values in cells.values:
            row = {loose(key): text(cell) for key, cell in zip(cells.headings, values, strict=True)}
            row = {key: cell for key, cell in row.items() if not is_blank(cell)}
            code = row.get("icode", "")
            try:
                direction, weight = (
                    float(row.get(key, "1").replace(",", ".")) for key in ("direction", "weight")
                )
            except ValueError:
                direction = weight = math.nan
            if direction not in WAYS or not 0 <= weight < math.inf:
                raise InputError(
                    f"{cells.source}: {code!r} needs a Direction of 1 or -1, and a Weight of 0 or more."
                )
            links = (row.get("parent", ""), row.get("denominator", ""))
            self._nodes[code] = Node(
                row.get("iname", code), loose(row.get("type")), *links, direction, weight
            )

    def _line(self, code: str) -> list[Node]:
        """A node and its ancestors, without the whole index."""
        line = [self._nodes[code]]
        while line[-1].parent in self._nodes:
            if len(line) > len(self._nodes):
                raise InputError(f"{self._source}: the parents of {code!r} run in a circle.")
            line.append(self._nodes[line[-1].parent])
        return line[:-1] or line

    def _share(self, node: Node) -> float:
        total = sum(other.weight for other in self._nodes.values() if other.parent == node.parent)
        return node.weight / total if total else 0.0

    def apply(self, found: Sequence[Found]) -> dict[Found, float]:
        """Give the variables roles, directions and pillars. Returns the weight of each metric's pillar."""
        weights = {}
        for item in found:
            if (node := self._nodes.get(code := item.keys.get("column", ""))) is None:
                continue
            line = self._line(code)
            item.title, item.doubt = node.name, ""
            if node.kind != "indicator" or not all(step.weight for step in line):
                item.doubt = f"{self._source} gives it " + (
                    "no weight." if node.kind == "indicator" else f"the type {node.kind!r}."
                )
                continue
            item.declared, item.reason = True, f"from {self._source}"
            item.keys["direction"] = WAYS[int(math.prod(step.direction for step in line))]
            if node.denominator:
                item.title += f" per {node.denominator}"
                item.keys["ratio"] = [code, node.denominator]
            if len(line) > 1:
                item.keys["pillar"] = line[1].name
            weights[item] = math.prod(map(self._share, line[1:] or line))
        return weights
