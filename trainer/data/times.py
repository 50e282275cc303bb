"""Times and periods as numbers. Date-times count in seconds, other times in their own unit."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sensorkiln.arrays import Floats
from sensorkiln.data.dates import CLOCK, ZONE, parse_clock, parse_dates
from sensorkiln.data.table import Table
from sensorkiln.errors import InputError

SECONDS = {"d": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 0.001}


@dataclass(frozen=True)
class Times:
    """A column of times, without holes."""

    table: Table
    column: str
    values: Floats
    is_dated: bool
    is_zoned: bool = False

    def cell(self, row: int) -> str:
        """Quote a time with its place, for an error."""
        return _cell(self.table, self.column, row)


def read_times(table: Table, column: str) -> Times:
    column = table.find(column)
    cells = table.frame[column]
    if cells.isna().any():
        row = cells.index[int(cells.isna().argmax())]
        raise InputError(f"column {column!r} is empty in {table.row_word} {row}, or holds no time")
    if cells.dtype.kind == "m":
        times = Times(table, column, cells.dt.total_seconds().to_numpy(), is_dated=True)
    elif cells.dtype.kind in "iuf" or table.is_numeric(column):
        times = Times(table, column, table.numbers(column), is_dated=False)
    else:
        text = _with_date(table, column)
        zoned = text.str.contains(ZONE).to_numpy()
        if zoned.any() and not zoned.all():
            odd = _cell(table, column, int(np.argmax(zoned != zoned[0])))
            raise InputError(f"column {column!r} mixes times with and without a zone: {odd}")
        is_clock = 2 * text.str.fullmatch(CLOCK).sum() > len(text)
        seconds = parse_clock(text) if is_clock else parse_dates(text, table.options.dates)
        times = Times(table, column, seconds, is_dated=True, is_zoned=bool(zoned.any()))
    if not (is_time := np.isfinite(times.values)).all():
        raise InputError(
            f"column {column!r} holds {times.cell(int(is_time.argmin()))}, which is not a time; "
            "write numbers, or date-times like 2024-03-31 14:05:00"
        )
    return times


def _with_date(table: Table, column: str) -> "pd.Series[str]":
    """Return a column's text. A date and a time of day in neighbouring columns are one time."""
    at = table.columns.index(column)
    text = table.frame[column].astype(str).str.strip()
    for start in range(max(at - 1, 0), min(at + 1, len(table.columns) - 1)):
        pair = table.frame.iloc[:, start : start + 2]
        date, clock = (pair.head(1).iloc[:, side].astype(str).str.strip() for side in (0, 1))
        is_date = date.str.fullmatch(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}( 00:00:00)?").any()
        if is_date and clock.str.fullmatch(CLOCK).any():
            date, clock = (pair.iloc[:, side].astype(str).str.strip() for side in (0, 1))
            return (date.str.removesuffix(" 00:00:00") + " " + clock).fillna("?").rename(column)
    return text


def parse_period(spelling: str | float, times: Times) -> float:
    """Read `30s` or `5min` for date-times, and a plain number for a column of numbers."""
    match = re.fullmatch(rf"\s*(.*?)\s*({'|'.join(SECONDS)})?\s*", str(spelling), re.DOTALL)
    number, unit = match.groups() if match else ("", None)
    period = float(pd.to_numeric(number, errors="coerce")) * SECONDS.get(unit or "", 1.0)
    if not 0 < period < math.inf:
        raise InputError(f"cannot read --period {spelling!r}; write it like 5, 30s, 5min or 2h")
    if times.is_dated and not unit:
        raise InputError(
            f"column {times.column!r} holds date-times, so --period needs a unit, "
            f"like {number}s or {number}min"
        )
    if unit and not times.is_dated:
        raise InputError(
            f"column {times.column!r} holds plain numbers, so give --period as a plain number "
            "in the same unit"
        )
    return period


def spell_period(period: float, is_dated: bool) -> str:
    """Return a period as `--period` takes it."""
    if not is_dated:
        return f"{period:.6g}"
    whole = (unit for unit, size in SECONDS.items() if period >= size and period % size == 0)
    unit = next(whole, "s")
    return f"{period / SECONDS[unit]:.6g}{unit}"


def _cell(table: Table, column: str, row: int) -> str:
    return f"{str(table.frame[column].iloc[row])!r} in {table.row_word} {table.frame.index[row]}"
