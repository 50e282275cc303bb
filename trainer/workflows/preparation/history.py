"""The whole recording that a model is fitted on, labelled or not, as steps in time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorkiln.arrays import Floats, Mask
from sensorkiln.data.lab import UNMATCHED, LabResults, read_assays
from sensorkiln.data.lags import lagged
from sensorkiln.data.sources import Source
from sensorkiln.data.table import Table
from sensorkiln.data.timeline import Timeline, timed, untimed
from sensorkiln.data.times import parse_period, read_times
from sensorkiln.errors import InputError
from sensorkiln.messages import notes
from sensorkiln.plan.clock import Clock


@dataclass(frozen=True)
class History:
    table: Table
    targets: list[str]
    timeline: Timeline
    group: str | None = None
    clock: Clock | None = None
    lab: LabResults | None = None

    @property
    def keys(self) -> list[str]:
        """The columns that say where a row belongs, which are never inputs by default."""
        return [name for name in (self.group, self.clock and self.clock.column) if name]

    def column(self, name: str) -> Floats:
        """Return a signal at every step, with NaN where it has no value."""
        if self.lab and name in self.lab.values:
            return self.lab.labels(name, len(self.timeline))
        lay_out = self.timeline.labels if name in self.targets else self.timeline.samples
        return lay_out(self.table.numbers(name))

    def measured(self) -> Floats:
        """Return the targets as (steps, targets)."""
        return np.column_stack([self.column(name) for name in self.targets])

    def reaches_back(self, lag: int) -> Mask:
        """Mark the steps that have this many before them since the last restart."""
        return ~np.isnan(lagged(np.zeros(len(self.timeline)), lag, self.timeline.restarts))


def read_history(
    table: Table,
    targets: Sequence[str],
    *,
    group: str | None = None,
    time: str | None = None,
    period: str | float | None = None,
    lab: Source | None = None,
    lab_time: str | None = None,
) -> History:
    if period is not None and not time:
        raise InputError("--period needs --time, to name the column of times")
    if lab_time and lab is None:
        raise InputError("--lab-time needs --lab, to name the lab file")
    if time and not len(table):
        raise InputError("too few rows: the table has none")
    groups = table.labels(group) if group else None
    timeline, clock = untimed(len(table), groups), None
    if time:
        stamps, resamples = read_times(table, time), period is not None
        given = None if period is None else parse_period(period, stamps)
        timeline = timed(stamps, groups, given, resample=resamples)
        assert timeline.period is not None
        if resamples and timeline.restarts.all():
            raise InputError(
                f"at --period {period}, no row follows another without a gap; "
                "choose a period no shorter than the usual interval"
            )
        clock = Clock(stamps.column, timeline.period, stamps.is_dated, resamples)
    assays = None
    if lab is not None:
        assays = read_assays(lab, targets, timeline, time=lab_time, group=group)
        _note_merges(assays, table)
    names = [name if assays and name in assays.values else table.find(name) for name in targets]
    return History(table, list(dict.fromkeys(names)), timeline, group, clock, assays)


def _note_merges(assays: LabResults, table: Table) -> None:
    for name, values in assays.values.items():
        if name in table:
            notes.warning("took %r from the lab file, and not from the process data", name)
        steps = assays.steps[(assays.steps != UNMATCHED) & ~np.isnan(values)]
        counts = np.unique(steps, return_counts=True)[1]
        if n_shared := counts[counts > 1].sum():
            notes.warning("averaged %d assays of %r that share a row with another", n_shared, name)
