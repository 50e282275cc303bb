import numpy as np
import pytest
from msgspec.structs import replace

from sensorkiln import Status
from sensorkiln.plan.model_record import ARITHMETICS
from sensorkiln.reference.trim import predict_trimmed
from tests import formulas
from tests.random_models import random_model


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_terms_add_to_the_scaled_inputs_and_outputs(arithmetic):
    model = random_model("trimmed", arithmetic)
    plan, tables, rows = model.record.plan, model.rounding.tables, model.record.probes
    coefficients = np.array([9000, -7000, 3000, -5000, 32767, -32768])
    c, s = coefficients / 32768 * plan.trim.reaches, (rows - plan.scale.offset) * plan.scale.gain
    moves = np.column_stack([c[3] * s[:, 1], c[0] + c[1] * s[:, 1] + c[2] * s[:, 0], 0 * s[:, 2]])
    expected = formulas.evaluate(plan, rows + moves / plan.scale.gain)
    expected += plan.unscale.gain * np.column_stack([np.full(len(s), c[4]), c[5] * s[:, 2]])
    images, first = [plan.trim.image(coefficients), b""], np.zeros(len(rows), int)
    found, status = predict_trimmed(plan.trim, tables, tables.encode(rows), images, first)
    assert np.abs((tables.decode(found) - expected) / plan.unscale.gain).max() < 3e-3
    assert not status.any()
    found, status = predict_trimmed(plan.trim, tables, tables.encode(rows), images, first + 1)
    assert np.array_equal(tables.decode(found), model.predict(rows))
    assert (status == Status.UNCALIBRATED).all()


def test_an_image_has_the_stated_layout_and_any_damage_is_noticed():
    trim = random_model("trimmed").record.plan.trim
    coefficients = [-32768, 32767, -1, 0, 1, 256]
    image = trim.image(np.array(coefficients))
    assert image[:-4].hex() == "534b54520106eeffc00000000080ff7fffff000001000001"
    assert list(trim.coefficients(image + b"\xff" * 8)) == coefficients
    flipped = [(int.from_bytes(image) ^ 1 << bit).to_bytes(28) for bit in range(8 * 28)]
    foreign = replace(trim, fingerprint=1).image(np.array(coefficients))
    bad = [bytes(28), b"\xff" * 28, foreign, *flipped, *(image[:size] for size in range(28))]
    assert all(trim.coefficients(image) is None for image in bad)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_a_trim_cannot_take_an_output_past_its_limit(arithmetic):
    model = random_model("trimmed", arithmetic)
    rows, image = model.record.probes, model.record.plan.trim.image(np.full(6, -32768))
    unlimited = model.predict(rows, trim=image)[:, 0].astype(float)
    floor = np.median(unlimited)
    limited = model.configured(ranges={"y0": (floor, floor + 2 * np.ptp(unlimited))})
    found, status = limited.predict(rows, trim=image, return_status=True)
    assert found[:, 0] == pytest.approx(np.maximum(unlimited, floor), abs=0.01 * np.ptp(unlimited))
    assert (status[unlimited < np.quantile(unlimited, 0.4)] & Status.OUTPUT_LIMITED.value).all()
