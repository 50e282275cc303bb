"""Reads a lab's assays, and finds the step at which each one was sampled."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sensorkiln.arrays import Floats, Ints
from sensorkiln.data.overview import time_columns
from sensorkiln.data.reader import read_table
from sensorkiln.data.sources import Source, as_table
from sensorkiln.data.table import Table
from sensorkiln.data.timeline import SLACK, Timeline
from sensorkiln.data.times import Times, read_times
from sensorkiln.errors import InputError
from sensorkiln.messages import notes

UNMATCHED = -1


@dataclass(frozen=True)
class LabResults:
    table: Table
    """The lab's rows that hold a value for some target."""
    values: dict[str, Floats]
    """For each target that the lab has, a value or NaN per row."""
    sampled: Times
    steps: Ints
    """For each row, the latest step at or before its sampling time, or UNMATCHED."""

    def labels(self, target: str, n_steps: int) -> Floats:
        """Return the mean of each step's assays, or NaN where it has none."""
        means = pd.Series(self.values[target]).groupby(self.steps).mean()
        return np.asarray(means.reindex(range(n_steps)), np.float64)


def read_assays(
    source: Source,
    targets: Sequence[str],
    timeline: Timeline,
    *,
    time: str | None = None,
    group: str | None = None,
) -> LabResults:
    """Join assays to a timeline. `time` names the lab's time column if the process's differs."""
    if (process := timeline.stamps) is None:
        raise InputError("--lab joins assays by their sampling time, so it needs --time")
    if isinstance(source, str | os.PathLike):
        shared = process.table.options
        source = read_table(
            source, missing=shared.missing, decimal=shared.decimal, dates=shared.dates
        )
    table = as_table(source, label_column=group)
    if not time and process.column not in table and len(dated := time_columns(table)) == 1:
        time = dated[0]
        notes.info("took the lab's times from column %r; --lab-time names another", time)
    time = time or process.column
    listing = f"its columns are {', '.join(map(repr, table.columns))}"
    if time not in table:
        raise InputError(
            f"the lab file has no column {time!r}; name its times with --lab-time ({listing})"
        )
    try:
        values = {name: table.numbers(name) for name in targets if name in table}
        filled = ~np.isnan([*values.values(), np.full(len(table), np.nan)]).all(axis=0)
        if not filled.any():
            raise InputError(f"there is no value of {' or '.join(map(repr, targets))}; {listing}")
        table = replace(table, frame=table.frame.iloc[np.flatnonzero(filled)])
        sampled = read_times(table, time)
        batches = _batches(table, process.table, group)
    except InputError as error:
        raise InputError(f"in the lab file, {error}") from error
    if (sampled.is_dated, sampled.is_zoned) != (process.is_dated, process.is_zoned):
        raise InputError(
            f"the lab's time {sampled.cell(0)} is not of the same kind as the process's "
            f"{process.cell(0)}: both must be numbers, or date-times with or without a zone"
        )
    steps = _match(sampled, batches, timeline)
    _report(sampled, steps)
    return LabResults(table, {name: v[filled] for name, v in values.items()}, sampled, steps)


def _batches(lab: Table, process: Table, group: str | None) -> Ints | None:
    """Number the assays' batches as the process's are, if both tables name them."""
    if group is None or group not in lab or group not in process:
        return None
    codes = lab.labels(group)
    known, named = (
        table.with_labels(group).frame[group].drop_duplicates() for table in (process, lab)
    )
    if any(names.dtype.kind in "iuf" for names in (known, named)):
        known, named = (pd.to_numeric(names, errors="coerce") for names in (known, named))
    else:
        known, named = known.astype(str), named.astype(str)
    numbers = {name: number for number, name in enumerate(known)}
    return np.array([numbers.get(name, UNMATCHED) for name in named])[codes]


def _match(sampled: Times, batches: Ints | None, timeline: Timeline) -> Ints:
    assert timeline.times is not None
    assert timeline.period is not None
    times, slack = timeline.times, SLACK * timeline.period
    groups = np.zeros(len(timeline), np.int64) if timeline.groups is None else timeline.groups
    ends_run = np.append(timeline.restarts[1:], True)
    steps, ages = np.full(len(sampled.values), UNMATCHED), np.full(len(sampled.values), np.inf)
    running = np.zeros(len(steps), np.int64)
    for batch in np.unique(groups):
        own = np.flatnonzero(groups == batch)
        latest = own[np.searchsorted(times[own], sampled.values + slack, side="right") - 1]
        age = sampled.values - times[latest]
        fits = (age >= -slack) & (~ends_run[latest] | (age <= timeline.period + slack))
        if batches is not None:
            fits &= batches == batch
        running += fits & (~ends_run[latest] | (age <= slack))
        nearer = fits & (age < ages)
        steps[nearer], ages[nearer] = latest[nearer], age[nearer]
    if (running > 1).any():
        raise InputError(
            f"several batches were running at the lab's time {sampled.cell(int(running.argmax()))}"
            "; add the --group column to the lab file"
        )
    return steps


def _report(sampled: Times, steps: Ints) -> None:
    unmatched = np.flatnonzero(steps == UNMATCHED)
    if len(unmatched) == len(steps):
        raise InputError(
            "no assay has a process row of its batch within a period before it; "
            f"the first was sampled at {sampled.cell(0)}"
        )
    if len(unmatched):
        notes.warning(
            "left out %d of %d assays with no process row within a period before them, "
            "the first at %s",
            len(unmatched),
            len(steps),
            sampled.cell(unmatched[0]),
        )
