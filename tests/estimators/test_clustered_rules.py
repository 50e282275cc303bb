"""What is particular to pi-sigma and type2-ts. All data here is simulated."""

import numpy as np
import pytest

from sensorkiln.data import chamber
from sensorkiln.errors import InputError
from sensorkiln.estimators.pi_sigma import PiSigmaRegressor
from sensorkiln.estimators.type2_ts import Type2TakagiSugenoRegressor
from sensorkiln.plan.gates import GaussianGate, Type2Gate
from tests.formulas import evaluate


def saddle(n_rows):
    X = np.random.default_rng(0).uniform(-1, 1, (n_rows, 2))
    return X, X[:, 0] * X[:, 1]


def test_pi_sigma_corrects_the_chamber_to_less_than_the_noise_of_a_reading():
    train, test = chamber.calibration_points(), chamber.check_points()
    model = PiSigmaRegressor(10).fit(train[["temperature", "reading"]].values, train.humidity)
    clean = np.column_stack(
        [test.temperature, chamber.true_reading(test.temperature, test.humidity)]
    )
    assert np.mean((model.predict(clean) - test.humidity) ** 2) < chamber.NOISE**2


@pytest.mark.parametrize(
    ("settings", "gate"),
    [({}, Type2Gate), ({"conjunction": "minimum"}, Type2Gate), ({"mixture": False}, GaussianGate)],
)
def test_each_kind_of_type2_model_lowers_to_its_gate(settings, gate):
    X, y = saddle(200)
    model = Type2TakagiSugenoRegressor(6, shrinkage=1, **settings).fit(X, y)
    plan = model.to_plan()
    assert isinstance(plan.gate, gate)
    assert len(plan.experts) == 6
    assert model.score(X, y) > 0.97
    np.testing.assert_allclose(evaluate(plan, 3 * X)[:, 0], model.predict(3 * X), atol=1e-10)


def test_a_smaller_radius_finds_more_rules():
    wide, narrow = (
        Type2TakagiSugenoRegressor(radius=radius, shrinkage=1).fit(*saddle(300)).chosen_["n_rules"]
        for radius in (0.8, 0.3)
    )
    assert 2 * wide <= narrow


@pytest.mark.parametrize("method", [PiSigmaRegressor, Type2TakagiSugenoRegressor])
def test_consequents_learn_from_rows_beyond_the_sample(method):
    X, y = saddle(20_000)
    y += np.random.default_rng(1).normal(0, 0.3, len(y))
    errors = method(4, shrinkage=1).fit(X, y).predict(X) - y
    assert abs(errors.mean()) < 1e-9
    assert errors.std() < 0.31


@pytest.mark.parametrize(
    ("estimator", "complaint"),
    [
        (PiSigmaRegressor(0), "n_rules"),
        (PiSigmaRegressor(overlap=0), "overlap"),
        (PiSigmaRegressor(max_steps=-1), "max_steps"),
        (Type2TakagiSugenoRegressor(10**6), "n_rules"),
        (Type2TakagiSugenoRegressor(radius=-1), "radius"),
        (Type2TakagiSugenoRegressor(blur=0), "blur"),
        (Type2TakagiSugenoRegressor(mixture="no"), "true or false"),
        (Type2TakagiSugenoRegressor(conjunction="minimun"), "did you mean 'minimum'"),
        (Type2TakagiSugenoRegressor(conjunction="minimum", mixture=False), "needs the mixture"),
    ],
)
def test_bad_settings_are_named(estimator, complaint):
    with pytest.raises(InputError, match=complaint):
        estimator.fit(*saddle(30))
