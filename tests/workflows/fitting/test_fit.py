import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sensorkiln import InputError, Status, fit

METHODS = ["linear", "ts", "lssvm"]


@pytest.mark.parametrize("method", METHODS)
def test_units_and_offsets_do_not_matter(plant, method):
    def predictions(frame):
        return fit(frame[:60], "level", method=method, arithmetic="float64").predict(frame)

    in_bar = predictions(plant)
    assert_allclose(predictions(plant.assign(pressure=plant.pressure * 1e5)), in_bar, atol=1e-4)
    assert_allclose(predictions(plant + 1e9) - 1e9, in_bar, atol=1e-3)


def test_stuck_and_repeated_columns_are_dropped_aloud(plant, caplog):
    frame = plant.assign(stuck=7, twin=plant.flow, remark="fine")
    assert fit(frame, "level", method="linear").inputs == ["flow", "pressure"]
    for said in ("'stuck', which is stuck", "'twin', which repeats 'flow'", "numeric: 'remark'"):
        assert said in caplog.text


@pytest.mark.parametrize("inputs", [None, ["x2", "x1"]])
def test_the_array_that_was_fitted_on_can_be_predicted(plant, inputs):
    X = np.column_stack([np.ones(len(plant)), plant.flow, plant.pressure])
    y = 2 * X[:, 1] - X[:, 2]
    assert_allclose(fit(X, y, inputs, method="linear").predict(X), y, atol=1e-3)


def test_masked_values_are_missing(plant):
    rows = np.ma.masked_equal([[1, 2], [-999, 2]], -999)
    assert_array_equal(np.isnan(fit(plant, "level", method="linear").predict(rows)), [False, True])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_inputs", [20, 100])
def test_many_inputs(method, n_inputs):
    random = np.random.default_rng(0)
    causes = random.normal(size=(160, 3))
    X = causes @ random.normal(size=(3, n_inputs)) + random.normal(0, 0.05, (160, n_inputs))
    y = causes[:, 0] + np.tanh(causes[:, 1])
    model = fit(X[:120], y[:120], method=method)
    assert np.std(model.predict(X[120:]) - y[120:]) < 0.3 * y.std()


@pytest.mark.parametrize("method", METHODS)
def test_the_fewest_rows_with_a_stuck_target_and_uneven_groups(plant, method):
    frame = plant[:10].assign(still=5.0, batch=[0] * 9 + [1])
    model = fit(frame, ["level", "still"], method=method, group="batch")
    assert_allclose(model.predict(frame)[:, 1], 5, atol=1e-5)


def test_the_score_is_that_of_held_out_blocks(plant):
    A, y = np.column_stack([np.ones(150), plant.flow, plant.pressure]), plant.level.to_numpy()
    errors = []
    for block in np.split(np.arange(150), 5):
        weights = np.linalg.lstsq(np.delete(A, block, 0), np.delete(y, block))[0]
        errors.append(A[block] @ weights - y[block])
    model = fit(plant, "level", method="linear", settings={"alpha": 0})
    assert_allclose(model.validation.rmse, np.sqrt(np.mean(np.square(errors))), rtol=1e-5)


@pytest.fixture
def batches():
    """Three simulated runs of y[t] = 0.5 y[t-1] + 2 u[t-2], each from a random start."""
    u, y = np.random.default_rng(0).normal(size=(2, 3, 30))
    for t in range(2, 30):
        y[:, t] = 0.5 * y[:, t - 1] + 2 * u[:, t - 2]
    return pd.DataFrame({"run": np.repeat(list("abc"), 30), "u": u.ravel(), "y": y.ravel()})


@pytest.fixture
def dynamic(batches):
    return fit(batches, "y", ["u@2", "y@1"], method="linear", group="run", feedback="measured")


def test_lags_and_feedback_recover_the_recurrence_within_each_run(batches, dynamic):
    outputs, status = dynamic.predict(batches, return_status=True)
    warming = np.arange(90) % 30 < 2
    assert_array_equal(status == Status.WARMING_UP, warming)
    assert_allclose(outputs, batches.y.mask(warming), atol=1e-3)
    assert dynamic.validation.n_rows == 84
    assert dynamic.validation.horizon == "one step ahead"


def test_a_measurement_reaches_only_the_next_prediction(batches, dynamic):
    changed = batches.assign(y=batches.y + (batches.index == 10))
    effect = np.nan_to_num(dynamic.predict(changed) - dynamic.predict(batches))
    assert_allclose(effect, 0.5 * (batches.index == 11), atol=1e-3)


def test_predicting_without_the_group_column_says_so(batches, dynamic, caplog):
    dynamic.predict(batches[["u", "y"]])
    assert "one recording" in caplog.text


def test_a_missing_value_does_not_shift_the_lags(batches, caplog):
    batches.loc[10, "y"] = np.nan
    model = fit(batches, "y", ["u@2", "y@1"], method="linear", group="run", feedback="measured")
    assert "left out 2 of 90 rows" in caplog.text
    assert model.validation.rmse < 1e-3


def test_rare_labels_are_not_called_missing(plant, caplog):
    assayed = plant.assign(level=plant.level[::5])
    fit(assayed, "level", method="linear")
    assert "measured in 30 of 150 rows" in caplog.text
    assert "left out" not in caplog.text
    assayed.loc[:6, "flow"] = np.nan
    fit(assayed, "level", method="linear")
    assert "left out 2 of 30 labelled rows" in caplog.text


@pytest.mark.parametrize(
    ("data", "target"),
    [
        ([[1, 2], [3]], [1, 2]),
        (None, "y"),
        (np.eye(12), np.ones(11)),
        (np.eye(12), None),
        (np.eye(12) * 1e300, "x0"),
    ],
)
def test_unusable_arguments(data, target):
    with pytest.raises(InputError):
        fit(data, target)
