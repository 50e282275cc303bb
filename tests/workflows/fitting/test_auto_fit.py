import numpy as np
import pytest

import sensorkiln
from sensorkiln.estimators.auto import AutoRegressor
from tests.random_models import random_model


def test_auto_is_the_default_and_works_with_groups_selection_and_feedback(plant):
    frame = plant.assign(batch=np.arange(150) // 75)
    frame["level"] += 0.8 * frame.level.shift(1).fillna(0)
    options = {"group": "batch", "feedback": "measured", "select": 2, "effort": 0.01}
    model = sensorkiln.fit(frame, "level", ["flow", "pressure@3", "level@1"], **options)
    assert (model.record.method, model.record.interface.tap_names) == ("auto", ["flow", "level@1"])
    assert "whole groups" in model.validation.scheme
    assert model.sizing.front
    assert not any(point.price.measured for point in model.sizing.front)


@pytest.mark.parametrize(
    "bad",
    [
        {"arithmetic": "float16"},
        {"units": {"flaw": "l/s"}},
        {"ranges": {"flow": (2, 1)}},
        {"correction": {"gain": 7}},
        {"arithmetic": "fixed", "resolutions": {"flow": 1e-12}},
        {"max_instructions": 1.5},
        {"chips": "atmega328p", "arithmetic": "float64"},
    ],
)
def test_bad_deployment_is_refused_before_the_fit(plant, monkeypatch, bad):
    monkeypatch.setattr(AutoRegressor, "fit", lambda *_: pytest.fail("it was fitted"))
    with pytest.raises(sensorkiln.InputError):
        sensorkiln.fit(plant, "level", **bad)


@pytest.mark.parametrize("shape", ["logs", "average"])
def test_no_rules_are_printed_that_would_mislead(shape):
    changes = {"experts": ["affine"] * 4, "logs": ()} if shape == "average" else {}
    assert random_model(shape, **changes).rules() == ""


def test_a_long_list_of_rules_is_not_printed(cli):
    out = cli("fit plant.csv -t level --method ts --set n_rules=25 --set shrinkage=1e3 -o m").out
    assert "The rules take" in out
    assert len(out.splitlines()) < 15
