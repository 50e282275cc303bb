"""The rounding error of fixed arithmetic on each task's test rows, as a Markdown table.

Run `python -m benchmarks.rounding DATA`, where the folder DATA holds tasks.toml and its files.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.papers.tables import print_table
from benchmarks.tasks import load_tasks
from sensorkiln.arrays import rms
from sensorkiln.errors import CheckFailed

METHODS = (
    *("linear", "ts", "lssvm"),
    *("smpso-ts", "type2-ts", "pi-sigma", "kfcm-lssvm", "switched-lssvm"),
)


def describe_rounding(task, method):
    """Return the RMS difference from float64 as a share of the default limit, and the words."""
    model = task.fit(method=method, arithmetic="float64")
    fixed = model.configured(arithmetic="fixed")
    try:
        rounding = fixed.rounding
    except CheckFailed:
        return "refused"
    exact = model.predict(task.frame)
    errors = (fixed.predict(task.frame) - exact)[task.test & np.isfinite(exact)]
    words = " ".join(f"{block[0]}{bits}" for block, bits in rounding.tables.words.items())
    return f"{rms(errors) / rounding.limit.item():.2g} ({words})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    arguments = parser.parse_args()
    methods = arguments.methods
    rows = (
        [task.name, *(describe_rounding(task, method) for method in methods)]
        for task in load_tasks(arguments.data, arguments.tasks)
    )
    print_table(["Task", *(f"`{method}`" for method in methods)], rows)


if __name__ == "__main__":
    main()
