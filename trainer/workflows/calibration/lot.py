"""The measured points of a production lot, sorted by unit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sensorkiln.arrays import Floats, Ints, complete_rows
from sensorkiln.data.sources import Source, as_table
from sensorkiln.data.table import Table
from sensorkiln.errors import InputError
from sensorkiln.messages import notes
from sensorkiln.workflows.deployment.model import Model


@dataclass(frozen=True)
class Lot:
    """A point is a row with a serial and all its numbers. A unit is a place in `serials`."""

    serials: list[str]
    inputs: Floats
    targets: Floats
    unit_of_point: Ints
    row_of_point: pd.Index
    rows_left_out: Ints
    """For each unit, its rows that lack a number."""
    rows_without_serial: int


def read_lot(model: Model, data: Source, column: str) -> Lot:
    """Read the model's signals, and the serials in `column`."""
    if column in model.inputs + model.outputs:
        raise InputError(f"{column!r} is a signal of the model, so it cannot hold the serials")
    table = as_table(data, label_column=column)
    unit_of_row, serials = _serials(table, column)
    inputs, targets = (
        np.column_stack([table.numbers(name) for name in names])
        for names in (model.inputs, model.outputs)
    )
    has_serial = unit_of_row >= 0
    is_point = has_serial & complete_rows(inputs) & complete_rows(targets)
    if not is_point.all():
        first = f"{table.row_word} {table.frame.index[int(np.argmin(is_point))]}"
        notes.warning("left out rows that lack a serial or a number, starting with %s", first)
    return Lot(
        serials=serials,
        inputs=inputs[is_point],
        targets=targets[is_point],
        unit_of_point=unit_of_row[is_point],
        row_of_point=table.frame.index[is_point],
        rows_left_out=np.bincount(unit_of_row[has_serial & ~is_point], minlength=len(serials)),
        rows_without_serial=int((~has_serial).sum()),
    )


def _serials(table: Table, column: str) -> tuple[Ints, list[str]]:
    """Return each row's unit, or -1 if it has none, and the units' serials."""
    cells = table.frame[table.find(column)]
    if cells.dtype.kind == "f":  # One empty cell makes pandas read 7 as 7.0.
        cells = cells.convert_dtypes()
    spelled = [None if pd.isna(cell) else str(cell).strip() or None for cell in cells]
    unit_of_row, serials = pd.factorize(np.array(spelled, object))
    if not len(serials):
        raise InputError(f"the lot has no units: column {column!r} holds no serial")
    return unit_of_row.astype(np.int64), list(serials)
