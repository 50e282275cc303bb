import re

import pytest

from firmware_tests.tools import need
from tests.docs.pages import run_page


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
