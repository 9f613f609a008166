"""The default model's two modules in NumPyro, each with all that can be integrated out.

NUTS cannot cut feedback, so the form "policy" holds the composite, its noise and the propensity score fixed,
and does not draw beta. Both spare it work that lacsh does.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from peers.density import Array, Point
from peers.run import Draws, Run, Tuning, cpu_seconds
from peers.with_numpyro import gaussian, nuts

VAGUE = 100.0  # the variance of the priors on A, beta, log sigma2_H and log phi


class Index:
    """The metrics' likelihood needs only their cross-products, since the example has no gaps."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self.z, self.pillar, self.priors = arrays["z"], arrays["pillar"], arrays["priors"]
        self.members = (self.pillar[:, None] == np.unique(self.pillar)).astype(float)
        self.sizes, self.products = self.members.sum(axis=0), self.z.T @ self.z
        self.shared = np.flatnonzero(self.sizes > 1)
        self.free = np.flatnonzero(np.diff(self.pillar, prepend=-1) == 0)  # each pillar's first l is the base
        first = np.searchsorted(self.pillar, self.pillar)
        self.start = {
            "A": np.log(arrays["A"]),
            "l": np.log(arrays["l"] / arrays["l"][first])[self.free],
            "s2": np.log(arrays["s2"]),
            "v": np.log(arrays["v"][self.shared]),
        }

    def parameters(self, point: Point) -> tuple[Array, ...]:
        raw = jnp.ones(len(self.pillar)).at[self.free].set(jnp.exp(point["l"]))
        l = raw * (self.members @ (self.sizes / (raw @ self.members)))
        v = jnp.zeros(len(self.sizes)).at[self.shared].set(jnp.exp(point["v"]))
        return jnp.exp(point["A"]), l, jnp.exp(point["s2"]), v

    def evidence(self, point: Point) -> tuple[Array, ...]:
        A, l, s2, v = self.parameters(point)
        q = (l * l / s2) @ self.members
        k = 1 / (1 + v * q)
        return k, (self.members @ (A * k)) * l / s2, 1 + (A * A) @ (q * k)

    def potential(self, point: Point) -> Array:
        (A, l, s2, v), (k, slopes, precision) = self.parameters(point), self.evidence(point)
        s2_shape, s2_scale, v_shape, v_scale = self.priors
        within = (self.products * (self.pillar[:, None] == self.pillar)) @ (l / s2) * (l / s2)
        trace = np.diag(self.products) @ (1 / s2) - (v * k) @ (within @ self.members)
        trace -= slopes @ self.products @ slopes / precision
        log_det = point["s2"].sum() - jnp.log(k).sum() + jnp.log(precision)
        prior = (s2_shape * point["s2"] + s2_scale / s2).sum() + (A * A / (2 * VAGUE) - point["A"]).sum()
        prior += (v_shape * point["v"] + v_scale * jnp.exp(-point["v"])).sum() - jnp.log(l).sum()
        return (len(self.z) * log_det + trace) / 2 + prior

    def draw_back(self, kept: Point, rng: np.random.Generator) -> Draws:
        A, l, s2, v = (np.asarray(x) for x in jax.vmap(jax.vmap(self.parameters))(kept))
        _, slopes, precision = (np.asarray(x) for x in jax.vmap(jax.vmap(self.evidence))(kept))
        mean = slopes @ self.z.T / precision[..., None]
        H = mean + rng.standard_normal(mean.shape) / np.sqrt(precision[..., None])
        return {"H": H, "a": A[..., self.pillar] * l, "sigma2_Y": s2, "v": v[..., self.shared]}


class Policy:
    """In lacsh's own coordinates, which straighten the plateau in phi."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self.u, self.D, self.lag = arrays["u"], arrays["D"], arrays["lag"]
        self.rest = arrays["tau2"] * np.eye(len(self.u)) + VAGUE * arrays["X"] @ arrays["X"].T
        self.start = {"x": np.array([-3.0, -1.0, 2.0])}

    def variances(self, x: Array) -> tuple[Array, Array, Array]:
        total, share, phi = jnp.exp(x[..., 0]), jax.nn.sigmoid(x[..., 1]), jnp.exp(x[..., 2])
        return total * (1 - share) / -jnp.expm1(-self.lag / phi), total * share, phi

    def potential(self, point: Point) -> Array:
        x = point["x"]
        sigma2, nugget, phi = self.variances(x)
        covariance = sigma2 * jnp.exp(-self.D / phi) + nugget * np.eye(len(self.u)) + self.rest
        prior = (
            (jnp.log(sigma2) ** 2 + x[2] ** 2) / (2 * VAGUE) + jax.nn.softplus(x[1]) + jax.nn.softplus(-x[1])
        )
        return sum(gaussian(covariance, self.u)) / 2 + prior

    def draw_back(self, kept: Point, rng: np.random.Generator) -> Draws:
        return dict(
            zip(("sigma2_H", "sigma2_V", "phi"), map(np.asarray, self.variances(kept["x"])), strict=True)
        )


def sample(folder: Path, tuning: Tuning) -> Run:
    with np.load(folder / "default.npz") as arrays:
        module = {"index": Index, "policy": Policy}[tuning.form](dict(arrays))
    rng = np.random.default_rng(tuning.seed)
    points = [
        {name: x + 0.1 * rng.standard_normal(x.shape) for name, x in module.start.items()}
        for _ in range(tuning.chains)
    ]
    kept, compiled, warm, divergences = nuts(module.potential, points, tuning)
    sampled = cpu_seconds()  # drawing back would be mostly compilation, so it is not charged
    return Run(module.draw_back(kept, rng), compiled, warm - compiled, sampled - warm, divergences)
