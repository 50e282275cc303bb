import re

import pytest

from firmware_tests.tools import need, need_compiler
from sensorkiln.data import chamber
from sensorkiln.verification.chips import CHIPS
from tests.docs.pages import ROOT, run_page, run_snippet

HYGRO_DRIVER = r"""
#include <stdio.h>

int main(void)
{
    printf("%d ", (int)corrected_humidity(READING, -1500));
    printf("%d\n", corrected_humidity(READING, 9000) == HYGRO_MISSING);
    return 0;
}
"""


def test_every_guide_has_a_test():
    for guide in (ROOT / "docs/guides").iterdir():
        assert f"test_{guide.stem.replace('-', '_')}" in globals()


def test_sensor_to_arduino(tmp_path):
    need("bash")
    need_compiler(chip=CHIPS["atmega328p"])
    *_, built = run_page("docs/guides/sensor-to-arduino.md", tmp_path)
    assert "within its budget" in built
    assert re.search("atmega328p .* none differ", built)
    driver = HYGRO_DRIVER.replace("READING", str(round(100 * chamber.true_reading(-15, 72))))
    humidity, is_refused = run_snippet(tmp_path, "correct.c", driver, "libraries/hygro/src/hygro.c")
    assert int(humidity) == pytest.approx(7200, abs=100)
    assert is_refused == "1"


def test_historian_to_firmware(tmp_path):
    need("bash")
    need("cc")
    printed = run_page("docs/guides/historian-to-firmware.md", tmp_path)
    _, fitted, backtest, verified, firmware = printed
    assert "Inputs: tray_temp@3, reflux@6\n" in fitted
    without, corrected, held = map(float, re.findall(r"RMSE ([\d.]+)", backtest))
    assert corrected < min(without, held) / 2
    assert "none differ" in verified
    steps = {int(n): float(y) for n, y in re.findall(r"step (\d+): impurity (\S+)", firmware)}
    assert min(steps) == 6
    assert steps[30] == pytest.approx(2.0, abs=0.05)
    assert steps[31] == pytest.approx(steps[30] + 0.3 * (2.4 - steps[30]), abs=0.002)
    assert re.findall("rejected.*", firmware) == ["rejected 24.0"]


def test_a_failing_block_is_named_and_an_untested_one_is_skipped(tmp_path):
    need("bash")
    page = tmp_path / "page.md"
    page.write_text("```sh untested\nfalse\n```\n\n```sh\nfalse\ntrue\n```\n")
    with pytest.raises(AssertionError, match=r"page\.md:5 failed"):
        run_page(page, tmp_path)
