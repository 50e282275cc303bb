"""The search of `auto`. All data here is simulated."""

import pickle

import joblib
import numpy as np
import pytest
from sklearn.model_selection import KFold

from sensorkiln.algorithms.averaging import Average, Errors, probes_around, smallest_as_good
from sensorkiln.errors import InputError
from sensorkiln.estimators.auto import AutoRegressor
from sensorkiln.estimators.recipes import read_recipe, spell
from tests.estimators.test_conformance import curved, rms
from tests.formulas import evaluate

QUICK = {"effort": 0.1, "cv": 3}


def share_of_three(plan):
    return (len(plan.experts) + plan.n_vectors) / 3


@pytest.fixture(scope="module")
def fitted():
    return AutoRegressor(**QUICK).fit(*curved(400))


def test_comes_close_to_the_noise_free_function_and_knows_its_error(fitted):
    X, truth = curved(1000, noise=0, seed=1)
    assert rms(fitted.predict(X) - truth) < 0.025
    assert rms(fitted.held_out_[:, 0] - curved(400)[1]) == pytest.approx(0.053, rel=0.12)


def test_front_runs_from_linear_to_accurate_and_any_option_can_be_fitted(fitted):
    X, y = curved(400)
    assert fitted.front_[0].description == "linear"
    assert fitted.front_[-1].rmse < fitted.front_[0].rmse / 5
    copy = pickle.loads(pickle.dumps(fitted))
    for index, option in enumerate(fitted.front_):
        assert copy.refit(index).to_plan().size == option.plan.size
        assert rms(copy.held_out_[:, 0] - y) == pytest.approx(option.rmse[0], rel=0.25)
    np.testing.assert_array_equal(copy.refit(fitted.choice_).predict(X), fitted.predict(X))
    np.testing.assert_array_equal(copy.held_out_, fitted.held_out_)
    with pytest.raises(InputError, match="option"):
        copy.refit(len(copy.front_))


def test_workers_do_not_change_the_result(fitted):
    X, y = curved(400)
    with joblib.parallel_config("loky", n_jobs=2):
        shared = AutoRegressor(**QUICK).fit(X, y)
    np.testing.assert_array_equal(shared.predict(X), fitted.predict(X))
    np.testing.assert_array_equal(shared.held_out_, fitted.held_out_)


def test_budget_is_kept_and_an_impossible_one_gets_the_smallest_model():
    X, y = curved(300)
    plan = AutoRegressor(cost=share_of_three, **QUICK).fit(X, y).to_plan()
    assert 1 / 3 < share_of_three(plan) <= 1
    hopeless = AutoRegressor(cost=lambda plan: 10 * share_of_three(plan), **QUICK).fit(X, y)
    assert hopeless.choice_ == 0
    assert hopeless.to_plan().size == "3 inputs"


def test_a_straight_line_stays_linear():
    X, _ = curved(600)
    y = X @ [1, -2, 0.5] + np.random.default_rng(1).normal(0, 0.3, 600)
    assert AutoRegressor(**QUICK).fit(X, y).to_plan().size == "3 inputs"


def test_only_the_skewed_input_gets_a_logarithm():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(300, 2))
    X, y = np.column_stack([z[:, 0], np.exp(z[:, 1])]), z.sum(axis=1) + rng.normal(0, 0.05, 300)
    assert AutoRegressor(**QUICK).fit(X, y).to_plan().logs.inputs.tolist() == [1]


def test_a_network_finds_a_faint_band_in_simulated_spectra():
    random = np.random.default_rng(0)
    bands = np.exp(-((np.linspace(0, 1, 60) - np.c_[[0.2, 0.5, 0.7]]) ** 2) / 0.05)
    amounts = random.normal(size=(500, 3))
    X = amounts * [1, 0.3, 0.01] @ bands + random.normal(0, 1e-4, (500, 60))
    y = np.tanh(amounts[:, 2] + 0.5 * amounts[:, 0])
    fitted = AutoRegressor(recipe="network(size=3,shrinkage=2,features=32)").fit(X[:200], y[:200])
    assert rms(fitted.predict(X[200:]) - y[200:]) < 0.03
    assert fitted.to_plan().projection.shape == (4, 60)


@pytest.mark.parametrize("family", ["ts", "network"])
def test_outliers_do_not_pull_the_fit(family):
    X, truth = curved(400, noise=0)
    y = truth + np.random.default_rng(1).normal(0, 0.02, 400)
    y[::20] += 3
    plain, robust = (
        rms(
            AutoRegressor(recipe=f"{family}(size=3,shrinkage=1,robust={on})").fit(X, y).predict(X)
            - truth
        )
        for on in (0, 1)
    )
    assert robust < plain / 2


@pytest.mark.parametrize(
    ("shares", "swing", "wins"),
    [([0.8, 1.1, 1.0], 0.0, True), ([0.8, 1.1, 1.0], 3.0, False), ([0.97] * 3, 3.0, True)],
)
def test_a_winner_that_alone_swings_off_the_rows_needs_every_fold_behind_it(shares, swing, wins):
    folds = np.tile(np.random.default_rng(0).normal(size=50), (3, 12, 1))
    folds[:, 0] *= np.array(shares)[:, None]
    probed = np.zeros((3, 12, 20))
    probed[:, 0] = swing
    errors = Errors(folds, np.zeros(12))
    errors.doubt_the_outliers(probed)
    assert (errors.with_one_more(np.zeros(12, int)).argmin() == 0) == wins


@pytest.mark.parametrize(
    ("fold_errors", "plain_error", "choice"),
    [
        ([1.003, 1.003], 1.003, 0),
        ([1.02, 1.02], 1.02, 1),
        ([0.92, 1.12], 1.02, 0),
        ([1.05, 1.05], 1.0, 0),
        ([1.2, 1.2], 1.0, 1),
    ],
)
def test_the_smaller_model_is_taken_within_noise(fold_errors, plain_error, choice):
    small = Average(np.array([1, 0]), 0.1, np.array(fold_errors), plain_error)
    assert smallest_as_good([small, Average(np.array([0, 1]), 1.0, np.ones(2), 1.0)]) == choice


def test_probes_leave_the_range_but_keep_inputs_that_move_together():
    x = np.linspace(-1, 1, 40)
    probes = probes_around(np.column_stack([x, 2 * x + 1]), 0)
    assert -2 < probes[:, 0].min() < -1.1
    assert 1.1 < probes[:, 0].max() < 2
    np.testing.assert_allclose(probes[:, 1], 2 * probes[:, 0] + 1, atol=1e-12)


def test_on_a_small_table_a_fold_is_unseen_even_by_the_other_folds_models():
    X, y = curved(90, noise=0.2)
    estimator = AutoRegressor(effort=0.1, cv=KFold(3))
    before = estimator.fit(X, y).held_out_
    y[:30] = y[:30][::-1]
    after = estimator.fit(X, y).held_out_
    np.testing.assert_allclose(after[:30], before[:30], atol=1e-6)
    assert rms(after[30:] - before[30:]) > 0.05


@pytest.mark.parametrize(
    "members",
    [
        ["linear(shrinkage=1)", "linear(robust=1)", "linear(shrinkage=0.1)"],
        ["linear(logs=1)", "ts(size=3,shrinkage=10,logs=1)", "lssvm(size=6,logs=1)"],
        ["linear()", "ts(size=2,shrinkage=10,features=3)", "lssvm(size=6,features=2)"],
        ["network(size=3,shrinkage=10)", "linear()", "network(size=5,shrinkage=50,seed=1)"],
        ["network(size=3,shrinkage=10)", "ts(size=2,shrinkage=10)", "lssvm(size=6)"],
        [
            "ts(size=2,shrinkage=10,features=3)",
            "network(size=3,shrinkage=10,features=2)",
            "network(size=4,shrinkage=10,features=4)",
        ],
    ],
)
def test_an_average_is_one_plan_that_gives_the_mean_of_its_members(members):
    X, y = curved(n_inputs=5)
    X[:, 1], Y = np.exp(3 * X[:, 1]), np.column_stack([y, X[:, 2] ** 2])
    alone = [AutoRegressor(recipe=member).fit(X, Y).predict(1.2 * X) for member in members]
    together = AutoRegressor(recipe="{} + 2*{} + 4*{}".format(*members)).fit(X, Y)
    mean = np.average(alone, axis=0, weights=[1, 2, 4])
    np.testing.assert_allclose(together.predict(1.2 * X), mean, atol=1e-10)
    np.testing.assert_allclose(evaluate(together.to_plan(), 1.2 * X), mean, atol=1e-10)


@pytest.mark.parametrize(
    "recipe",
    [
        "linear(shrinkage=1e-05) + 2*ts(size=5,shrinkage=10000)",
        "network(size=2,shrinkage=0.123456789,seed=1234567)",
        "network(size=2,shrinkage=1000000) + ts(size=2,shrinkage=1e+20)",
    ],
)
def test_a_recipe_is_spelled_as_it_was_read(recipe):
    assert spell(read_recipe(recipe)) == recipe


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"effort": 0}, "effort"),
        ({"cost": 3}, "cost"),
        ({"recipe": "forest()"}, "terms look like"),
        ({"recipe": "ts(rules=3)"}, "sets numbers for size"),
        ({"recipe": "ts(size=3)"}, "shrinkage"),
        ({"recipe": "network(size=3)"}, "shrinkage"),
        ({"recipe": "lssvm(size=100000)"}, "size"),
        ({"recipe": "network(size=3,shrinkage=1,robust=-1)"}, "robust"),
        ({"recipe": "linear(logs=2)"}, "logs must be"),
        ({"recipe": "linear() + linear(logs=1)"}, "agree on logs"),
    ],
)
def test_bad_settings_are_named(settings, complaint):
    with pytest.raises(InputError, match=complaint):
        AutoRegressor(**settings).fit(*curved(30))
