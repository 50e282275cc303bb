"""The self-test notices a fault in a trim's code, which the shared model never runs."""

import pytest

from firmware_tests.exports import exported
from firmware_tests.tools import need_compiler
from sensorkiln.verification import runner, stimuli
from tests.random_models import random_model


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
@pytest.mark.parametrize(
    ("sound", "faulty"),
    [
        ("(magnitude - 65536)", "(65536 - magnitude)"),
        ("0xEDB88320u", "0xEDB88321u"),
        ("== residue", "!= 0u"),
    ],
)
def test_a_fault_in_the_trim_fails_the_selftest(arithmetic, sound, faulty, tmp_path):
    need_compiler()
    model = random_model("trimmed", arithmetic)
    firmware, source = exported(model, tmp_path), tmp_path / "sensor.c"
    source.write_text(source.read_text().replace(sound, faulty))
    rows = stimuli.typical(model.record, model.rounding.tables, 1)
    assert not runner.run(firmware, rows, rows[:, 0] == 0).selftest_passed
