"""Each method against an independent answer, on simulated data."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import linear_kernel, polynomial_kernel, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sensorkiln.estimators.linear import LinearRegressor
from sensorkiln.estimators.lssvm import LSSVMRegressor
from sensorkiln.estimators.takagi_sugeno import TakagiSugenoRegressor


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_linear_is_ridge_on_standardised_inputs(rng):
    X, Y = rng.normal(5, [1, 10, 100], (50, 3)), rng.normal(size=(50, 2))
    expected = make_pipeline(StandardScaler(), Ridge(7.0)).fit(X, Y).predict(X)
    np.testing.assert_allclose(LinearRegressor(7.0).fit(X, Y).predict(X), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "textbook"),
    [
        ("linear", linear_kernel),
        ("polynomial", lambda a, b: polynomial_kernel(a, b, degree=3, gamma=1 / 1.5**2)),
        ("gaussian", lambda a, b: rbf_kernel(a, b, gamma=0.5 / 1.5**2)),
    ],
)
def test_lssvm_at_full_rank_solves_the_textbook_system(rng, kernel, textbook):
    X, Y, fresh = rng.normal(size=(60, 3)), rng.normal(size=(60, 2)), rng.normal(size=(20, 3))
    scale = StandardScaler().fit(X).transform
    ones = np.ones((60, 1))
    system = np.block([[0, ones.T], [ones, textbook(scale(X), scale(X)) + np.eye(60) / 20]])
    solution = np.linalg.solve(system, np.vstack([[0, 0], Y]))
    expected = solution[0] + textbook(scale(fresh), scale(X)) @ solution[1:]
    fitted = LSSVMRegressor(kernel, gamma=20, sigma=1.5).fit(X, Y)
    np.testing.assert_allclose(fitted.predict(fresh), expected, atol=1e-8)


def test_lssvm_keeps_at_most_max_vectors(rng):
    X = rng.normal(size=(200, 3))
    plan = LSSVMRegressor(max_vectors=20).fit(X, np.sin(X).sum(axis=1)).to_plan()
    assert len(plan.experts[0].kernel.vectors) <= 20


def test_ts_recovers_a_two_rule_system(rng):
    x = rng.uniform(-3, 3, (400, 1))
    strengths = softmax(-0.5 * ((x - [-1, 1.5]) / 0.8) ** 2, axis=1)
    y = (strengths * (x * [2, -1] + [1, 0.5])).sum(axis=1)
    fitted = TakagiSugenoRegressor().fit(x, y + 0.02 * rng.normal(size=400))
    assert fitted.chosen_["n_rules"] == 2
    np.testing.assert_allclose(fitted.predict(x), y, atol=0.02)


def test_ts_needs_no_gate_for_a_plane(rng):
    X = rng.normal(size=(200, 3))
    assert TakagiSugenoRegressor().fit(X, X @ [1, 2, 3]).to_plan().gate is None


def test_ts_finds_a_curve_along_one_direction_of_wide_inputs(rng):
    X = rng.normal(size=(1500, 6)) @ rng.normal(size=(6, 60)) + 0.01 * rng.normal(size=(1500, 60))
    y = np.tanh(2 * X[:, 0] / X[:, 0].std())
    fitted = TakagiSugenoRegressor().fit(X[:1000], y[:1000])
    assert fitted.to_plan().n_features <= 6
    assert fitted.score(X[1000:], y[1000:]) > 0.99


def test_ts_says_when_rows_are_too_alike_for_the_rules(caplog):
    x = np.tile([[0.0], [1.0], [2.0]], (10, 1))
    assert TakagiSugenoRegressor(8).fit(x, x[:, 0] ** 2).chosen_["n_rules"] == 3
    assert "too alike for 8 rules" in caplog.text


@pytest.mark.parametrize("seed", [0, 7, 10])
def test_ts_turns_its_projection_to_an_effect_with_no_linear_trace(seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (1500, 16))
    y = X[:, 0] + 2 * X[:, 5] * X[:, 9]
    fitted = TakagiSugenoRegressor(5, n_features=3).fit(X[:1000], y[:1000])
    assert fitted.score(X[1000:], y[1000:]) > 0.99
