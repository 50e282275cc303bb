"""The kernel c-means multi-model. All data here is simulated."""

from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

from sensorkiln import KFCMLSSVMRegressor
from sensorkiln.algorithms.cmeans import restarted_cmeans
from sensorkiln.algorithms.local_machines import LocalMachine
from sensorkiln.algorithms.nested_folds import inner_folds
from sensorkiln.data.splits import group_folds
from sensorkiln.errors import InputError


def wavy(n_rows=60):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 2))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return X, np.column_stack([np.sin(X[:, 0]), X[:, 1] + rng.normal(size=n_rows)])


def textbook(X, y, weights, sigma, gamma, fresh):
    """Solve the weighted LS-SVM's bordered system."""
    X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]

    def kernel(rows):
        return np.exp(-cdist(rows, X, "sqeuclidean") / (2 * sigma**2))

    system = np.pad(kernel(X) + np.diag(1 / (gamma * weights)), (1, 0), constant_values=1)
    system[0, 0] = 0
    solution = np.linalg.solve(system, np.r_[0, y])
    return solution[0] + kernel(fresh) @ solution[1:]


@pytest.mark.parametrize("assignment", ["soft", "hard"])
def test_output_is_the_membership_weighted_sum_of_textbook_machines(assignment):
    X, Y = wavy()
    sigmas, gammas = [0.7, 1.5], [[50.0, 2.0], [300.0, 0.5]]
    fitted = KFCMLSSVMRegressor(2, softness=0.5, assignment=assignment, sigma=sigmas, gamma=gammas)
    centres = fitted.fit(X, Y).model_.centres

    def shares(rows):
        inverse = 1 / (np.hypot(cdist(centres, rows), 0.5) - 0.5)
        return inverse / inverse.sum(axis=0)

    fresh = X + 0.1
    weights = shares(X) if assignment == "soft" else shares(X).round()
    for target, y in enumerate(Y.T):
        local = [textbook(X, y, weights[c], sigmas[c], gammas[c][target], fresh) for c in (0, 1)]
        expected = (shares(fresh) * local).sum(axis=0)
        np.testing.assert_allclose(fitted.predict(fresh)[:, target], expected, atol=1e-4)


@pytest.mark.parametrize("adaptive", [True, False])
def test_tuning_finds_what_trying_everything_finds(adaptive):
    X, Y = wavy()
    weights, folds = np.linspace(0.1, 1, len(X)), list(KFold(3).split(X))
    sigmas, gammas = np.array([0.3, 1, 3]), np.logspace(-1, 3, 5)

    def error(y, sigma, gamma):
        guesses = [textbook(X[a], y[a], weights[a], sigma, gamma, X[b]) for a, b in folds]
        return weights @ (np.concatenate(guesses) - y) ** 2

    errors = np.array([[[error(y, s, g) for g in gammas] for y in Y.T] for s in sigmas])
    best = errors.min(axis=2).sum(axis=1).argmin()
    options = np.column_stack([gammas, gammas])
    choice = LocalMachine(X, weights, 60, 0).tune(Y, folds, sigmas, options, adaptive).choice
    assert choice.sigma == sigmas[best]
    np.testing.assert_array_equal(choice.gammas, gammas[errors[best].argmin(axis=1)])
    assert choice.gammas[0] > choice.gammas[1], "the noisy target should be smoothed more"


@pytest.mark.parametrize("n_groups", [2, 5])
def test_a_groups_targets_reach_its_held_out_predictions_by_no_route(n_groups):
    X, Y = wavy()
    groups = np.arange(len(X)) % n_groups
    estimator = KFCMLSSVMRegressor(cv=group_folds(groups))
    before, own = estimator.fit(X, Y).held_out_, groups == 0
    Y[own] = Y[own][::-1]
    after = estimator.fit(X, Y).held_out_
    np.testing.assert_allclose(after[own], before[own], atol=1e-6)
    assert abs(after - before)[~own].max() > 0.1


@pytest.mark.parametrize("n_groups", [3, 5, 12])
def test_inner_folds_keep_groups_whole(n_groups):
    groups = np.arange(60) % n_groups
    folds = [(np.flatnonzero(groups != g), np.flatnonzero(groups == g)) for g in range(n_groups)]
    inner = inner_folds(folds, 1)
    assert len(inner) == min(n_groups - 1, 4)
    for train, test in inner:
        assert not set(groups[train]) & set(groups[test])
        np.testing.assert_array_equal(np.union1d(train, test), folds[1][0])


def test_validation_chooses_several_clusters_only_where_they_pay():
    rng = np.random.default_rng(0)
    x, phase = rng.uniform(-1, 1, 150), rng.integers(2, size=150)
    X, noise = (x + 8 * phase)[:, None], rng.normal(0, 0.02, 150)
    estimator = KFCMLSSVMRegressor(None, max_vectors=12, cv=3)
    assert estimator.fit(X, np.sin(5 * x) + noise).chosen_["n_rules"] > 1
    assert max(len(machine.vectors) for machine in estimator.model_.machines) <= 12
    assert estimator.fit(x[:, None], x + noise).chosen_["n_rules"] == 1


def test_restarts_remove_the_dependence_on_first_centres():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(7, 2)), 12, axis=0) + rng.normal(0, 0.05, (84, 2))

    def spread(n_starts):
        given = partial(KFCMLSSVMRegressor, n_starts=n_starts, sigma=1, gamma=1)
        fits = (given(random_state=seed).fit(X, X[:, 0]) for seed in range(8))
        return np.ptp([np.sort(fit.model_.centres[:, 0]) for fit in fits], axis=0).max()

    assert spread(20) < 0.01 < 0.1 < spread(1)


def test_a_clustering_that_did_not_converge_says_so(monkeypatch):
    hurried = partial(restarted_cmeans, max_rounds=1)
    monkeypatch.setattr("sensorkiln.estimators.kfcm_lssvm.restarted_cmeans", hurried)
    with pytest.warns(ConvergenceWarning):
        KFCMLSSVMRegressor(sigma=1, gamma=1).fit(*wavy())


@pytest.mark.parametrize(
    "settings",
    [
        {"n_rules": 0},
        {"softness": 0},
        {"n_starts": 0},
        {"assignment": "firm"},
        {"optimiser": "grid"},
        {"max_vectors": 1.5},
        {"sigma": [1, 2]},
        {"sigma": [1, 2], "n_rules": None},
        {"gamma": "high"},
        {"gamma": [[1, 2], [1], [1, 2]]},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        KFCMLSSVMRegressor(**settings).fit(*wavy())
