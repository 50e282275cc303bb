"""From a table to the calls that the C would get."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sensorkiln.arrays import Array, Floats, Ints, Mask
from sensorkiln.data.lags import lagged
from sensorkiln.data.sources import Source, as_table
from sensorkiln.data.table import Table
from sensorkiln.data.timeline import Timeline, timed, untimed
from sensorkiln.data.times import read_times
from sensorkiln.errors import InputError
from sensorkiln.messages import notes
from sensorkiln.plan.model_record import ModelRecord

if TYPE_CHECKING:
    from sensorkiln.workflows.deployment.model import Model


@dataclass(frozen=True)
class Recording:
    table: Table
    rows: Array
    """The C's `in[]` for each call."""
    timeline: Timeline

    @property
    def restarts(self) -> Mask:
        """The calls before which the state is reset."""
        return self.timeline.restarts

    @property
    def steps(self) -> Ints:
        """For each row of the table, the call that answers for it."""
        return self.timeline.steps


def read_recording(model: "Model", data: Source) -> Recording:
    """Apply the rules on time and batches that the model was fitted with."""
    record = model.record
    table = as_table(data, record.array_columns, model.inputs, label_column=record.group)
    timeline = _timeline(record, table)

    def signal(name: str) -> Floats:
        if name not in model.outputs:
            return timeline.samples(table.numbers(name))
        if name not in table and record.interface.feedback == "predicted":
            return np.full(len(timeline), np.nan)
        return lagged(timeline.labels(table.numbers(name)), 1, timeline.restarts)

    columns = [signal(name) for name in model.inputs]
    return Recording(table, model.rounding.tables.encode(np.array(columns).T), timeline)


def _timeline(record: ModelRecord, table: Table) -> Timeline:
    clock, group = record.clock, record.group
    if not len(table) or not (record.interface.has_state or (clock and clock.resamples)):
        return untimed(len(table), None)
    if group and group not in table:
        notes.warning("there is no column %r, so the rows count as one recording", group)
    groups = table.labels(group) if group and group in table else None
    if clock and clock.column not in table:
        notes.warning("there is no column %r, so the rows count as a period apart", clock.column)
    if not clock or clock.column not in table:
        return untimed(len(table), groups)
    stamps = read_times(table, clock.column)
    if stamps.is_dated != clock.is_dated:
        raise InputError(
            f"column {clock.column!r} holds {stamps.cell(0)}, but the model was fitted on "
            + ("date-times" if clock.is_dated else "plain numbers")
        )
    return timed(stamps, groups, clock.period, resample=clock.resamples)
