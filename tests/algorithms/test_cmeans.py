"""C-means against scikit-fuzzy and SciPy, on simulated clusters."""

import numpy as np
import pytest
import skfuzzy
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from sensorkiln.algorithms.cmeans import fuzzy_cmeans, memberships, restarted_cmeans
from sensorkiln.errors import InputError

MEANS = np.array([[-3.0, 0.0], [0.0, 3.0], [3.0, -1.0]])


def blobs(n_rows=300):
    return MEANS[np.arange(n_rows) % 3] + np.random.default_rng(0).normal(0, 0.7, (n_rows, 2))


@pytest.mark.parametrize("fuzzifier", [1.5, 2.0, 3.0])
def test_agrees_with_scikit_fuzzy_over_several_blocks(fuzzifier):
    rows = blobs(25_000)
    centres, shares, _, _, objectives, *_ = skfuzzy.cmeans(rows.T, 3, fuzzifier, 1e-7, 200, seed=0)
    order = np.argsort(centres[:, 0])
    found = fuzzy_cmeans(rows, rows[:3], fuzzifier=fuzzifier, tolerance=1e-9)
    assert found.converged
    np.testing.assert_allclose(found.centres, centres[order], atol=1e-6)
    assert found.objective == pytest.approx(objectives[-1])
    ours = memberships(rows, found.centres, fuzzifier=fuzzifier)
    np.testing.assert_allclose(ours, shares[order].T, atol=1e-6)


def test_kernel_centres_minimise_the_kernel_objective():
    rows = blobs()

    def objective(flat):
        distances = 2 * (np.hypot(cdist(rows, flat.reshape(3, 2)), 0.5) - 0.5)
        return (1 / (1 / distances).sum(axis=1)).sum()

    best = minimize(objective, MEANS.ravel())
    found = fuzzy_cmeans(rows, rows[:3], softness=0.5, tolerance=1e-9)
    np.testing.assert_allclose(found.centres.ravel(), best.x, atol=1e-5)
    assert found.objective == pytest.approx(best.fun)


def test_an_offset_changes_nothing():
    rows = blobs()
    moved = fuzzy_cmeans(rows + 1e8, rows[:3] + 1e8).centres - 1e8
    np.testing.assert_allclose(moved, fuzzy_cmeans(rows, rows[:3]).centres, atol=1e-6)


def test_running_out_of_rounds_is_told():
    found = fuzzy_cmeans(blobs(), blobs()[:9:3], max_rounds=2)
    assert (found.converged, found.n_rounds) == (False, 2)


def test_restarts_escape_poor_starts():
    grid = 3.0 * np.indices((4, 4)).reshape(2, -1).T
    rows = np.repeat(grid, 15, axis=0) + np.random.default_rng(0).normal(0, 0.5, (240, 2))
    least = fuzzy_cmeans(rows, grid).objective

    def worst(n_starts):
        runs = (restarted_cmeans(rows, 16, n_starts=n_starts, seed=seed) for seed in range(10))
        return max(run.objective for run in runs)

    assert worst(1) > 1.05 * least
    assert worst(8) == pytest.approx(least, rel=1e-4)


def test_few_distinct_rows_give_few_centres():
    found = restarted_cmeans(np.tile(MEANS, (4, 1)), 5, n_starts=2, seed=0)
    np.testing.assert_allclose(memberships(MEANS, found.centres), np.eye(3), atol=1e-9)


@pytest.mark.parametrize("setting", [{"fuzzifier": 1.0}, {"softness": 0.0}])
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        fuzzy_cmeans(blobs(), MEANS, **setting)
