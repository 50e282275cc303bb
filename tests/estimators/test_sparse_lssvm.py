"""The sparse LS-SVM. All data here is simulated."""

import tracemalloc

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import make_friedman1

from sensorkiln.algorithms import kernel_evidence
from sensorkiln.algorithms.kernel_evidence import Evidence, Layout
from sensorkiln.arrays import rms
from sensorkiln.errors import InputError
from sensorkiln.estimators.linear import LinearRegressor
from sensorkiln.estimators.lssvm import LSSVMRegressor
from sensorkiln.estimators.sparse_path import sparse_plans
from tests.formulas import evaluate


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def waves(rng, n_rows, noise=0.05):
    X = rng.uniform(-2, 2, (n_rows, 3))
    return X, np.sin(2 * X[:, 0]) * np.cos(X[:, 1]) + noise * rng.normal(size=n_rows)


def layout_of(point):
    return Layout(point[:-5].reshape(-1, 3), np.exp(point[-5:-2]), *np.exp(point[-2:]))


def test_the_gradient_matches_differences(rng):
    X, y = waves(rng, 60)
    evidence = Evidence(X, np.column_stack([y, X[:, 2] ** 2]), rng.uniform(0.3, 1, 60))
    point = np.append(rng.normal(size=15), [0.1, 0.3, 0.6, -2, 1])
    differences = [
        evidence.loss(layout_of(point + step))[0] - evidence.loss(layout_of(point - step))[0]
        for step in 0.01 * np.eye(len(point))
    ]
    gradient = evidence.loss(layout_of(point))[1]
    np.testing.assert_allclose(gradient, np.array(differences) / 0.02, rtol=0.01, atol=0.02)


def test_the_loss_follows_a_gaussian_process_likelihood(rng, monkeypatch):
    monkeypatch.setattr(kernel_evidence, "CAUTION", 0.0)
    X, y = waves(rng, 40)

    def gap(layout):
        def kernel(a, b):
            return np.exp(-0.5 * (((a[:, None] - b) / layout.widths) ** 2).sum(axis=2))

        across = kernel(X, layout.vectors)
        spanned = across @ np.linalg.solve(kernel(layout.vectors, layout.vectors), across.T)
        shape = np.eye(40) + spanned / layout.kernel_penalty + X @ X.T / layout.slope_penalty + 1e4
        likelihood = multivariate_normal(cov=shape * (y @ np.linalg.solve(shape, y)) / 40).logpdf(y)
        prior = 0.5 * (np.log(layout.widths / np.sqrt(3)) ** 2).sum()
        prior += np.log1p(40 / layout.kernel_penalty)
        return Evidence(X, y[:, None], np.ones(40)).loss(layout)[0] + likelihood - prior

    assert np.ptp([gap(layout_of(0.7 * rng.normal(size=20))) for _ in range(4)]) < 0.02


def test_plans_grow_and_improve(rng):
    (X, y), (fresh, truth) = waves(rng, 1000), waves(rng, 500, noise=0)
    plans = list(sparse_plans(X, y[:, None], [4, 8, 16, 32], seed=0))
    assert [plan.n_vectors for plan in plans] == [4, 8, 16, 32]
    errors = [rms(evaluate(plan, fresh)[:, 0] - truth) for plan in plans]
    assert errors[-1] < min(errors[0] / 3, 0.02)
    stretch = plans[-1].experts[0].kernel.stretch
    assert stretch[2] < stretch[0] / 10, "the third input plays no part"


def test_moved_vectors_beat_four_times_as_many_rows():
    X, y = make_friedman1(400, noise=0.5, random_state=0)
    fresh, truth = make_friedman1(1000, random_state=1)
    moved = LSSVMRegressor(sparse=True, n_vectors=32).fit(X, y)
    rows = LSSVMRegressor(max_vectors=128).fit(X, y)
    assert rms(moved.predict(fresh) - truth) < 0.5 * rms(rows.predict(fresh) - truth)


def test_many_vectors_do_not_fit_the_noise_of_small_tables(rng):
    estimators = LSSVMRegressor(sparse=True, n_vectors=64), LinearRegressor()
    fresh, errors = rng.normal(size=(1000, 5)), []
    for X in rng.normal(size=(10, 80, 5)):
        y = X[:, 0] + rng.normal(size=80)
        errors.append([rms(each.fit(X, y).predict(fresh) - fresh[:, 0]) for each in estimators])
    sparse, linear = np.mean(errors, axis=0)
    assert sparse < 1.25 * linear


def test_the_linear_term_carries_a_trend_beyond_the_data(rng):
    X, y = waves(rng, 500)
    fitted = LSSVMRegressor(sparse=True, n_vectors=16).fit(X, y + 3 * X[:, 2])
    assert fitted.predict([[0, 0, 20]]) == pytest.approx(60, rel=0.05)


def plain_and_robust_errors(rng, outlier_size, **settings):
    (X, y), (fresh, truth) = waves(rng, 600), waves(rng, 500, noise=0)
    y[::10] -= outlier_size * rng.uniform(0.5, 1, 60)
    fits = (LSSVMRegressor(sparse=True, robust=robust, **settings) for robust in (False, True))
    return [rms(estimator.fit(X, y).predict(fresh) - truth) for estimator in fits]


@pytest.mark.parametrize("size", [5, 9999])
def test_robust_fit_ignores_a_tenth_of_wild_targets(rng, size):
    plain, robust = plain_and_robust_errors(rng, size, max_vectors=32, cv=3)
    assert robust < min(0.025, plain / 10)


def test_robust_fit_costs_little_without_outliers(rng):
    errors = [plain_and_robust_errors(rng, 0, n_vectors=32) for _ in range(5)]
    plain, robust = np.mean(errors, axis=0)
    assert robust < 1.3 * plain


def test_memory_is_bounded(rng):
    X, y = waves(rng, 200_000)
    tracemalloc.start()
    try:
        fitted = LSSVMRegressor(sparse=True, n_vectors=64).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 45e6, "a kernel value per row and vector would take 100 MB"
    assert rms(fitted.predict(X[:5000]) - y[:5000]) < 0.052


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"robust": True}, "robust needs sparse"),
        ({"n_vectors": 8}, "n_vectors needs sparse"),
        ({"sparse": "yes"}, "sparse must be true or false"),
        ({"sparse": True, "gamma": 1.0}, "omit kernel, gamma and sigma"),
        ({"sparse": True, "n_vectors": 9, "max_vectors": 8}, "n_vectors .* from 1 to 8"),
    ],
)
def test_conflicting_settings_are_named(rng, settings, message):
    with pytest.raises(InputError, match=message):
        LSSVMRegressor(**settings).fit(*waves(rng, 20))
