import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from firmware_tests.tools import need, need_compiler
from sensorkiln.verification.chips import CHIPS
from tests.docs.pages import ROOT, blocks_of, run_page, run_snippet

DRIVER = r"""
#include <stdio.h>

void show_co2(float co2_pct) { printf("%f\n", (double)co2_pct); }

int main(void)
{
    on_start();
    for (int step = 0; step < 6; step++) {
        on_sample(0.5f, 52.0f);
    }
    return 0;
}
"""


def simulate_tables(folder):
    random = np.random.default_rng(0)
    air, vacuum, gas, *noise = random.uniform(-1, 1, (5, 80))
    power = 450 - 20 * np.tanh(air) - 5 * vacuum + 0.5 * noise[0]
    plant = pd.DataFrame({"air_c": 20 + 15 * air, "vacuum": 50 + 20 * vacuum, "power_mw": power})
    plant.to_csv(folder / "plant.csv", index=False)
    co2 = 53 + lfilter([0, 0, 0, 0, -1], [1, -0.5], gas) + 0.01 * noise[1]
    pd.DataFrame({"gas_rate": gas, "co2_pct": co2}).to_csv(folder / "furnace.csv", index=False)


def test_the_readme_runs(tmp_path):
    need("bash")
    for chip in ("cortex-m0plus", "cortex-m4f"):
        need_compiler(chip=CHIPS[chip])
    simulate_tables(tmp_path)
    built, converted = run_page("README.md", tmp_path)
    assert built.count("The C is verified") == 2
    assert "within its budget" in built
    assert re.search(r"cortex-m4f .* none differ\n  flash \d+ B", converted)
    shown = run_snippet(tmp_path, "sampling.c", DRIVER, "furnace/furnace.c")
    assert list(map(float, shown)) == pytest.approx([52, 52], abs=0.05)


def test_what_is_not_run_here_is_run_by_ci():
    untested = [block.text for block in blocks_of("README.md") if "untested" in block.marks]
    patterns = re.findall(r"^run_from_readme '(.*)'$", (ROOT / ".ci/run").read_text(), re.MULTILINE)
    assert len(untested) == len(patterns) == 2
    assert all(any(re.search(pattern, line) for pattern in patterns) for line in untested)
