"""What late lab values are worth on two refinery data sets: python -m benchmarks.drift DATA"""

import argparse
from dataclasses import replace
from pathlib import Path

import sensorkiln
from benchmarks.papers.tables import print_table
from benchmarks.tasks import load_tasks

EVERY, DELAY = 30, 10


def measure(task, method):
    """Fit on the training rows from process inputs alone, and backtest on the test rows."""
    inputs = [spelling for spelling in task.inputs if spelling.partition("@")[0] != task.target]
    task = replace(task, inputs=inputs, options=task.options | {"feedback": None})
    model, history = task.fit(method=method), task.frame[task.test]
    default = sensorkiln.backtest(model, history, every=EVERY, delay=DELAY)
    full = sensorkiln.backtest(model, history, every=EVERY, delay=DELAY, correction={"gain": 1})
    errors = (default.rmse_uncorrected, default.rmse_corrected, full.rmse_corrected)
    return [
        task.name,
        method,
        default.n_rows[0],
        f"{default.n_used}, {default.n_rejected}",
        *(f"{rmse[0]:.4f}" for rmse in (*errors, default.rmse_held)),
        f"{100 * (default.rmse_corrected[0] / default.rmse_uncorrected[0] - 1):+.0f} %",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tasks.toml")
    tasks = load_tasks(parser.parse_args().data, ["debutanizer", "sru"])
    header = ["Data", "Method", "Rows", "Assays used, rejected", "Uncorrected", "Gain 0.3"]
    print_table(
        [*header, "Gain 1", "Last lab value", "Change at gain 0.3"],
        [measure(task, method) for task in tasks for method in ("linear", "ts")],
    )


if __name__ == "__main__":
    main()
