"""Describes a table as it was read: its columns, their ranges and faults, and its sampling."""

from dataclasses import replace

import numpy as np

from sensorkiln.data.spellings import is_value
from sensorkiln.data.table import Table
from sensorkiln.data.timeline import GAP, JITTER
from sensorkiln.data.times import read_times, spell_period
from sensorkiln.errors import InputError

STUCK_ROWS = 10
"""A value that repeats for this many rows is worth a mention."""
HEADINGS = ("column", "unit", "kind", "lowest", "highest", "missing", "stuck")


def describe_table(table: Table, time: str | None = None) -> list[str]:
    """Return lines of text. `time` defaults to the first column of dates or times of day."""
    dated = time_columns(table)
    rows = [HEADINGS, *(_describe_column(table, name, name in dated) for name in table.columns)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = [f"{len(table)} rows, {len(table.columns)} columns; {table.origin}", ""]
    lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += ["", *table.remarks.values(), *table.doubts.values()]
    if time is None and not dated:
        return [*lines, "No column holds date-times; --time names one of numbers."]
    column = table.find(time or dated[0])
    try:
        return lines + _describe_sampling(table, column)
    except InputError as error:
        return [*lines, f"No sampling period: {error}"]


def time_columns(table: Table) -> list[str]:
    """Return the columns that mostly hold dates or times of day."""
    heads = {name: table.frame[name].dropna().head(20) for name in table.columns}
    return [
        name
        for name, cells in heads.items()
        if 2 * sum(is_value(str(cell)) for cell in cells) > len(cells)
        and not table.is_numeric(name)
    ]


def _describe_column(table: Table, name: str, is_dated: bool) -> tuple[str, ...]:
    cells = table.frame[name]
    start, n_missing = (name, table.unit(name)), str(cells.isna().sum())
    if name in table.doubts:
        return (*start, "ambiguous", "", "", "", "")
    if not table.is_numeric(name):
        kind = "time" if is_dated else f"text, {cells.nunique()} distinct"
        return (*start, kind if cells.notna().any() else "empty", "", "", n_missing, "")
    filled = cells.dropna()
    values = filled.to_numpy(np.float64)
    edges = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))
    longest = int(np.diff(edges).argmax())
    first, length = edges[longest], edges[longest + 1] - edges[longest]
    stuck = ""
    if length == len(values) > 1:
        stuck = "throughout"
    elif length >= STUCK_ROWS:
        stuck = f"{length} rows at {values[first]:.7g} from {table.row_word} {filled.index[first]}"
    return (*start, "number", f"{values.min():.7g}", f"{values.max():.7g}", n_missing, stuck)


def _describe_sampling(table: Table, column: str) -> list[str]:
    times = read_times(replace(table, frame=table.frame[table.frame[column].notna()]), column)
    intervals = np.diff(times.values)
    if not (intervals > 0).any():
        raise InputError(f"column {column!r} never advances")
    period = float(f"{np.quantile(intervals[intervals > 0], 0.5, method='lower'):.6g}")
    is_gap = intervals >= GAP * period
    lines = [
        f"Time: {column!r}, from {times.cell(0)} to {times.cell(-1)}",
        f"Period: {spell_period(period, times.is_dated)}",
    ]
    if is_gap.any():
        longest = spell_period(intervals.max(), times.is_dated)
        after = times.cell(int(intervals.argmax()) + 1)
        lines.append(f"Gaps: {is_gap.sum()}, the longest {longest} before {after}")
    else:
        lines.append("Gaps: none")
    faults = {
        "Irregular intervals (--period resamples)": (intervals > 0)
        & (np.abs(intervals / period - 1) > JITTER)
        & ~is_gap,
        "Repeated times (--pivot reads rows of tag, time and value)": intervals == 0,
        "Steps back in time (--group names batches)": intervals < 0,
    }
    return lines + [
        f"{fault}: {found.sum()}, the first at {times.cell(int(found.argmax()) + 1)}"
        for fault, found in faults.items()
        if found.any()
    ]
