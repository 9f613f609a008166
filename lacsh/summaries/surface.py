"""What policy and place say of the fitted units' H before each one's own nugget: X beta plus the field."""

from __future__ import annotations

import numpy as np

from lacsh._kernels.population import Population, means
from lacsh.sampling.workers import one_blas_thread
from lacsh.summaries.sample import Sample, once_per_sample
from lacsh.summaries.spatial import Nodes


def _propensity(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    if sample.problem.model.has_propensity:
        return sample["gamma"], sample["sigma2_T"][:, 0]
    return np.empty((0, 0)), np.empty(0)


def regression(sample: Sample) -> np.ndarray:
    """X beta, as (draw, unit)."""
    return means(sample.problem.design, sample["beta"], *_propensity(sample))


@once_per_sample
def surface(sample: Sample) -> np.ndarray:
    """As (draw, unit). In the joint model it is H itself; the default's is drawn given the composite."""
    if sample.problem.joint:
        return sample["H"]
    nodes, mu, rng = Nodes(sample), regression(sample).copy(), sample.generator("surface")
    residuals, noise = sample.composite() - mu, sample["tau2"] + sample.nugget
    ratio, normals = (sample["sigma2_H"] / noise)[:, 0], rng.standard_normal(mu.shape)
    with one_blas_thread():
        for node, draws in nodes:
            given = (nodes.log_phi, ratio, noise[:, 0], residuals, normals)
            mu[draws] += nodes.lattice.draw_fields(node, *(x[draws] for x in given))
    return mu


def smoothed_health(sample: Sample) -> np.ndarray:
    """The default model's H given policy and place too, as (draw, unit): the surface plus a nugget."""
    tau2, below = sample["tau2"], surface(sample)
    own = sample.nugget / (sample.nugget + tau2)
    noise = np.sqrt(own * tau2) * sample.generator("nugget").standard_normal(below.shape)
    return below + own * (sample.composite() - below) + noise


def population(sample: Sample) -> Population:
    return Population(sample.problem.design, sample["beta"], *_propensity(sample))
