"""Starting and tuning the default model's sampler."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np

from lacsh._kernels.chain import EXPLORING_WALK_SHARE, WALK_SHARE
from lacsh._kernels.mixture import Mixture
from lacsh._kernels.modular import Modular
from lacsh.model.index.compact import effort
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.model.problem import Problem
from lacsh.sampling import cut
from lacsh.sampling.method import Method, Stage
from lacsh.sampling.mixtures import WIDE_SHARE, fit_mixture
from lacsh.sampling.nodes import Refinement
from lacsh.sampling.peaks import peak
from lacsh.sampling.proposals import autocorrelation

# The index's draws must not depend on the rest of the model, so neither may its warm-up's length and chains.
WARMUP = 500
START_RANGES = (0.6, 0.2, 0.95, 0.8)  # a chain each: 0 is far below the shortest distance, and 1 the longest
START_VARIANCE = 0.3  # between neighbours, in index units, shared equally by the field and the nugget
START_SCATTER = 0.3  # of the logs of the index's parameters, about the ruler's point
WARMUP_SWEEPS = 3  # of each module, per iteration
WALKING_SWEEPS = 6  # of the variances, while they walk from the peaks
INDEX_MEMORY, MOST_INDEX_SWEEPS = 0.2, 6  # the autocorrelation between kept draws that its sweeps aim for
MOST_SWEEPS = 16
LAGGING = 15  # in log density behind the best chain, which chance does not explain
MIXTURE = ("weights", "centres", "scales")
SHARE, RANGE = 1, 2  # the coordinates of the nugget's share and of log phi, which end in plateaus
# A piece of the proposals reaches along each plateau that is no further below the draws than this, at REACH.
EDGE_SHARE, EDGE_FALL, REACH = 0.03, 8, 3
NARROW = 0.2  # with a smaller sd in a logarithm, its plateaus are further below than that
OUTERMOST = 0.15  # of the draws, from which it starts


class ModularMethod(Method):
    refinement: Any = Refinement
    wide_share: float = WIDE_SHARE
    edges: tuple[int, ...] = (SHARE,)  # every mixture has pieces at the ends of the range

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, round(WARMUP * effort(len(problem.data.indexed), least=0.4)))
        lattice = problem.field.lattice(problem.design.fixed)
        self.nodes = self.refinement(lattice, problem.settings.spacing)
        self.mixture: list[np.ndarray] = []
        assert isinstance(problem.measurement, IndexMeasurement)
        self.index_sweeps = 1 if problem.measurement.rows.summary_sweeps else WARMUP_SWEEPS
        self.chains = [
            Modular(self.stream(c, 1), self.stream(c), problem, lattice)
            for c in range(max(problem.settings.chains, len(START_RANGES)))
        ]

    def stages(self) -> list[Stage]:
        return [
            Stage("settle the index", 0.3, before=self._disperse, after=self._set_index_aside),
            Stage("walk", 0.08, before=self._climb),
            Stage("walk further", 0.08, after=self._regroup),
            Stage("refine the lattice", 0.1, before=self._fit_mixture, after=self._refine_lattice),
            Stage("map the variances", 0.24, before=self._fit_mixture, after=self._settle),
            Stage("judge the cut", 0.2, after=self._take_index_back),
        ]

    def _disperse(self) -> None:
        for c, chain in enumerate(self.chains):
            state, rng = chain.state(), np.random.Generator(chain.index.bit_generator)
            for name in ("s2", "A", "v"):
                state[name] *= np.exp(
                    START_SCATTER * rng.standard_normal(1 if name == "A" else state[name].shape)
                )
            log_phi = (
                self.nodes.log_phi_at(START_RANGES[c % len(START_RANGES)])
                if self.problem.field.spatial
                else 0
            )
            chain.restore(state | {"x": [np.log(START_VARIANCE), 0, log_phi]})
            chain.index.sweeps = self.index_sweeps
        self.set_all(regresses=False, sweeps=WARMUP_SWEEPS, walk_share=EXPLORING_WALK_SHARE)

    def _set_index_aside(self) -> None:
        """The index goes on, to feed the later stages, but sampling starts from where it is now."""
        slow = [self.take(name) for name in ("A", "v", "sigma2_Y") if name in self.problem.layout.slices]
        if not self.problem.measurement.compact:  # a unit's H follows its latent cells
            slow.append(self._health())
        watched = np.concatenate(slow, axis=-1)[:, self.rows.shape[1] // 3 :]
        # Less two standard errors, since the largest of many estimates would otherwise be mostly noise.
        memory = autocorrelation(watched, 1).max() - 2 / np.sqrt(watched[..., 0].size)
        needed = self.index_sweeps * np.log(INDEX_MEMORY) / np.log(np.clip(memory, 0.05, 0.99))
        self.index_sweeps = int(min(np.ceil(needed), MOST_INDEX_SWEEPS))
        self._indices = [(chain.index.state(), chain.index.bit_generator.state) for chain in self.chains]
        self.set_all(regresses=True)

    def _climb(self) -> None:
        """A walk is slow to find a sharp peak, so the chains start on the peaks above two of their starts."""
        if self.problem.measurement.compact:
            height, size = self.chains[0].heights(), self.chains[0].walk.size
            peaks = [peak(height, chain.state()["x"], size) for chain in self.chains[1:3]]
            for c, chain in enumerate(self.chains):
                chain.restore(chain.state() | {"x": peaks[c % 2]})
            self.set_all(sweeps=WALKING_SWEEPS)

    def _regroup(self) -> None:
        """A chain that lags far behind, on a plateau of no weight, joins the best."""
        heights, points = zip(*((chain.heights(), chain.state()["x"]) for chain in self.chains), strict=True)
        best = int(np.argmax([height(x) for height, x in zip(heights, points, strict=True)]))
        # The chains hold different composites, so each is judged on its own at the best chain's point.
        for c, chain in enumerate(self.chains):
            if heights[c](points[best]) >= heights[c](points[c]) + LAGGING:
                chain.restore(chain.state() | {"x": points[best]})
                self.rows[c] = self.rows[best]
        self.set_all(sweeps=WARMUP_SWEEPS)

    def _refine_lattice(self) -> bool:
        noise = self.take("tau2") + (self.take("sigma2_V") if self.problem.field.spatial else 0)
        if refined := self.nodes.halve(self._coordinates()[..., -1], np.log(self.take("sigma2_H") / noise)):
            for chain in self.chains:
                chain.restore(chain.state())
        return refined

    def _fit_mixture(self) -> None:
        self._propose_about(np.concatenate(self._coordinates()))

    def _propose_about(self, points: np.ndarray) -> None:
        self.use([part[None] for part in self._mixture(points)])

    def _mixture(self, points: np.ndarray) -> tuple[Any, ...]:
        """With a piece along each plateau, where a chain would otherwise stick."""
        height, (weights, centres, scales) = self.chains[0].heights(), fit_mixture(points, self.wide_share)
        for axis, side in product(self.edges if self.problem.field.spatial else (), (-1, 1)):
            start = points[np.argsort(-side * points[:, axis])[: int(OUTERMOST * len(points))]].mean(axis=0)
            further, scale = start + side * REACH * np.eye(3)[axis], 2 * np.diag(points.var(axis=0))
            scale[axis, axis] += REACH**2
            is_near = points[:, axis].std() > NARROW and height(further) > height(start) - EDGE_FALL
            share = EDGE_SHARE * is_near
            weights = np.append((1 - share) * weights, share)
            centres, scales = np.vstack([centres, (start + further) / 2]), np.vstack([scales, scale[None]])
        return weights, centres, scales

    def _settle(self) -> None:
        self._fit_mixture()
        self.set_all(sweeps=1, walk_share=WALK_SHARE)

    def _take_index_back(self) -> None:
        for chain, (state, position) in zip(self.chains, self._indices, strict=True):
            chain.index.restore(state)
            chain.index.bit_generator.state = position

    def _health(self) -> np.ndarray:
        """The last stage's draws of H, for every unit of the index."""
        return self.rows[..., self.problem.layout.start("H") + self.problem.measurement.unit_columns]

    def _coordinates(self) -> np.ndarray:
        """The last stage's draws of the x of src/modular.pyx."""
        if self.problem.measurement.compact:
            variance = self.take("H_moments")[..., 1] ** 2
        else:
            variance = self._health().var(axis=-1, ddof=1)
        field = self.take("sigma2_H") / variance
        if not self.problem.field.spatial:
            return np.log(field)[..., None]
        log_phi, nugget = np.log(self.take("phi")), self.take("sigma2_V") / variance
        field *= self.nodes.lattice.semivariances(log_phi.ravel()).reshape(log_phi.shape)
        return np.stack([np.log(field + nugget), np.log(nugget / field), log_phi], axis=-1)

    def use(self, mixture: list[np.ndarray]) -> None:
        self.mixture, kernel = mixture, Mixture(*mixture)
        for chain in self.chains:
            chain.propose_from(kernel)

    def tuning(self) -> dict[str, Any]:
        acceptance = self.acceptance()
        needed = cut.sweeps_needed(self._coordinates(), acceptance, len(self.problem.data.units))
        sweeps = self.problem.settings.sweeps or int(
            np.clip(np.round(needed), cut.FEWEST_SWEEPS, MOST_SWEEPS)
        )
        return {
            "sweeps": sweeps,
            "index_sweeps": self.index_sweeps,
            "acceptance": acceptance,
        } | self.nodes.tuning()

    def apply(self, tuning: dict[str, Any]) -> None:
        for chain in self.chains:
            chain.sweeps, chain.index.sweeps = tuning["sweeps"], tuning["index_sweeps"]
            chain.walk.learning = False

    def shared_state(self) -> dict[str, Any]:
        return dict(zip(MIXTURE, self.mixture, strict=True)) | self.nodes.state()

    def restore_shared(self, state: dict[str, np.ndarray]) -> None:
        self.nodes.restore(state)
        self.use([state[name] for name in MIXTURE])
