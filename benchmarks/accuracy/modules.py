"""The default model's two modules by themselves, with exact draws from their priors to test them against.

A module draws a `truth`, makes data from a state, and samples given those data. Geweke's test and
simulation-based calibration both need just that.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

import lacsh
from lacsh._kernels.correlation import correlation
from lacsh._kernels.index import Index
from lacsh._kernels.linalg import pad
from lacsh._kernels.modular import Modular
from lacsh._kernels.treatment import Regressors
from lacsh.model.index.factors import VariancePriors
from lacsh.model.index.rows import Rows
from lacsh.model.problem import Problem
from lacsh.options import Settings
from lacsh.sampling.sampler import Sampler

State = dict[str, Any]
UNITS, A_VARIANCE = 12, 1.5
# By kind of metric, the intervals within which a value is not seen.
HEAPS = {
    "plain": [],
    "ceiling": [(0.3, np.inf)],
    "yes/no": [(-np.inf, 0.4), (0.4, np.inf)],
    "ordinal": [(-np.inf, -0.6), (-0.6, 0.5), (0.5, np.inf)],
}


@dataclass(frozen=True)
class IndexModule:
    """The sampler is told `misstated` times the scale of s2. It `sees_heaps` as intervals, or else points."""

    pillar: tuple[int, ...]
    kinds: tuple[str, ...]
    misstated: float = 1
    sees_heaps: bool = True
    units: int = UNITS
    compact: bool = False

    @cached_property
    def priors(self) -> VariancePriors:
        return VariancePriors(4, np.linspace(1, 2, len(self.pillar)), 3, 0.6)

    @cached_property
    def A_variances(self) -> np.ndarray:
        pillars = max(self.pillar) + 1
        return A_VARIANCE * (np.ones(2) if pillars == 2 else np.linspace(0.5, 1, pillars))

    def truth(self, rng: np.random.Generator) -> State:
        sizes, priors = np.bincount(self.pillar), self.priors
        A = np.abs(rng.normal(0, np.sqrt(self.A_variances)))
        return {
            "l": np.concatenate([size * rng.dirichlet(np.ones(size)) for size in sizes]),
            "s2": priors.s2_scales / rng.gamma(priors.s2_shape, size=len(self.pillar)),
            "A": A[[0, 0]] if len(A) == 2 else A,
            "v": np.where(sizes > 1, priors.v_scale / rng.gamma(priors.v_shape, size=len(sizes)), 0),
            "H": rng.standard_normal(self.units),
        }

    def with_data(self, state: State, rng: np.random.Generator) -> State:
        F = np.outer(state["H"], state["A"]) + rng.normal(
            0, np.sqrt(state["v"]), (self.units, len(state["A"]))
        )
        return state | {"z": rng.normal(F[:, self.pillar] * state["l"], np.sqrt(state["s2"])).T}

    def sample(
        self, data: State, start: State, rng: np.random.Generator, draws: int, thin: int
    ) -> list[State]:
        """Given what can be seen of the z of `data`. The latent cells start at `start`'s, or else at zero."""
        z = data["z"]
        low, high = np.full((2, *z.shape), np.nan)
        for j, kind in enumerate(self.kinds):
            for ends in HEAPS[kind]:
                inside = (ends[0] < z[j]) & (z[j] < ends[1])
                low[j, inside], high[j, inside] = ends if self.sees_heaps else [np.clip(0, *ends)] * 2
        low[[0, -1, -1], [1, 1, 2]], high[[0, -1, -1], [1, 1, 2]] = -np.inf, np.inf  # three missing cells
        latent, yes_no = low < high, (np.array(self.kinds) == "yes/no") & self.sees_heaps
        priors = self.priors._replace(s2_scales=self.misstated * self.priors.s2_scales)
        values = np.where(np.isnan(low), z, np.clip(0, low, high))
        rows = Rows.of(values.T, *np.where(latent, [low, high], np.nan).swapaxes(1, 2), self.compact)
        cells = rows.z[:-1].copy()
        cells[rows.cell_column, rows.cell_row] = start.get("z", values)[rows.cell_column, rows.cell_unit]
        start = {name: start[name] for name in ("l", "s2", "A", "v")}
        measurement = SimpleNamespace(
            rows=rows,
            known=pad(np.where(latent, 0, values)),
            pillar=np.array(self.pillar),
            thresholds=np.where(yes_no, HEAPS["yes/no"][1][0], np.nan),
            A_variances=lambda _: self.A_variances,
            fixed_weights=None,
            ruler=SimpleNamespace(priors=priors, point=SimpleNamespace(**start)),
        )
        kernel, found = Index(rng.bit_generator, measurement, A_VARIANCE), []
        kernel.restore(start | {"z": cells})
        kernel.sweeps = thin
        for _ in range(draws):
            kernel.update()
            found.append(kernel.state() | {"H": kernel.reported()["H"]})
        return found

    def quantities(self, state: State) -> dict[str, float]:
        g, (l, s2, A, v, H, z) = np.array(self.pillar), (state[x] for x in ("l", "s2", "A", "v", "H", "z"))
        a, shared = A[g] * l, np.flatnonzero(np.bincount(g) > 1)
        covariance = (g[:, None] == g) * v[g] * np.outer(l, l) + np.diag(s2)
        residuals = z - np.outer(a, H)
        squares = np.sum(residuals * np.linalg.solve(covariance, residuals))
        by_column = {"a": a, "s2": s2, "squares": (residuals**2).sum(axis=1) / np.diag(covariance)}
        return (
            {f"{name}[{j}]": x for name, values in by_column.items() for j, x in enumerate(values)}
            | {f"v[{k}]": v[k] for k in shared}
            | {f"l[{j}]": l[j] for j in np.flatnonzero(np.isin(g, shared))}
            | {"H[0]": H[0], "H[1]": H[1], "H'H": H @ H, "missing cell": z[0, 1], "its square": z[0, 1] ** 2}
            | {"log p(z | H)": -(squares + self.units * np.linalg.slogdet(covariance)[1]) / 2}
        )


PRIORS = lacsh.Priors(
    beta_variance=0.6, log_sigma2_H_mean=-0.5, log_sigma2_H_variance=0.5, log_phi_mean=1, log_phi_variance=0.8
)
TAU2, PROPENSITY = 0.1, np.array([0.2, 0.5, 0.3])  # the second is gamma, then sigma2_T


@dataclass(frozen=True)
class PolicyAndPlace:
    """Given the composite and the propensity score. The sampler is told `misstated` times the true tau2."""

    model: lacsh.Model
    misstated: float = 1
    units: int = UNITS

    @cached_property
    def problem(self) -> Problem:
        data = lacsh.simulate(self.units, 3, 1, parameters={"a": [0.9] * 3, "Sigma_Y": 0.1 * np.eye(3)}).data
        return Problem.build(data.replace(lower_is_better=[]), None, self.model, PRIORS, Settings(chains=1))

    @cached_property
    def method(self) -> Any:
        """Its proposals are tuned on unrelated data."""
        with Sampler(self.problem, 1) as sampler:
            for _ in sampler.warm_up():
                pass
        return sampler.method

    @cached_property
    def X(self) -> np.ndarray:
        return Regressors(self.problem.design).matrix(PROPENSITY[:-1], PROPENSITY[-1])

    @cached_property
    def distances(self) -> np.ndarray | None:
        return self.problem.field.distances()

    def _between_neighbours(self, state: State) -> float:
        """The field's variance."""
        return state["sigma2_H"] * self.method.nodes.lattice.semivariances(np.log([state["phi"]]))[0]

    def _covariance(self, state: State) -> np.ndarray:
        if not self.problem.field.spatial:
            return (state["sigma2_H"] + TAU2) * np.eye(self.units)
        omega = correlation(self.model.correlation, self.distances, state["phi"])
        return state["sigma2_H"] * omega + (state["sigma2_V"] + TAU2) * np.eye(self.units)

    def truth(self, rng: np.random.Generator) -> State:
        state = {
            "beta": rng.normal(0, np.sqrt(PRIORS.beta_variance), self.X.shape[1]),
            "sigma2_H": rng.lognormal(PRIORS.log_sigma2_H_mean, np.sqrt(PRIORS.log_sigma2_H_variance)),
        }
        if self.problem.field.spatial:
            state["phi"] = rng.lognormal(PRIORS.log_phi_mean, np.sqrt(PRIORS.log_phi_variance))
            state["sigma2_V"] = self._between_neighbours(state) * (1 / rng.uniform() - 1)
        return state

    def with_data(self, state: State, rng: np.random.Generator) -> State:
        noise = np.linalg.cholesky(self._covariance(state)) @ rng.standard_normal(self.units)
        return state | {"u": self.X @ state["beta"] + noise}

    def sample(
        self, data: State, start: State, rng: np.random.Generator, draws: int, thin: int
    ) -> list[State]:
        chain: Modular = self.method.chains[0]
        x = [np.log(start["sigma2_H"]), 0, 0]
        if self.problem.field.spatial:
            field, nugget = self._between_neighbours(start), start["sigma2_V"]
            x = np.log([field + nugget, nugget / field, start["phi"]])
        chain.restore(chain.state() | {"x": x})
        chain.bit_generator.state = np.random.SFC64(rng.integers(2**63)).state
        if chain.propensity is not None:
            chain.draws_propensity, chain.propensity.state = False, PROPENSITY
        chain.hold(data["u"], self.misstated * TAU2)
        layout = self.problem.layout
        rows = np.empty((draws, layout.width))
        chain.advance(rows, thin)
        return [
            {name: layout.take(name, row) for name in data if name != "u"} | {"u": data["u"]} for row in rows
        ]

    def quantities(self, state: State) -> dict[str, float]:
        covariance, residuals = self._covariance(state), state["u"] - self.X @ state["beta"]
        squares = residuals @ np.linalg.solve(covariance, residuals)
        variances = {name: state[name] for name in ("sigma2_H", "phi", "sigma2_V") if name in state}
        return (
            {f"beta[{k}]": b for k, b in enumerate(state["beta"])}
            | variances
            | {f"log {name} squared": np.log(x) ** 2 for name, x in variances.items()}
            | {"beta'beta": state["beta"] @ state["beta"], "squares": squares}
            | {"log p(u)": -(squares + np.linalg.slogdet(covariance)[1]) / 2}
        )


Module = IndexModule | PolicyAndPlace
MIXED = IndexModule((0, 0, 0, 1, 1, 2), ("plain", "yes/no", "ceiling", "yes/no", "yes/no", "ordinal"))
SPATIAL = PolicyAndPlace(lacsh.Model.named("quadratic", "exponential"))
MODULES: dict[str, Module] = {
    "index, lone metrics": IndexModule((0, 1, 2, 3), ("plain", "yes/no", "ceiling", "plain")),
    "index, three pillars": MIXED,
    "index, two pillars": IndexModule((0, 0, 1, 1, 1), ("plain", "ordinal", "plain", "yes/no", "plain")),
    "index, summarised": IndexModule((0, 0, 1, 2), ("plain", "ceiling", "plain", "plain"), units=24),
    "policy and place, quadratic": SPATIAL,
    "policy and place, Matern, no treatment": PolicyAndPlace(lacsh.Model((), "matern32")),
    "policy and place, no space": PolicyAndPlace(lacsh.Model(("T", "R"), "none")),
}
CONTROLS: dict[str, Module] = {
    "control: index, wrong prior": replace(MIXED, misstated=1.5),
    "control: index, heaps taken as points": replace(MIXED, sees_heaps=False),
    "control: policy and place, wrong noise": replace(SPATIAL, misstated=5),
}
