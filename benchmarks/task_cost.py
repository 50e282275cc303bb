"""Error, flash and instructions of `auto` on each task, beside tuned peers, as Markdown tables.

Run `python -m benchmarks.task_cost DATA --cache DIR`. It needs the `benchmarks` extra, and
arm-none-eabi-gcc with newlib for the peers.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import gmean

import sensorkiln
from benchmarks.chip_cost import print_row
from benchmarks.task_peers import KINDS, Figures, cached, measure, tune
from benchmarks.tasks import load_tasks
from sensorkiln.arrays import rms
from sensorkiln.verification.chips import find_chip
from sensorkiln.workflows.exporting.verify import COST_ROWS, firmware_of, typical_cost

M4F, M0 = "cortex-m4f", "cortex-m0plus"
ARITHMETICS = {M4F: "float32", M0: "fixed"}
MAX_FLASH = 8192
COSTS = {
    f"{figure.capitalize()}, {label}": (chip, figure)
    for chip, label in ((M4F, "M4F"), (M0, "M0+"))
    for figure in ("flash", "instructions")
}


@dataclass(frozen=True)
class Entry:
    label: str
    rmse: float
    figures: dict[str, Figures]

    def cost(self, heading):
        chip, figure = COSTS[heading]
        return getattr(self.figures[chip], figure)


@dataclass(frozen=True)
class Result:
    task: str
    ours: Entry
    peers: list[Entry]
    fixed_rmse: float
    coverage: float
    seconds: float

    @property
    def best(self):
        return min(self.peers, key=lambda peer: peer.rmse)


def peer_entry(task, kind, cache):
    tuned = cached(cache / f"{task.name}-{kind}.joblib", tune, task, kind)
    figures = {
        chip: cached(cache / f"{task.name}-{kind}-{chip}.joblib", measure, tuned, find_chip(chip))
        for chip in ARITHMETICS
    }
    return Entry(kind, tuned.test_rmse, figures)


def our_figures(model, chip):
    with TemporaryDirectory() as folder:
        firmware = firmware_of(model, sensorkiln.export(model, folder, name="model"), "model")
        cost = typical_cost(model, firmware, find_chip(chip), COST_ROWS)
    return Figures(cost.flash, cost.instructions)


def run_task(task, cache, effort):
    start = time.perf_counter()
    model = task.fit(chips=M4F, max_flash=MAX_FLASH, effort=effort)
    seconds = time.perf_counter() - start
    deployed = {chip: model.configured(arithmetic=name) for chip, name in ARITHMETICS.items()}
    errors, label = task.test_errors(model), "auto"
    try:
        _ = deployed[M0].rounding
    except sensorkiln.CheckFailed:
        deployed[M0], label = model, "auto, in float32 on M0+ too"
    ours = Entry(label, rms(errors), {c: our_figures(m, c) for c, m in deployed.items()})
    coverage = np.mean(np.abs(errors) <= model.validation.bound)
    print(f"{task.name}: {ours}, {coverage:.3f} covered, {seconds:.0f} s", file=sys.stderr)
    peers = [peer_entry(task, kind, cache) for kind in KINDS]
    return Result(task.name, ours, peers, rms(task.test_errors(deployed[M0])), coverage, seconds)


def print_table(headings, rows, n_labels):
    print_row(headings)
    print_row(["---"] * n_labels + ["---:"] * (len(headings) - n_labels))
    for cells in rows:
        print_row(cells)
    print()


def entry_rows(results):
    for result in results:
        for entry in (result.ours, *result.peers):
            mark = "~" * entry.figures[M4F].extrapolated
            label = f"**{entry.label}**" if entry is result.best else entry.label
            costs = (f"{mark}{entry.cost(heading):,.0f}" for heading in COSTS)
            yield result.task * (entry is result.ours), label, f"{entry.rmse:.4g}", *costs


def ratio_rows(results):
    errors = np.array([(r.ours.rmse / r.best.rmse, r.fixed_rmse / r.best.rmse) for r in results])
    savings = np.array([[r.best.cost(h) / r.ours.cost(h) for h in COSTS] for r in results])

    def ratios(error, saving):
        return *(f"{ratio:.3f}" for ratio in error), *(f"{ratio:.2f}" for ratio in saving)

    for result, error, saving in zip(results, errors, savings, strict=True):
        fit = f"{100 * result.coverage:.1f} %", f"{result.seconds:.0f}"
        yield result.task, result.best.label, *ratios(error, saving), *fit
    yield "Geometric mean", "", *ratios(gmean(errors), gmean(savings)), "", ""


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7), layout="constrained")
    axes = figure.subplots(2, 2, sharey=True).ravel()
    for panel, heading in zip(axes, COSTS, strict=True):
        for column, marker in enumerate("os^D"):
            entries = [(result.ours, *result.peers)[column] for result in results]
            errors = [e.rmse / result.best.rmse for e, result in zip(entries, results, strict=True)]
            costs = [entry.cost(heading) for entry in entries]
            panel.scatter(
                costs, errors, 24, marker=marker, alpha=0.8, label=("auto", *KINDS)[column]
            )
        panel.axhline(1, color="grey", linewidth=0.8)
        panel.set(xscale="log", yscale="log", xlabel=heading.replace("Flash", "Flash in bytes"))
        panel.set_yticks(ticks := [0.5, 0.7, 1, 1.5, 2, 4, 8], labels=map(str, ticks))
        panel.set_yticks([], minor=True)
    figure.supylabel("Test RMSE over that of the task's most accurate peer")
    figure.suptitle("A point for each task and model; lower and further left is better")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with tasks.toml")
    parser.add_argument("--cache", type=Path, help="keeps fitted peers and their costs (pickles)")
    parser.add_argument("--task", action="append", help="run only this task; repeats")
    parser.add_argument("--effort", type=float)
    parser.add_argument("--plot", type=Path, default=Path("docs/task-cost.png"))
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        cache = options.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        tasks = load_tasks(options.data, options.task)
        results = [run_task(task, cache, options.effort) for task in tasks]
    headings = ("Task", "Best peer", "RMSE, float32", "RMSE, fixed", *COSTS, "Coverage", "Fit (s)")
    print_table(headings, ratio_rows(results), n_labels=2)
    print_table(("Task", "Model", "Test RMSE", *COSTS), entry_rows(results), n_labels=2)
    plot(results, options.plot)


if __name__ == "__main__":
    main()
