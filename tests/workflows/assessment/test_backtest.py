import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sensorkiln
from sensorkiln import InputError


def simulated(n_rows, drift=0.0, noise=0.05, seed=1):
    random = np.random.default_rng(seed)
    flow = random.uniform(-2, 2, n_rows)
    level = 2 * flow + np.linspace(0, drift, n_rows) + random.normal(0, noise, n_rows)
    time = pd.date_range("2025-01-01", periods=n_rows, freq="2min")
    return pd.DataFrame({"time": time, "flow": flow, "level": level})


@pytest.fixture(scope="module")
def model():
    return sensorkiln.fit(simulated(1000, seed=0), "level", "flow", method="linear", time="time")


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
def test_matches_a_plain_loop(model, arithmetic):
    history = simulated(300, drift=1.0)
    level, plain = history["level"].to_numpy(), model.predict(history)
    corrected, held, bias, last = [], [], 0.0, np.nan
    for row in range(300):
        corrected.append(plain[row] + bias)
        held.append(last)
        if row >= 7 and (row - 7) % 20 == 0:
            bias += 0.3 * (level[row - 7] - plain[row - 7] - bias)
            last = level[row - 7]
    found = sensorkiln.backtest(model, history, every=20, delay=7, arithmetic=arithmetic)
    assert (found.n_used, found.n_rejected, *found.n_rows) == (15, 0, 292)
    assert_allclose(found.corrected[:, 0], corrected, atol=2e-3)
    expected = [np.sqrt(np.mean((y - level)[8:] ** 2)) for y in (plain, corrected, held)]
    rmse = np.ravel([found.rmse_uncorrected, found.rmse_corrected, found.rmse_held])
    assert_allclose(rmse, expected, rtol=2e-3)


def test_the_held_value_is_forgotten_when_the_bias_is(model):
    history = simulated(60).drop(range(30, 35))
    held = sensorkiln.backtest(model, history, every=20, delay=2).held[:, 0]
    assert list(np.flatnonzero(np.isnan(held))) == [0, 1, 2, *range(30, 43)]


def test_an_assay_changes_nothing_until_it_has_arrived(model):
    history = simulated(300)
    edited = history.assign(level=history["level"] + (history.index == 120))
    one, other = (sensorkiln.backtest(model, h, every=30, delay=10) for h in (history, edited))
    for before, after in [(one.corrected, other.corrected), (one.held, other.held)]:
        assert_array_equal(before[:131], after[:131])
        assert before[131] != after[131]


def test_without_drift_the_default_gain_adds_less_noise_than_a_full_one(model):
    history = simulated(20_000, noise=0.3)
    for correction, gain in [({}, 0.3), ({"gain": 1}, 1)]:
        found = sensorkiln.backtest(model, history, every=10, delay=3, correction=correction)
        theory = np.sqrt(1 + gain / (2 - gain))
        assert found.rmse_corrected / found.rmse_uncorrected == pytest.approx(theory, abs=0.03)


def test_a_lab_file_and_a_duration_equal_rows(model):
    history = simulated(300, drift=1.0)
    by_rows = sensorkiln.backtest(model, history, every=20, delay=5)
    lab = history[["time", "level"]][::20]
    by_time = sensorkiln.backtest(model, history[["time", "flow"]], lab=lab, delay="10min")
    assert_array_equal(by_time.corrected, by_rows.corrected)
    assert list(by_time.n_rows) == [14]


def test_only_a_limit_that_was_set_rejects_old_or_wild_assays(model):
    history = simulated(400)
    history.loc[100, "level"] = 50

    def counts(model, **options):
        found = sensorkiln.backtest(model, history, every=100, delay=80, **options)
        return found.n_used, found.n_rejected

    assert counts(model) == counts(model, correction={"gain": 0.5}) == (3, 1)
    assert counts(model, correction={"max_bias": 100}) == (4, 0)
    assert counts(model.configured(correction={"max_age": 79})) == (0, 4)


def test_a_free_run_is_not_seeded_with_values_that_have_not_arrived():
    history = simulated(200)[["flow", "level"]]
    history["level"] = history["level"].ewm(alpha=0.2).mean()
    inputs = ["flow", "level@1"]
    free = sensorkiln.fit(history, "level", inputs, method="linear", feedback="predicted")
    edited = history.assign(level=history["level"] + (history.index == 0))
    one, other = (sensorkiln.backtest(free, h, every=20, delay=5) for h in (history, edited))
    assert_array_equal(one.uncorrected, other.uncorrected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"every": 0}, "--every"),
        ({"delay": -1}, "delay"),
        ({"delay": "soon"}, "soon"),
        ({"delay": 500}, "no assay arrives"),
        ({"delay": 10**30}, "delay"),
        ({"every": 2, "lab": simulated(5)}, "not both"),
    ],
)
def test_bad_requests(model, options, cause):
    with pytest.raises(InputError, match=cause):
        sensorkiln.backtest(model, simulated(100), **options)


def test_commands(cli):
    cli("fit plant.csv -t level --method linear -o plain.json")
    assert sensorkiln.load("plain.json").record.interface.correction is None
    cli("fit plant.csv -t level --method linear --max-age 9 -o model.json")
    correction = sensorkiln.load("model.json").record.interface.correction
    assert (correction.gain, correction.max_age) == (0.3, 9)
    status, out, _ = cli("backtest model.json plant.csv --every 10 --delay 4")
    assert (status, out.count("RMSE")) == (0, 3)
    assert "15 used, 0 rejected" in out
    status, _, err = cli("backtest model.json plant.csv --delay 2h")
    assert status == 2
    assert "--time" in err
