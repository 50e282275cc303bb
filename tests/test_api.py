"""The public functions take their arguments in the forms that users hold them in."""

import numpy as np
import pytest

import sensorkiln
from firmware_tests.tools import need_compiler
from sensorkiln.estimators.registry import METHODS, make_estimator
from tests.lots import pilot_model, simulated_lot


@pytest.mark.parametrize("method", METHODS)
def test_every_method_has_a_public_class(method):
    estimator = type(make_estimator(method, {}, cv=None, seed=0))
    assert getattr(sensorkiln, estimator.__name__) is estimator


def test_a_model_may_be_a_path_and_an_image_any_bytes(tmp_path):
    model, lot = pilot_model(), simulated_lot("a")
    model.save(path := tmp_path / "model.json")
    image = sensorkiln.calibrate(path, lot, unit="serial", tolerance=3).images["a"]
    expected = model.predict(lot, trim=image)
    for form in (bytearray, memoryview):
        np.testing.assert_array_equal(model.predict(lot, trim=form(image)), expected)


def test_flags_may_be_one_string(plant, tmp_path):
    need_compiler()
    folder = sensorkiln.export(sensorkiln.fit(plant, "level", method="linear"), tmp_path / "tank")
    assert sensorkiln.verify(folder, None, flags="-O1 -Wall").passed
    assert sensorkiln.backtest(folder / "model.json", plant).n_used


def test_names_that_are_numbers_give_a_file_that_loads(plant, tmp_path):
    frame = plant.set_axis([1, 2, 3], axis=1)
    frame[0] = frame.index // 50
    model = sensorkiln.fit(frame, np.int64(3), method="linear", group=0, units={"3": 1})
    model.save(tmp_path / "model.json")
    loaded = sensorkiln.load(tmp_path / "model.json")
    assert (loaded.inputs, loaded.record.group) == (["1", "2"], "0")


def test_a_stuck_target_is_noted(plant, caplog):
    sensorkiln.fit(plant.assign(level=3.0), "level", method="linear")
    assert "'level' is stuck at 3" in caplog.text
