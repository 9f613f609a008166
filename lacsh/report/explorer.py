"""What the page's script draws the ranking, the map and the profiles from. Units are in order of rank."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import countries
from lacsh.notes import Note
from lacsh.plots.atlas import FINEST, Atlas, can_place
from lacsh.plots.metrics import model_parts
from lacsh.report.packing import Pack
from lacsh.report.results import MANY, Results
from lacsh.summaries.display import starred
from lacsh.summaries.group_names import group_title

MOST_UNRANKED = 1000  # that a search explains
FEWEST_YEARS = 5  # that stand for a path, if there is no room for all
EVERYDAY = {"NLD": ["Holland"], "ARE": ["UAE"], "TLS": ["East Timor"], "CAF": ["CAR"]}


class Explorer:
    """`facts` describe the columns of `pack`. `omitted` names what there was no room for."""

    def __init__(self, results: Results) -> None:
        self.results, self.fit, self.units = results, results.fit, results.ranking.index
        self.pack, self.scale = Pack(), results.scale
        self.omitted: list[str] = []
        self.facts: dict[str, Any] = {
            "one": results.one,
            "noun": results.noun,
            "year": results.year,
            "decimals": self.scale.decimals,
            "average": self.scale.level(0.0),
            "hundred": bool(self.scale.goalposts),
            "worstFirst": self.fit.data.worst_first,
            "peers": results.imprint.options.peers,
        }
        for step in (self._ranking, self._map, self._metrics, self._pillars, self._years, self._details):
            step()

    def content(self) -> dict[str, Any]:
        return {"facts": self.facts, "columns": self.pack.columns}

    def _offer(self, what: str, decimals: int, /, **columns: Any) -> bool:
        if not (kept := self.pack.offer(decimals, **columns)) and what not in self.omitted:
            self.omitted.append(what)
        return kept

    def _ranking(self) -> None:
        table, data, about = self.results.ranking, self.fit.data, self.results.groups
        codes = data.info["iso3"].reindex(self.units) if "iso3" in data.info else ()
        texts = {
            "labels": self.units.map(str).tolist(),
            "names": table["name"].tolist(),
            "aliases": {row: _spellings(code) for row, code in enumerate(codes) if isinstance(code, str)},
            "groups": [
                {"key": name, "title": group_title(data, name), "members": about[name].tolist()}
                for name in about.columns
            ],
            "unranked": self._unranked(),
        }
        self.pack.text("texts", texts)
        scores = {f"{name}0": self.scale.level(table[name]) for name in ("score", "score_low", "score_high")}
        self.pack.require(self.scale.decimals, **scores)
        stars, self.facts["footnote"] = starred(table, self.fit.joint)
        deciles = self.results.deciles
        self.facts["tier"] = "Tier" if deciles is None else "Decile"
        self.pack.require(
            0,
            **{f"{name}0": table[name] for name in ("position", "rank_low", "rank_high")},
            tier=table["group"] if deciles is None else deciles,
            star=stars,
        )
        self.facts["measures"] = [{"key": 0, "name": "The index"}]

    def _unranked(self) -> list[dict[str, Any]]:
        table, found = self.fit.problem.left_out, []
        table = table[(table["kind"] == "unit") & (self.units.get_indexer(pd.Index(table["name"])) < 0)]
        for label, why in table[["name", "reason"]].head(MOST_UNRANKED).to_numpy():
            code = countries.identify(label) if self.results.of_countries else None
            name = countries.table()["name"][code] if code else str(label)
            found.append(
                {"name": name, "aliases": _spellings(code) if code else [], "why": Note.of(why).gist}
            )
        return found

    def _map(self) -> None:
        if not can_place(self.fit.data):
            return
        atlas = Atlas.of(self.fit.data)
        corners = atlas.corners
        if atlas.outlined:  # whose frame was widened to suit a figure
            outlines = np.vstack([ring.points for ring in atlas.land])
            corners = np.array([outlines.min(axis=0), outlines.max(axis=0)])
        step = np.ptp(corners, axis=0).max() / FINEST

        def on_grid(points: np.ndarray) -> np.ndarray:
            return np.round((points - [corners[0, 0], corners[1, 1]]) * [1, -1] / step)

        x, y = on_grid(atlas.points.reindex(self.units).to_numpy()).T
        self.pack.require(0, x=x, y=y)
        self.facts["map"] = {"size": (np.ptp(corners, axis=0) / step).tolist(), "outlined": atlas.outlined}
        if atlas.land:
            rows = {code: row for row, code in enumerate(atlas.codes.reindex(self.units))}
            points = on_grid(np.vstack([ring.points[:-1] for ring in atlas.land]))
            dx, dy = np.diff(points, axis=0, prepend=0).T
            owners = [rows.get(ring.code, np.nan) for ring in atlas.land]
            sizes = [len(ring.points) - 1 for ring in atlas.land]
            self._offer("the boundaries", 0, ring_unit=owners, ring_size=sizes, ring_dx=dx, ring_dy=dy)

    def _metrics(self) -> None:
        results, data, shares = self.results, self.fit.data, self.fit.weights()["share"]
        others = [name for name in (*data.policies, *data.comparisons) if name not in shares]
        keys = {name: key for key, name in enumerate([*shares.index, *others])}
        values = results.values
        kept = {
            name
            for name in [*shares.sort_values(ascending=False, kind="stable").index, *others]
            if self._offer("some metrics", _decimals(values[name]), **{f"value{keys[name]}": values[name]})
        }
        pillars = {metric: name for name in results.pillars for metric in data.pillars[name]}
        described = {
            name: {
                "key": key,
                "name": data.label(name),
                "unit": results.imprint.units.get(name, ""),
                "year": results.year_of(name),
            }
            for name, key in keys.items()
            if name in kept
        }
        self.facts["metrics"] = [
            facts | {"better": int(results.better[name]), "pillar": pillars.get(name)}
            for name, facts in described.items()
            if name in shares
        ]
        self.facts["others"] = [facts for name, facts in described.items() if name not in shares]
        self.facts["suspects"] = []
        if not self.fit.joint:
            cells = self.fit.suspect_cells().index
            rows = self.units.get_indexer(cells.get_level_values("unit")).tolist()
            self.facts["suspects"] = list(zip(rows, (keys[name] for _, name in cells), strict=True))
            self.facts["suspectsDropped"] = self.fit._part.ruler.drops_suspects

    def _pillars(self) -> None:
        for key, (name, table) in enumerate(self.results.pillars.items(), 1):
            table = table.reindex(self.units)
            if self._offer("some pillars", 0, **{f"position{key}": table["position"]}):
                self.pack.require(self.scale.decimals, **{f"score{key}": self.scale.level(table["score"])})
                self.facts["measures"].append({"key": key, "name": name})

    def _years(self) -> None:
        if (change := self.results.change) is None:
            return
        table, keys = change.reindex(self.units), {name: j for j, name in enumerate(self.fit.data.metrics)}
        sizes = {name: self.scale.size(table[name]) for name in ("change", "change_low", "change_high")}
        if self._offer("the changes", self.scale.decimals + 2, **sizes):
            self.pack.require(
                0,
                position_from=table["position_from"],
                position_to=table["position_to"],
                cause=self.results.main_cause.map(keys).reindex(self.units),
            )
            self.facts["span"] = [change.attrs["from_year"], change.attrs["to_year"]]
        every = self.results.paths[None].index.unique("year").sort_values()
        few = every[np.linspace(0, len(every) - 1, FEWEST_YEARS).round().astype(int)].unique()
        for years in (every, few.union([self.fit.data.year])):
            self.facts["years"] = years.tolist()
            if self._path(self.facts["measures"][0], None, "some years"):
                return
        del self.facts["years"]

    def _by_year(self, pillar: str | None, name: str) -> np.ndarray:
        table = self.results.paths[pillar][name].unstack("year")
        return table.reindex(index=self.units, columns=self.facts["years"]).to_numpy(float)

    def _path(self, measure: dict[str, Any], pillar: str | None, what: str) -> bool:
        world = self.results.paths[pillar]["world"].groupby("year").first().reindex(self.facts["years"])
        measure["world"] = [None if np.isnan(x) else round(x, 3) for x in self.scale.level(world)]
        scores = self.scale.level(self._by_year(pillar, "score"))
        return self._offer(what, self.scale.decimals, **{f"path{measure['key']}": scores})

    def _details(self) -> None:
        """What a profile can best do without."""
        fit, scale, results = self.fit, self.scale, self.results
        parts = scale.size(fit.breakdown().loc[self.units].to_numpy())
        self._offer("what each metric adds", scale.decimals, parts=parts)
        self.facts["modelParts"] = list(model_parts(fit)) if fit.joint else []
        self.facts["paired"] = len(results.pairs)
        self.pack.require(3, ahead=results.pairs)
        if fit.model.terms:  # without any, the residual is the index again
            residuals = fit.residuals()["residual"].reindex(self.units)
            self._offer("the residuals", scale.decimals, residual=scale.size(residuals))
        if "years" in self.facts:
            ends = {
                f"path_{end}": scale.level(self._by_year(None, f"score_{end}")) for end in ("low", "high")
            }
            self._offer("the paths' intervals", scale.decimals, **ends)
            self._offer("earlier ranks", 0, path_position0=self._by_year(None, "position"))
        for measure in self.facts["measures"][1:]:
            key, name = measure["key"], measure["name"]
            if (
                "years" in self.facts
                and name in results.paths
                and self._path(measure, name, "pillars' paths")
            ):
                self._offer("earlier ranks", 0, **{f"path_position{key}": self._by_year(name, "position")})
            table = results.pillars[name].reindex(self.units)
            ranks = {f"{end}{key}": table[end] for end in ("rank_low", "rank_high")}
            self._offer("pillars' intervals", 0, **ranks)


def _spellings(code: str) -> list[str]:
    return [*countries.spellings().get(code, ()), *EVERYDAY.get(code, ())]


def _decimals(values: pd.Series) -> int:
    """Few units keep six digits of their smallest value, and many keep three of nearly all."""
    sizes = values[values != 0].dropna().abs()
    if not (sizes % 1).any():
        return 0
    share, digits = (0.05, 3) if len(values) > MANY else (0, 6)
    return max(0, digits - 1 - int(np.floor(np.log10(sizes.quantile(share)))))
