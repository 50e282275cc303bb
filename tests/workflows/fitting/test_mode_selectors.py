"""Fitting and validating each selector of modes. All data here is simulated."""

import numpy as np
import pandas as pd
import pytest

import sensorkiln
from sensorkiln.data.switched import line_and_parabola
from sensorkiln.errors import InputError


def fit(frame, inputs, selector, **options):
    settings = {"selector": selector}
    return sensorkiln.fit(frame, "y", inputs, method="switched-lssvm", settings=settings, **options)


def two_lines(mode):
    """Return two lines that lie 2 apart, with next to no noise."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, len(mode))
    return pd.DataFrame({"x": x, "y": x + 2 * mode + random.normal(0, 0.001, len(x)), "mode": mode})


def test_the_user_is_told_when_the_inputs_cannot_tell_the_mode(caplog):
    frame = line_and_parabola()
    assert fit(frame, ["x", "mode"], "given").validation.rmse < 0.7
    assert "cannot tell" not in caplog.text
    assert fit(frame, ["x"], "nearest").validation.rmse > 4
    assert caplog.text.count("cannot tell the 2 modes apart") == 1


def test_tracking_misses_exactly_the_steps_at_which_the_mode_changes():
    frame = two_lines(np.arange(301) // 25 % 2)
    model = fit(frame, ["x"], "residual", feedback="measured")
    assert model.record.interface.tap_names == ["x", "y@1"]
    assert "earlier measurements" in model.validation.horizon
    missed = np.abs(model.predict(frame) - frame.y) > 1
    assert np.flatnonzero(missed).tolist() == list(range(25, 301, 25))
    # Each fold starts afresh in the lower mode, which is wrong at rows 181 and 241.
    assert model.validation.rmse == pytest.approx(2 * np.sqrt(14 / 300), rel=0.01)


def test_validation_resets_the_tracker_with_each_recording():
    frame = two_lines(np.ones(400, int) * (np.arange(400) >= 200)).assign(run=np.arange(400) // 20)
    model = fit(frame, ["x"], "residual", feedback="measured", group="run")
    assert model.validation.rmse == pytest.approx(2 * np.sqrt(10 / 380), rel=0.01)


def test_tracking_gains_nothing_on_modes_drawn_at_random():
    frame = two_lines(np.random.default_rng(1).integers(2, size=300))
    assert fit(frame, ["x"], "residual", feedback="measured").validation.rmse > 1.2


@pytest.mark.parametrize(
    ("inputs", "selector", "options", "message"),
    [
        (["x"], "residual", {}, "add --feedback measured"),
        (["x"], "residual", {"feedback": "measured", "split": "shuffle"}, "--split time"),
        (["x", "mode"], "given", {}, "'mode' is stuck"),
    ],
)
def test_refusals(inputs, selector, options, message):
    with pytest.raises(InputError, match=message):
        fit(two_lines(np.zeros(40)), inputs, selector, **options)
