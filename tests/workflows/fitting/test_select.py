import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import sensorkiln

CANDIDATES = [f"{name}@0..19" for name in "abcde"]


def delayed_plant(n_rows):
    """A simulated plant whose five signals move slowly, so that neighbouring lags look alike."""
    random = np.random.default_rng(0)
    signals = lfilter([0.31], [1, -0.95], random.normal(size=(5, n_rows)))
    frame = pd.DataFrame(dict(zip("abcde", signals, strict=True)))
    effects = frame.a.shift(3) + frame.a.shift(7) + frame.c.shift(12) ** 2
    return frame.assign(y=effects + np.tanh(2 * frame.e) + random.normal(0, 0.1, n_rows))


def test_finds_known_delays_among_100_candidates():
    frame = delayed_plant(1200)
    model = sensorkiln.fit(frame, "y", CANDIDATES, select=4, method="ts", settings={"n_rules": 4})
    assert model.record.interface.tap_names == ["a@3", "a@7", "c@12", "e"]
    assert model.inputs == ["a", "c", "e"]
    assert np.isfinite(model.predict(frame[["a", "c", "e"]])[12:]).all()
    assert model.validation.rmse < model.validation.baselines["linear baseline"] / 2


def test_a_large_table_is_not_expanded_for_every_candidate():
    frame = delayed_plant(100_000)
    wide = [f"{name}@0..199" for name in "abcde"]
    tracemalloc.start()
    try:
        model = sensorkiln.fit(frame, "y", wide, select=4, method="linear")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert model.record.interface.tap_names == ["a@3", "a@7", "c@12", "e"]
    assert peak < 100_000 * 1000 * 8 / 2


def test_noise_does_not_flatter_the_score():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 501))).rename(columns=str)
    model = sensorkiln.fit(frame, "500", select=8, method="linear")
    chosen_beforehand = sensorkiln.fit(frame, "500", model.inputs, method="linear")
    assert chosen_beforehand.validation.rmse < 0.9 * frame["500"].std()
    assert model.validation.rmse > 0.97 * frame["500"].std()


@pytest.mark.parametrize("feedback", ["measured", "predicted"])
def test_feedback_lasts_only_if_a_past_target_is_kept(feedback):
    frame = delayed_plant(300)
    frame["y"] = lfilter([1], [1, -0.6], frame.a)
    options = {"method": "linear", "feedback": feedback, "ranges": {"y": (-50, 50)}}
    model = sensorkiln.fit(frame, "y", ["a", "b@0..3", "y@1..3"], select=2, **options)
    assert model.record.interface.tap_names == ["a", "y@1"]
    assert model.record.interface.feedback == feedback
    assert model.validation.rmse < 0.05
    model = sensorkiln.fit(frame, "y", ["a", "y@30"], select=1, **options)
    assert (model.inputs, model.record.interface.feedback) == (["a"], None)


def test_two_batches_and_a_unit_for_a_candidate_that_is_dropped():
    frame = delayed_plant(400).assign(batch=np.arange(400) // 200)
    frame["y"] = frame.b.shift(2)
    units = {"a": "bar", "b": "K"}
    model = sensorkiln.fit(
        frame, "y", CANDIDATES, select=1, method="linear", group="batch", units=units
    )
    assert [(signal.name, signal.unit) for signal in model.record.interface.inputs] == [("b", "K")]
    assert model.validation.n_rows == 2 * (200 - 19)


def test_command(cli):
    fit = "fit plant.csv -t level --method linear -o model.json --select"
    assert "Inputs: flow\n" in cli(fit, "1").out
    assert "Inputs: flow, pressure\n" in cli(fit, "5").out
    assert cli(fit, "0").status == 2


def test_a_refusal_within_a_fold_says_so(plant):
    with pytest.raises(sensorkiln.InputError, match="in fold 1 of validating --select, too few"):
        sensorkiln.fit(plant[:11], "level", method="linear", select=1)
