"""Fixed arithmetic as users meet it, on simulated data."""

import json

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import sensorkiln
from firmware_tests.tools import need_compiler
from sensorkiln import CheckFailed, Model
from sensorkiln.arithmetic.integers import MAX_COUNT, MISSING
from sensorkiln.arithmetic.status import Status
from sensorkiln.estimators.registry import METHODS
from sensorkiln.plan.gates import GaussianGate
from sensorkiln.plan.model_record import ARITHMETICS
from tests.random_models import random_model


@pytest.fixture(scope="module")
def adc():
    """A 12-bit reading, and a temperature in steps of 0.01."""
    random = np.random.default_rng(0)
    counts = random.integers(500, 3500, 200)
    frame = pd.DataFrame({"adc": counts, "t": 0.03 * counts - 20 + random.normal(0, 0.1, 200)})
    options = {"resolutions": {"adc": 1, "t": 0.01}, "ranges": {"adc": (0, 4095)}}
    return sensorkiln.fit(frame, "t", method="linear", arithmetic="fixed", **options)


def at(model, *readings):
    values, status = model.predict(pd.DataFrame({"adc": readings}), return_status=True)
    return values, status.tolist()


def test_adc_counts_go_in_as_they_are(adc):
    counts = np.arange(4096, dtype=np.int32)[:, None]
    outputs, _ = adc.run(counts, np.zeros(4096, bool))
    exact, _ = at(adc.configured(arithmetic="float64"), *range(4096))
    assert outputs.dtype == np.int32
    assert np.abs(outputs[:, 0] - 100 * exact).max() < 1


def test_inputs_saturate_and_set_the_status(adc):
    values, status = at(adc, 2000, 4095, 5000, 1e30, 0, -1, -1e30)
    assert values[1] == values[2] == values[3] > values[0] > values[4] == values[5] == values[6]
    assert status == [0] + 6 * [Status.OUTSIDE_TRAINING]


def test_a_missing_input_gives_no_output(adc):
    values, status = at(adc, np.nan, MISSING)
    assert np.isnan(values).all()
    assert status == 2 * [Status.INVALID_INPUT]


def test_outputs_stop_at_their_limits(adc):
    values, status = at(adc.configured(ranges={"t": (0, 50)}), 600, 2000, 3000)
    assert values[[0, 2]].tolist() == [0, 50]
    assert status == [Status.OUTPUT_LIMITED, 0, Status.OUTPUT_LIMITED]


def test_an_input_may_take_all_of_int32(adc):
    model = adc.configured(ranges={"adc": (-MAX_COUNT, MAX_COUNT)}, max_rounding_error=0.2)
    assert at(model, 2000)[0] == pytest.approx(40, abs=0.3)


def test_the_manifest_has_resolutions_and_bounds(adc, tmp_path):
    manifest = json.loads((sensorkiln.export(adc, tmp_path) / "manifest.json").read_text())
    assert [entry["resolution"] for entry in manifest["inputs"] + manifest["outputs"]] == [1, 0.01]
    assert manifest["word_bits"] == {"experts": 16}
    assert manifest["bounds"]["input"]["magnitude"] == 4095
    assert {"scaled input", "affine part", "output"} < set(manifest["bounds"])
    assert all(b["magnitude"] < 2 ** (b["bits"] - 1) for b in manifest["bounds"].values())


@pytest.mark.parametrize("shape", ["rules", "gaussian", "type2", "kernel-cmeans"])
@pytest.mark.parametrize(("share_of_span", "bits"), [(5e-3, 16), (1e-6, 32)])
def test_words_are_only_as_wide_as_needed(shape, share_of_span, bits):
    model = random_model(shape, "fixed")
    limit = share_of_span * model.record.interface.outputs[0].span
    rounding = model.configured(max_rounding_error=limit).rounding
    assert set(rounding.tables.words.values()) == {bits}
    assert rounding.error.max() <= limit


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"resolutions": {"adc": 1e-7}}, "'adc' does not fit int32_t at a resolution of 1e-07"),
        ({"resolutions": {"adc": 1e5}}, "'adc' does not move"),
        ({"resolutions": {"adc": 100}}, "finer --resolution for 'adc'"),
        ({"resolutions": {"t": 5}}, "finer --resolution for 't'"),
        ({"ranges": {"t": (-2e7, 2e7)}}, "range of 't' is wider than"),
        ({"max_rounding_error": 1e-9}, "over the limit of 1e-09"),
    ],
)
def test_a_refusal_says_why(adc, options, reason, tmp_path):
    with pytest.raises(CheckFailed, match=reason):
        sensorkiln.export(adc.configured(**options), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_refusal_names_what_would_overflow(tmp_path):
    record = random_model("rules", "fixed").record
    gate = GaussianGate.from_widths(record.plan.gate.centres, 1e-12 * record.plan.gate.widths)
    with pytest.raises(CheckFailed, match=r"in integers: the (rule|membership).* not fit"):
        sensorkiln.export(Model(replace(record, plan=replace(record.plan, gate=gate))), tmp_path)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_exact_in_every_arithmetic(method, plant, tmp_path):
    need_compiler()
    model = sensorkiln.fit(plant[:60], "level", method=method)
    for arithmetic in ARITHMETICS:
        folder = sensorkiln.export(model.configured(arithmetic=arithmetic), tmp_path / arithmetic)
        assert sensorkiln.verify(folder, flags=["-O0"]).passed
