"""Fits the rates of the cost estimate to measurements of random plans, and prints them as Python.

After a change to the templates, run
`python -m benchmarks.cost_rates > rates.py`, and move that file to trainer/verification/.
"""

import numpy as np
from scipy.optimize import nnls

from sensorkiln.verification.estimate import flash_terms, instruction_terms
from sensorkiln.workflows.budgets.pricing import measure
from tests.sized_models import sized_models

N_MODELS = 105
N_ROWS = 3
CHIPS = {
    "float32": ["cortex-m0plus", "cortex-m4f", "rv32imac", "rv32imfc", "atmega328p"],
    "fixed": ["cortex-m0plus", "cortex-m4f", "rv32imac", "atmega328p"],
    "float64": ["cortex-m0plus", "cortex-m4f", "cortex-m7", "rv32imac"],
}
HEAD = '''"""What each term of `estimate` costs with GCC at -O2. Printed by cost_rates.py."""

# ruff: noqa: E501
# fmt: off'''


def rates(terms, measured):
    """Return the rates with the least relative error, none of them negative."""
    found, _ = nnls(np.array(terms, float) / np.array(measured)[:, None], np.ones(len(measured)))
    return ", ".join(f"{rate:.0f}" if rate > 50 else f"{round(rate, 1):g}" for rate in found)


def main():
    tables = {"FLASH": [], "INSTRUCTIONS": []}
    for arithmetic, chips in CHIPS.items():
        models = sized_models(N_MODELS, arithmetic, seed=0)
        shapes = [(model.record.plan, model.record.interface.has_state) for model in models]
        by_chip = zip(*(measure(model, chips, N_ROWS) for model in models), strict=True)
        for chip, prices in zip(chips, by_chip, strict=True):
            for name, terms in (("FLASH", flash_terms), ("INSTRUCTIONS", instruction_terms)):
                measured = [getattr(price, name.lower()) for price in prices]
                row = rates([terms(*shape) for shape in shapes], measured)
                tables[name].append(f'    "{chip} {arithmetic}":\n        ({row}),')
    print(HEAD)
    for name, rows in tables.items():
        print(f"{name}: dict[str, tuple[float, ...]] = {{", *rows, "}", sep="\n")


if __name__ == "__main__":
    main()
