import numpy as np
import pytest

from sensorkiln import Status
from sensorkiln.plan.model_record import ARITHMETICS
from sensorkiln.reference import free_run
from sensorkiln.reference.correction import Assays
from tests import formulas
from tests.random_models import random_model
from tests.reference.test_stream import recording


def test_a_free_run_feeds_on_itself_after_the_measurements_of_its_warm_up():
    model = random_model("free-run", "float64")
    plan, interface = model.record.plan, model.record.interface
    table = recording(model, 30)
    table[:, 0] = np.clip(table[:, 0], *interface.outputs[0].limits)
    past, expected = table.copy(), []
    for row in range(3, 30):
        window = [past[row - tap.lag, tap.signal] for tap in interface.taps]
        outputs = formulas.evaluate(plan, [window])[0]
        outputs[0] = past[row, 0] = np.clip(outputs[0], *interface.outputs[0].limits)
        expected.append(outputs)
    np.testing.assert_allclose(model.predict(table)[3:], expected, rtol=1e-9)
    unmeasured = table.copy()
    unmeasured[3:, 0] = np.nan
    assert model.predict(unmeasured).tobytes() == model.predict(table).tobytes()


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
def test_a_million_steps_stay_within_the_limits(arithmetic):
    model = random_model("free-run", arithmetic)
    table = recording(model, 1_000_000)
    table[::1000, 1] = 1e30
    outputs = model.predict(table)[3:]
    floor, ceiling = model.record.interface.outputs[0].limits
    assert np.isfinite(outputs).all()
    assert np.abs(outputs[:, 0] - (floor + ceiling) / 2).max() <= 0.5001 * (ceiling - floor)


def test_a_free_run_starts_without_measurements_and_recovers_from_faults():
    model = random_model("free-run")
    table = recording(model, 14)
    table[:, 0] = np.nan
    table[6, 1] = np.inf
    outputs, status = model.predict(table, return_status=True)
    withheld = status & np.uint8(Status.INVALID_INPUT | Status.WARMING_UP)
    assert list(withheld) == [8, 8, 8, 0, 0, 0, 1, 8, 8, 0, 0, 0, 0, 0]
    assert np.isfinite(outputs[withheld == 0]).all()


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_stretches_give_what_one_run_gives(arithmetic, monkeypatch):
    model = random_model("free-run", arithmetic)
    table = recording(model, 200)
    table[np.random.default_rng(0).random(table.shape) < 0.03] = np.nan
    whole = model.predict(table)
    monkeypatch.setattr(free_run, "STRETCH", 16)
    assert model.predict(table).tobytes() == whole.tobytes()


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_a_lab_value_moves_the_bias_by_its_gain(arithmetic):
    model = random_model("affine", arithmetic).configured(correction={"gain": 0.25, "max_age": 3})
    tables, span = model.rounding.tables, model.record.interface.outputs[0].span
    table = recording(model, 10)
    plain, drift = model.predict(table), 0.1 * span
    calls = [
        (0, 1, plain[0]),  # from before the reset
        (2, 2, plain[0] + drift),
        (4, 3, plain[1] + drift),
        (5, 4, plain[1]),  # too old
        (6, 0, plain[6] + 0.6 * span),  # too far
        (7, 0, np.nan),
    ]
    steps, ages, values = map(np.array, zip(*calls, strict=True))
    assays = Assays(steps, ages, tables.encode_outputs(values[:, None]))
    replay = model.replay(tables.encode(table), np.isin(range(10), [0, 9]), assays)
    shares = [0, 0, 0, 0.25, 0.25, *[1 - 0.75**2] * 4, 0]
    np.testing.assert_allclose(
        (tables.decode(replay.outputs)[:, 0] - plain) / drift, shares, atol=1e-3
    )
    assert list(replay.verdicts) == [16, 0, 0, 16, 16, 1]
