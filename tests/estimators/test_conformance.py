"""What every method promises. All data here is simulated."""

import json
import logging
import tracemalloc

import numpy as np
import pytest
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from sensorkiln.estimators.registry import METHODS, make_estimator
from sensorkiln.plan.experts import GaussianSum, SigmoidSum
from sensorkiln.plan.gates import LEAST_DISTANCE, CMeansGate, Type2Gate
from tests.formulas import evaluate

QUICK = {"auto": {"effort": 0.02}}
VARIANTS = {
    **{method: (method, QUICK.get(method, {})) for method in METHODS},
    "lssvm-polynomial": ("lssvm", {"kernel": "polynomial"}),
    "lssvm-linear": ("lssvm", {"kernel": "linear"}),
    "lssvm-sparse": ("lssvm", {"sparse": True}),
    "lssvm-robust": ("lssvm", {"sparse": True, "robust": True, "max_vectors": 16}),
    "ts-projected": ("ts", {"n_features": 2}),
}


@pytest.fixture(params=VARIANTS)
def estimator(request):
    return make_estimator(*VARIANTS[request.param], cv=5, seed=0)


def curved(n_rows=150, n_inputs=3, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, n_inputs))
    return X, np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1] + noise * rng.normal(size=n_rows)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def evaluate_in_float32(plan, X):
    """Return the first output, with every table and every operation in float32."""
    f = np.float32

    def dot(terms, weights):
        return np.cumsum(terms[:, None] * f(weights), axis=2, dtype=f)[..., -1]

    z = (f(X) - f(plan.scale.offset)) * f(plan.scale.gain)
    if plan.projection is not None:
        z = dot(z, plan.projection)
    local = []
    for expert in plan.experts:
        if (kernel := expert.kernel) is None:
            total = dot(z, expert.slopes)
        elif isinstance(kernel, GaussianSum):
            apart = (z * f(kernel.stretch))[:, None] - f(kernel.vectors)
            total = dot(np.exp2(-(apart**2).sum(axis=2)), kernel.weights.T)
            total += 0 if expert.slopes is None else dot(z, expert.slopes)
        elif isinstance(kernel, SigmoidSum):
            held = (f(kernel.offsets) + dot(z, kernel.vectors)).clip(-1, 1)
            total = dot(held * (3 - held**2), kernel.weights.T) + dot(z, expert.slopes)
        else:
            powers = (f(kernel.offsets) + dot(z, kernel.vectors)) ** kernel.degree
            total = dot(powers, kernel.weights.T)
        local.append(total[:, 0] + f(expert.intercepts[0]))
    strengths = np.ones((len(z), 1), f)
    if isinstance(plan.gate, CMeansGate):
        squares = ((z[:, None] - f(plan.gate.centres)) ** 2).sum(axis=2) + f(LEAST_DISTANCE)
        b = plan.gate.softness
        strengths = (np.sqrt(squares + f(b**2)) + f(b) if b else 1) / squares
    elif isinstance(gate := plan.gate, Type2Gate):
        primary = ((f(gate.primary.shifts) + f(gate.primary.slopes) * z[:, None]) ** 2).sum(axis=2)
        whitened = f(gate.shifts) + np.stack([dot(z, rows) for rows in gate.whitening], axis=1)
        mixture = f(gate.floors) + (whitened**2).sum(axis=2)
        secondary = mixture + np.logaddexp2.reduce(-mixture, axis=1, keepdims=True)
        strengths = np.exp2(-np.maximum(primary, secondary + f(gate.log_weights)))
    elif plan.gate:
        octaves = ((f(plan.gate.shifts) + f(plan.gate.slopes) * z[:, None]) ** 2).sum(axis=2)
        members = (octaves[:, rules] for rules in plan.members)
        strengths = np.hstack([np.exp2(own.min(axis=1, keepdims=True) - own) for own in members])
    terms = strengths * np.transpose(local)
    blended = sum(terms[:, own].sum(axis=1) / strengths[:, own].sum(axis=1) for own in plan.members)
    assert blended.dtype == f
    return f(plan.unscale.offset[0]) + f(plan.unscale.gain[0]) * blended


@parametrize_with_checks([make_estimator(*VARIANTS[method], cv=2, seed=0) for method in METHODS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_plan_computes_what_predict_does(estimator):
    X, y = curved()
    estimator.fit(X, np.column_stack([y, 5 + np.cos(2 * X[:, 2])]))
    fresh = 1.5 * curved(700, seed=1)[0]
    planned = evaluate(estimator.to_plan(), fresh)
    np.testing.assert_allclose(planned, estimator.predict(fresh), rtol=0, atol=1e-10)


def test_fit_is_reproducible_and_its_settings_refit_it(estimator):
    X, y = curved()
    first = estimator.fit(X, y).predict(X)
    np.testing.assert_array_equal(estimator.fit(X, y).predict(X), first)
    estimator.set_params(**json.loads(json.dumps(estimator.chosen_))).fit(X, y)
    assert estimator.held_out_ is None
    np.testing.assert_allclose(estimator.predict(X), first, atol=1e-8)


def test_units_and_offsets_do_not_matter(estimator):
    X, y = curved()
    plain = estimator.fit(X, y).predict(X)
    converted = X * [1e5, 1e-12, 1] + [0, 0, 1e9]
    predicted = estimator.fit(converted, 7 * y + 1e9).predict(converted)
    np.testing.assert_allclose((predicted - 1e9) / 7, plain, atol=1e-4)


def test_stuck_and_duplicated_columns_do_no_harm(estimator):
    X, y = curved()
    plain = rms(estimator.fit(X, y).predict(X) - y)
    padded = np.column_stack([X, np.full(len(X), 0.1), X[:, 0]])
    predicted = estimator.fit(padded, y).predict(padded)
    assert rms(predicted - y) < 1.3 * plain
    padded[:, 3] = 3.0
    np.testing.assert_allclose(estimator.predict(padded), predicted, atol=1e-8)
    np.testing.assert_allclose(evaluate(estimator.to_plan(), padded)[:, 0], predicted, atol=1e-8)


def test_constant_target_and_constant_inputs(estimator):
    X, y = curved(30)
    estimator.fit(X, np.full(30, 0.1))
    np.testing.assert_allclose(evaluate(estimator.to_plan(), X), 0.1, rtol=1e-12)
    estimator.fit(np.ones_like(X), y)
    # A robust fit seeks another centre than the mean.
    tolerance = 0.1 * y.std() if getattr(estimator, "robust", False) else 1e-6
    np.testing.assert_allclose(evaluate(estimator.to_plan(), X), y.mean(), atol=tolerance)


@pytest.mark.parametrize("n_rows", [2, 3, 6])
def test_very_few_rows(estimator, n_rows):
    estimator.fit(*curved(n_rows))
    assert np.isfinite(evaluate(estimator.to_plan(), curved()[0])).all()


def test_a_hundred_inputs(estimator):
    X = np.random.default_rng(0).normal(size=(700, 100))
    y = X @ np.linspace(-1, 1, 100)
    assert estimator.fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9


@pytest.mark.parametrize("cv", [4, TimeSeriesSplit(3, gap=5), ShuffleSplit(1, random_state=0)])
def test_held_out_covers_the_tested_rows_in_the_targets_units(estimator, cv):
    X, y = curved()
    folds = list((KFold(cv) if cv == 4 else cv).split(X))
    held_out = estimator.set_params(cv=cv).fit(X, 100 * y + 5000).held_out_
    tested = np.isin(np.arange(len(X)), np.concatenate([test for _, test in folds]))
    np.testing.assert_array_equal(np.isfinite(held_out), tested[:, None])
    assert rms(held_out[tested, 0] - 5000 - 100 * y[tested]) < 70 * y.std()
    listed = estimator.set_params(cv=folds).fit(X, 100 * y + 5000).held_out_
    np.testing.assert_array_equal(listed, held_out)


def test_a_folds_targets_have_no_say_in_its_own_predictions(estimator):
    X, y = curved()
    # The other folds never train on the first, so its targets could only act through the choice.
    first, rest = np.arange(30), np.arange(30, 150)
    folds = [(rest, first), *((rest[train], rest[test]) for train, test in KFold(3).split(rest))]
    before = estimator.set_params(cv=folds).fit(X, y).held_out_
    y[first] = y[first[::-1]]
    np.testing.assert_allclose(estimator.fit(X, y).held_out_[first], before[first], atol=1e-6)


@pytest.mark.parametrize("shape", ["curved", "straight", "collinear", "one input"])
def test_float32_stays_close_on_noise_free_data(estimator, shape):
    X, y = curved(400, noise=0)
    if shape == "straight":
        y = X @ [1, -2, 0.5]
    elif shape == "collinear":
        X = X[:, [2]] + X * [1e-4, 1e-6, 0]
    elif shape == "one input":
        X, y = X[:, :1], np.sin(2 * X[:, 0])
    X = X.astype(np.float32).astype(float)
    estimator.fit(X, y)
    limit = max(rms(estimator.held_out_[:, 0] - y) / 5, 1e-5 * np.ptp(y))
    assert rms(evaluate_in_float32(estimator.to_plan(), X) - estimator.predict(X)) < limit / 3


@pytest.mark.parametrize("method", ["ts", "lssvm"])
def test_nonlinear_methods_come_close_to_the_noise_free_function(method, caplog):
    with caplog.at_level(logging.INFO, "sensorkiln.progress"):
        estimator = make_estimator(method, {}, cv=5, seed=0).fit(*curved(400))
    X, truth = curved(1000, noise=0, seed=1)
    assert rms(estimator.predict(X) - truth) < 0.03
    assert caplog.records


@pytest.mark.parametrize(
    ("method", "settings"),
    [("linear", {}), ("ts", {"n_rules": 8}), ("lssvm", {"sigma": 1.0, "max_vectors": 100})],
)
def test_many_rows_are_searched_on_a_sample_in_bounded_memory(method, settings):
    X, y = curved(150_000)
    estimator = make_estimator(method, settings, cv=2, seed=0)
    tracemalloc.start()
    try:
        errors = estimator.fit(X, y).predict(X) - y
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 70e6
    held_out = estimator.held_out_[:, 0] - y
    assert 0.5 < np.isnan(held_out).mean() < 0.99
    assert rms(held_out[~np.isnan(held_out)]) == pytest.approx(rms(errors), rel=0.1)
