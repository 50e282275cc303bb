"""Differential evolution, against known optima and SciPy."""

import numpy as np
import pytest
from scipy import optimize

from sensorkiln.algorithms.evolution import differential_evolution
from sensorkiln.errors import InputError

both_forms = pytest.mark.parametrize("adaptive", [True, False])


def camel(points):
    x, y = points.T
    return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + (4 * y**2 - 4) * y**2


@both_forms
def test_finds_rosenbrocks_minimum(adaptive):
    found = differential_evolution(
        lambda x: optimize.rosen(x.T), [-2, -2], [2, 2], adaptive=adaptive, n_evaluations=4000
    )
    np.testing.assert_allclose(found.point, 1, atol=1e-3)


@both_forms
def test_agrees_with_scipy_among_local_minima(adaptive):
    theirs = optimize.differential_evolution(camel, [(-3, 3), (-2, 2)], seed=0)
    ours = differential_evolution(camel, [-3, -2], [3, 2], adaptive=adaptive, n_evaluations=2000)
    assert ours.cost == pytest.approx(theirs.fun, abs=1e-5)
    assert (ours.n_second_mutations > 0) == adaptive


@both_forms
def test_keeps_to_budget_and_bounds_and_never_loses_the_best(adaptive):
    tried = []

    def cost(points):
        tried.extend(points)
        return 100 + camel(points)

    found = differential_evolution(cost, [0.5, 1], [3, 1], adaptive=adaptive, n_evaluations=333)
    points = np.array(tried)
    assert len(points) == found.n_evaluations == 333
    assert (points >= [0.5, 1]).all()
    assert (points <= [3, 1]).all()
    assert found.cost == (100 + camel(points)).min()


def test_second_mutation_leaves_a_plateau_for_a_narrow_well(monkeypatch):
    def cost(points):
        return np.where(abs(points[:, 0] - 0.8) < 0.02, 0, 1 + (points[:, 0] - 0.5) ** 2)

    def successes():
        runs = (differential_evolution(cost, [0], [1], n_members=5, seed=s) for s in range(10))
        return sum(run.cost == 0 for run in runs)

    assert successes() == 10
    monkeypatch.setattr("sensorkiln.algorithms.evolution.SHAKEN_SHARE", 0)
    assert successes() < 8


def test_undefined_costs_lose():
    found = differential_evolution(lambda x: np.where(x[:, 0] < 2, np.nan, x[:, 0]), [0], [5])
    assert found.cost == pytest.approx(2, abs=1e-2)


@pytest.mark.parametrize(
    ("low", "high", "n_members"),
    [([0], [1, 1], 9), ([1], [0], 9), ([0], [np.inf], 9), ([], [], 9), ([0], [1], 4)],
)
def test_bad_arguments_are_refused(low, high, n_members):
    with pytest.raises(InputError):
        differential_evolution(camel, low, high, n_members=n_members)
