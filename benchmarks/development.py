"""Errors of `auto` on hold-outs that use no test row: python -m benchmarks.development DATA"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.tasks import load_tasks
from sensorkiln.arrays import rms
from sensorkiln.data.splits import group_folds, shuffled_folds, time_folds
from sensorkiln.estimators.auto import AutoRegressor

MOST_ROWS = 1200
HELD_SHARE = 0.3
EXTREME_SHARE = 0.15


@dataclass(frozen=True)
class Case:
    source: str
    name: str
    inputs: np.ndarray
    targets: np.ndarray
    folds: list
    held_inputs: np.ndarray
    held_targets: np.ndarray


@dataclass(frozen=True)
class Rows:
    """The complete rows of a table, with lags applied."""

    source: str
    target: str
    inputs: np.ndarray
    targets: np.ndarray
    positions: np.ndarray
    longest_lag: int
    groups: np.ndarray | None
    is_shuffled: bool

    def holding_out(self, name, held, most_rows=MOST_ROWS):
        kept = np.flatnonzero(~held)
        if len(kept) > most_rows:
            kept = np.sort(np.random.default_rng(0).choice(kept, most_rows, replace=False))
        if self.groups is not None:
            folds = group_folds(self.groups[kept])
        elif self.is_shuffled:
            folds = shuffled_folds(len(kept), 0)
        else:
            folds = time_folds(self.positions[kept], self.longest_lag)
        tables = self.inputs[kept], self.targets[kept], folds, self.inputs[held], self.targets[held]
        return Case(self.source, f"{self.target} {name}", *tables)

    def last(self, most_rows=MOST_ROWS):
        held = self.positions > np.quantile(self.positions, 1 - HELD_SHARE)
        return self.holding_out(f"last, {most_rows} rows at most", held, most_rows)

    def first(self):
        return self.holding_out("first", self.positions < np.quantile(self.positions, HELD_SHARE))

    def highest(self, column):
        values = self.inputs[:, column]
        return self.holding_out(f"high x{column}", values > np.quantile(values, 1 - EXTREME_SHARE))

    def scattered(self, most_rows=MOST_ROWS):
        held = np.random.default_rng(1).random(len(self.targets)) < HELD_SHARE
        return self.holding_out(f"scattered, {most_rows} rows at most", held, most_rows)

    def each_group(self, n_parts):
        parts = np.array_split(np.unique(self.groups), n_parts)
        return [
            self.holding_out(f"groups {index}", np.isin(self.groups, part))
            for index, part in enumerate(parts)
        ]


def _rows(source, frame, target, inputs, group=None, split="time"):
    spelled = (spelling.partition("@") for spelling in inputs)
    taps = [(name, int(lag)) for name, _, lags in spelled for lag in (lags or "0").split(",")]
    table = np.column_stack([*(frame[name].shift(lag) for name, lag in taps), frame[target]])
    whole = np.flatnonzero(np.isfinite(table).all(axis=1))
    groups = pd.factorize(frame[group].iloc[whole])[0] if group else None
    longest = max(lag for _, lag in taps)
    tables = table[whole, :-1], table[whole, -1]
    return Rows(source, target, *tables, whole, longest, groups, split == "shuffle")


def _drifting_plant(seed, n_rows):
    """Simulate a smooth static plant whose operating point and offset both wander."""
    random = np.random.default_rng(seed)
    walks = random.normal(size=(n_rows, 5)).cumsum(axis=0)
    walks = (walks - walks.mean(axis=0)) / walks.std(axis=0)
    inputs = walks[:, :4] + 0.4 * random.normal(size=(n_rows, 4))
    bends = np.tanh(inputs @ random.normal(0, 0.5, (4, 3)) + random.normal(size=3))
    targets = bends @ random.normal(size=3) + inputs @ random.normal(0, 0.3, 4)
    targets += 0.08 * walks[:, 4] + random.normal(0, 0.1, n_rows)
    frame = pd.DataFrame(inputs, columns=list("abcd")).assign(**{f"y{seed}": targets})
    return _rows("simulated", frame, f"y{seed}", "abcd")


def development_cases(folder):
    """Yield every case. A task's test rows are blanked before anything else is done."""
    tasks = {task.name: task for task in load_tasks(folder)}

    def rows(name, target=None, inputs=None):
        task = tasks[name]
        frame = task.frame[task.train].reindex(task.frame.index)
        group, split = task.options["group"], task.options["split"]
        return _rows(name, frame, target or task.target, inputs or task.inputs, group, split)

    tanks = pd.read_csv(folder / "cascaded_tanks.csv").query("split == 'train'")
    for own in (
        rows("box_jenkins"),
        rows("box_jenkins", inputs=["gas_rate@3,4,5", "co2_pct@2,3"]),
        rows("bme280"),
        rows("bme280", inputs=["rh2_pct", "t2_c", "p2_hpa"]),
        rows("debutanizer"),
        rows("sru"),
        rows("sru", "h2s"),
        rows("ph"),
        rows("exchanger"),
        _rows("tanks", tanks, "level_v", ["pump_v@1,5,10,20", "level_v@10,12"]),
    ):
        yield from (own.last(), own.first())
    for target in ("biomass_g_l", "glucose_g_l", "ethanol_g_l"):
        yield from rows("yeast", target).each_group(4)
    yield from rows("purpleair").each_group(3)
    for target in ("fat_pct", "protein_pct", "moisture_pct"):
        own = rows("tecator", target)
        yield from (own.scattered(), own.highest(40))
    for own in (rows("ccpp"), rows("concrete")):
        yield from (own.scattered(), own.scattered(60), own.highest(0), own.highest(3))
    for seed, n_rows in enumerate((100, 100, 300, 300, 1000, 1000)):
        yield _drifting_plant(seed, n_rows).last()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tasks.toml")
    parser.add_argument("--effort", type=float, default=1.0)
    arguments = parser.parse_args()
    shares = []
    for case in development_cases(arguments.data):
        model = AutoRegressor(arguments.effort, cv=case.folds).fit(case.inputs, case.targets)
        shares.append(rms(model.predict(case.held_inputs) - case.held_targets) / case.targets.std())
        print(f"{shares[-1]:7.4f}  {case.source}: {case.name}", flush=True)
    print(f"Geometric mean of RMSE over the target's standard deviation: {gmean(shares):.4f}")


if __name__ == "__main__":
    main()
