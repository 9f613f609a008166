"""The sparse field's order, neighbours, factor and Gram matrix, against dense algebra."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lacsh._kernels.correlation import correlation
from lacsh._kernels.linalg import pad
from lacsh._kernels.sparse import SparseField
from lacsh._kernels.vecchia import Vecchia, factor_rows
from lacsh.model.places import NEIGHBOURS, Places

families = pytest.mark.parametrize("name", ["exponential", "matern32", "matern52"])


def scattered(count, table=False):
    """Half of them are in one tight cluster."""
    points = np.random.default_rng(0).random((count, 2)) * np.where(np.arange(count) % 2, 1, 0.01)[:, None]
    return Places(cdist(points, points) if table else points, table), cdist(points, points)


@pytest.mark.parametrize("table", [False, True])
def test_each_unit_is_conditioned_on_near_units_that_come_before_it(table):
    places, km = scattered(700, table)
    order, members = places.conditioning.order, places.conditioning.members
    own = np.arange(700)[:, None]
    assert sorted(order) == list(range(700)) and (members[:, -1:] == own).all() and (members <= own).all()
    assert ((members[:, :-1] < own).sum(axis=1) == np.minimum(own[:, 0], NEIGHBOURS)).all()
    earlier = np.where(own > own.T, km[np.ix_(order, order)], np.inf)
    assert (members[1:, 0] == earlier.argmin(axis=1)[1:]).all()


@families
def test_the_factor_is_exact_when_every_earlier_unit_is_a_neighbour(name):
    places, km = scattered(NEIGHBOURS + 1)
    A, diagonal = places.conditioning.factor(name, 3.0, 0.4)
    C = np.eye(len(km)) + 3 * correlation(name, km, 0.4)
    np.testing.assert_allclose((A.T @ A).toarray(), np.linalg.inv(C), atol=1e-12)
    assert -2 * np.log(diagonal).sum() == pytest.approx(np.linalg.slogdet(C)[1])


def test_the_factor_of_many_units_is_close_and_more_neighbours_are_what_make_it_so():
    places, km = scattered(700)
    C, conditioning = np.eye(700) + 30 * np.exp(-km / 0.2), places.conditioning

    def divergence(kept):
        """Kullback and Leibler's, whose trace term is zero for any Vecchia factor."""
        members = np.where(np.arange(16) < kept, conditioning.order[conditioning.members], -1)
        members = np.where(conditioning.members == conditioning.members[:, -1:], -1, members)
        members[:, -1] = conditioning.order
        rows = factor_rows("exponential", places.apart(members), 30, 0.2)
        return -np.log(rows[:, -1]).sum() - np.linalg.slogdet(C)[1] / 2

    assert 0 < divergence(NEIGHBOURS) < divergence(5) / 2 < divergence(0) / 20


def test_distances_that_no_map_has_give_no_factor():
    apart = np.full((1, 120), 5.0)
    apart[0, :15] = 1e-3  # one member is next to all the others, which are far apart
    assert np.isnan(factor_rows("exponential", apart, 100, 1)).all()


@families
@pytest.mark.parametrize(("units", "columns", "count"), [(30, 3, 31), (1100, 7, 15), (600, 19, 23)])
def test_the_gram_matrix_is_the_factors_at_a_node_and_close_to_it_between(name, units, columns, count):
    places = replace(scattered(units)[0], count=count)
    X = np.random.default_rng(1).standard_normal((columns, units))

    def gap(spacing, along):
        lattice = Vecchia(name, places.conditioning, places.lags[1], -8, 1)
        lattice.spacing, x, log_phi = spacing, 0.5 + along * spacing / 2, -3 + along * spacing
        ratio = np.exp(x) / lattice.semivariances(np.array([log_phi]))[0]
        A, diagonal = places.conditioning.factor(name, ratio, np.exp(log_phi))
        gram, log_det = SparseField(lattice, pad(X), 1)._test_products(pad(X), ratio, log_phi)
        exact = (A @ X.T).T @ (A @ X.T)
        return np.abs(gram - exact).max() / exact.max() + abs(log_det + 2 * np.log(diagonal).sum()) / units

    assert gap(0.25, 0) < 2 * (count + 1) * np.finfo(np.float32).eps  # each entry sums so many such numbers
    assert gap(1 / 16, 0.5) < gap(1 / 2, 0.5) / 16  # 64 times less, if it falls as the spacing's square


def test_nodes_past_the_budget_are_dropped_and_built_again_alike():
    places, _ = scattered(30)
    lattice = Vecchia("exponential", places.conditioning, places.lags[1], -8, 1, budget=0)
    first = lattice.node(0, 0)
    assert lattice.node(0, 0) is first
    for x in range(1, 17):
        lattice.node(x / 4, 0)
    assert lattice.node(0, 0) is not first and np.array_equal(lattice.node(0, 0), first)
