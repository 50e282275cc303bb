"""Keeps a bounded sample of scored rows, and notes what a model was made from."""

import hashlib
import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sensorkiln import __version__
from sensorkiln.arrays import Floats, Ints, complete_rows
from sensorkiln.data.lags import held, lagged
from sensorkiln.data.sources import Source, as_table
from sensorkiln.plan.evidence import Dataset, Origin, Sample
from sensorkiln.plan.interface import Interface
from sensorkiln.workflows.preparation.history import History

MAX_ROWS = 500
MAX_INPUTS = 24
TREND_BINS = 8
LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas")
SECONDS = {"days": 86400, "hours": 3600, "minutes": 60}


def draw_sample(
    history: History, interface: Interface, steps: Ints, measured: Floats, predicted: Floats
) -> Sample:
    """Draw from the predictions for these steps. A stride could fall in step with a cycle."""
    scored = np.flatnonzero(complete_rows(predicted - measured))
    kept = np.random.default_rng(0).choice(scored, min(len(scored), MAX_ROWS), replace=False)
    kept = kept[np.argsort(steps[kept])]
    steps, measured, predicted = steps[kept], measured[kept], predicted[kept]
    columns = [history.column(signal.name) for signal in interface.inputs]
    restarts = history.timeline.restarts
    if interface.feedback == "predicted":  # A free run goes on where a label is missing.
        for index, _ in interface.fed_outputs:
            columns[index] = held(columns[index], restarts)
    inputs = [lagged(columns[tap.signal], tap.lag, restarts)[steps] for tap in interface.taps]
    residuals = (predicted - measured) / [signal.span for signal in interface.outputs]
    taps = sorted(range(len(inputs)), key=lambda tap: -_trend(inputs[tap], residuals))[:MAX_INPUTS]
    chosen = np.column_stack([inputs[tap] for tap in taps])
    return Sample(*_time_axis(history, steps), tuple(taps), chosen, measured, predicted)


def _trend(values: Floats, residuals: Floats) -> float:
    """How much the mean residual differs between slices of an input."""
    slices = np.array_split(residuals[np.argsort(values, kind="stable")], TREND_BINS)
    means = [part.mean(axis=0) for part in slices if len(part)]
    return float(np.var(means, axis=0).sum()) if means else 0.0


def _time_axis(history: History, steps: Ints) -> tuple[str, Floats]:
    times, clock = history.timeline.times, history.clock
    # Batches that each start their own clock would lie on top of each other.
    if times is None or clock is None or (np.diff(times) < 0).any():
        return "row", steps.astype(np.float64) + 1
    if not clock.is_dated:
        return clock.column, times[steps]
    units = (pair for pair in SECONDS.items() if times[-1] - times[0] >= 3 * pair[1])
    unit, seconds = next(units, ("seconds", 1))
    return f"{unit} since the first row", (times[steps] - times[0]) / seconds


def origin_of(arguments: Mapping[str, Any]) -> Origin:
    """Describe a call of `fit`, with its tables as hashes and without any folder's name."""
    given = {**arguments, **arguments["deployment"]}
    del given["deployment"]
    given = {key: value for key, value in given.items() if value is not None}
    target = given["target"]
    is_named = np.ndim(target) == 0 or all(isinstance(name, str) for name in np.ravel(target))
    tables = [key for key in ("data", "lab", *["target"] * (not is_named)) if key in given]
    spelled = {key: _spelled(value) for key, value in given.items() if key not in tables}
    return Origin(
        datasets={key: dataset_of(given[key]) for key in tables},
        options={key: text for key, text in spelled.items() if text not in ("{}", "[]")},
        versions={"sensorkiln": __version__, "Python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
    )


def _spelled(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_spelled(item)}" for key, item in value.items()) + "}"
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        return repr(value.tolist())
    return repr(Path(value).name if isinstance(value, os.PathLike) else value)


def dataset_of(source: Source) -> Dataset:
    """Hash a file's bytes, or else a table's names and values."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if not path.is_file():  # A pipe cannot be read twice.
            return Dataset(path.name, "", {})
        with path.open("rb") as file:
            return Dataset(path.name, hashlib.file_digest(file, "sha256").hexdigest(), {})
    table = as_table(source)
    if table.sha256:
        options = vars(table.options).items()
        reading = {key: repr(value) for key, value in options if value not in (None, ())}
        return Dataset(table.file_name, table.sha256, reading)
    digest = hashlib.sha256(repr(table.columns).encode())
    for name in table.columns:
        cells = table.frame[name]
        cells = cells.astype(str) if cells.dtype == object else cells
        digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
    return Dataset("", digest.hexdigest(), {})
