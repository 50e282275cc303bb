"""The swarm-tuned model, its fitness and its recursion. All data here is simulated."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge

from sensorkiln.algorithms.cmeans import fuzzy_cmeans, memberships
from sensorkiln.algorithms.cmeans_rules import CentreFitness, regressors
from sensorkiln.algorithms.recursive import RecursiveLeastSquares
from sensorkiln.data.rational_plant import simulate
from sensorkiln.errors import InputError
from sensorkiln.estimators import smpso_ts
from sensorkiln.estimators.smpso_ts import SMPSOTakagiSugenoRegressor as Regressor
from tests.formulas import evaluate


def bowl(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, 2))
    return X, X[:, 0] ** 2 + X[:, 1] + rng.normal(0, 0.02, n_rows)


def quick(**settings):
    return Regressor(4, **{"n_features": 2, "n_swarms": 1, "n_evaluations": 300, **settings})


def test_plant_starts_as_worked_by_hand():
    a, b, c = np.sin(2 * np.pi * np.array([1, 2, 3]) / 100)
    third = a * b * (b + 2.5) / (1 + a**2 + b**2) + c
    np.testing.assert_allclose(simulate(3), [[a, 0, 0, a], [b, a, 0, b], [c, b, a, third]])


def test_swarm_improves_on_c_means_for_the_papers_plant():
    X, y = np.hsplit(simulate().to_numpy(), [3])
    tuned, plain = (Regressor(6).fit(X, y), Regressor(6, n_evaluations=0).fit(X, y))
    assert np.mean((tuned.predict(X) - y) ** 2) < 5e-6 < np.mean((plain.predict(X) - y) ** 2)


def test_fitness_is_the_papers_sum():
    X, y = bowl()
    sets = np.random.default_rng(1).normal(size=(100, 3, 2))

    def terms(centres):
        scatter = (memberships(X, centres) ** 2 * ((X[:, None] - centres) ** 2).sum(axis=2)).sum()
        design = regressors(X, centres)
        ridge = Ridge(0.1, fit_intercept=False).fit(design, y)
        return scatter, ((ridge.predict(design) - y) ** 2).sum() + 0.1 * ridge.coef_ @ ridge.coef_

    expected = np.array([terms(centres) for centres in sets])
    fitness = CentreFitness(X, y[:, None], sets[0], 0.1 * np.eye(9), 7.0)
    np.testing.assert_allclose(fitness(sets.reshape(100, 6)), expected / expected[0] @ [1, 7])


@pytest.mark.parametrize(("forgetting", "penalty"), [(1.0, 3.0), (0.97, 1e-9)])
@pytest.mark.parametrize("n_pieces", [1, 7, 300])
def test_recursion_equals_weighted_ridge_regression(forgetting, penalty, n_pieces):
    X, y = bowl()
    solver = RecursiveLeastSquares(penalty * np.eye(2), 1)
    for rows in np.array_split(np.arange(300), n_pieces):
        solver.update(X[rows], y[rows, None], forgetting)
    ridge = Ridge(penalty, fit_intercept=False).fit(X, y, forgetting ** np.arange(300)[::-1])
    np.testing.assert_allclose(solver.weights[:, 0], ridge.coef_, atol=1e-7)


def test_forgetting_follows_a_drift_and_the_plan_follows_too():
    X, y = bowl(600, seed=1)
    models = [quick(forgetting=share).partial_fit(*bowl()) for share in (1.0, 0.98)]
    keeping, forgetful = (model.partial_fit(X, y + 1).predict(X) for model in models)
    assert np.mean(keeping - y) == pytest.approx(2 / 3, abs=0.02)
    assert np.mean(forgetful - y) == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(evaluate(models[1].to_plan(), X)[:, 0], forgetful, atol=1e-9)


@pytest.mark.parametrize("forgetting", [1.0, 0.999, 0.9])
def test_a_million_constant_rows_do_not_wind_it_up(forgetting):
    X, y = bowl()
    model = quick(forgetting=forgetting).fit(X, y)
    steady = np.tile(X[0], (10_000, 1))
    for noise in np.random.default_rng(0).normal(0, 0.02, (100, len(steady))):
        model.partial_fit(steady, y[0] + noise)
    assert model.predict(X[:1]) == pytest.approx(y[0], abs=0.02)
    assert model.score(X, y) > 0.9


def test_partial_fit_refuses_bad_rows_and_stays_as_it_was():
    X, y = bowl()
    model = quick().fit(X, y)
    before = model.predict(X)
    for rows in [(X, np.column_stack([y, y])), (X[:, :1], y), (X, y * np.nan)]:
        with pytest.raises(InputError):
            model.partial_fit(*rows)
    np.testing.assert_array_equal(model.predict(X), before)


def test_unconverged_clustering_is_told(monkeypatch):
    def cut_short(rows, n_clusters, **_):
        return fuzzy_cmeans(rows, rows[:n_clusters], max_rounds=1)

    monkeypatch.setattr(smpso_ts, "restarted_cmeans", cut_short)
    with pytest.warns(ConvergenceWarning):
        quick().fit(*bowl())


@pytest.mark.parametrize(
    "setting", [{"swarm": "bees"}, {"forgetting": 1.1}, {"n_evaluations": -1}, {"n_swarms": 0}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        quick(**setting).fit(*bowl())
