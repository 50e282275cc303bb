"""The swarms on functions with known optima."""

import numpy as np
import pytest
from scipy.optimize import rosen

from sensorkiln.algorithms.swarm import roulette, standard_swarm, two_mode_swarm
from sensorkiln.errors import InputError

BOX = (np.full(2, -4.0), np.full(2, 4.0))
START = np.array([-2.0, 3.0])


@pytest.fixture(params=[two_mode_swarm, standard_swarm])
def swarm(request):
    return request.param


def rastrigin(points):
    return (points**2 + 10 - 10 * np.cos(2 * np.pi * points)).sum(axis=1)


@pytest.mark.parametrize(
    ("objective", "optimum"), [(rastrigin, 0), (lambda points: rosen(points.T), 1)]
)
def test_finds_known_optima(swarm, objective, optimum):
    found = [swarm(objective, START, BOX, n_evaluations=4000, seed=seed) for seed in range(5)]
    assert np.median([np.abs(result.position - optimum).max() for result in found]) < 0.01


@pytest.mark.parametrize("budget", [1, 21, 777])
def test_keeps_to_budget_and_box_and_never_loses_the_best(swarm, budget):
    seen = []

    def slope(points):
        seen.extend(points.copy())
        return points.sum(axis=1)

    result = swarm(slope, START, BOX, n_evaluations=budget, seed=0)
    assert len(seen) == budget
    assert np.abs(seen).max() <= 4
    np.testing.assert_array_equal(seen[0], START)
    np.testing.assert_array_equal(result.history, np.minimum.accumulate(np.sum(seen, axis=1)))
    assert result.value == result.position.sum() == result.history[-1]


def test_points_without_a_value_are_avoided(swarm):
    def holed(points):
        return np.where(points[:, 0] < -1.5, np.nan, (points**2).sum(axis=1))

    assert swarm(holed, START, BOX, n_evaluations=2000, seed=0).value < 1e-4


def test_bad_arguments_are_refused(swarm):
    with pytest.raises(InputError, match="bounds"):
        swarm(rastrigin, 2 * START, BOX, n_evaluations=10, seed=0)
    with pytest.raises(InputError, match="evaluation"):
        swarm(rastrigin, START, BOX, n_evaluations=0, seed=0)


@pytest.mark.parametrize(
    ("values", "odds"), [([1, 3, 4, np.inf], [0.75, 0.25, 0, 0]), ([2, 2, 2, 2], [0.25] * 4)]
)
def test_roulette_odds(values, odds):
    drawn = roulette(np.tile(np.array(values, float), (20_000, 1)), np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(drawn, minlength=4) / len(drawn), odds, atol=0.01)
