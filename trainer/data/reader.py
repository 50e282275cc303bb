"""Reads a file of measurements: delimited text, a workbook or Parquet."""

import hashlib
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from sensorkiln.data.grid import Grid, sheet_grid, text_grid
from sensorkiln.data.layout import find_layout
from sensorkiln.data.long_form import pivoted
from sensorkiln.data.read_options import LIMITS, ReadOptions, check_size
from sensorkiln.data.table import Table, table_from_frame
from sensorkiln.errors import InputError


def read_table(
    path: str | os.PathLike[str],
    *,
    missing: str | float | Iterable[str | float] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    pivot: str | Sequence[str] | None = None,
) -> Table:
    """Read a text table, an xlsx workbook or a Parquet file, as the commands do.

    Every function that takes data accepts the result. Its `frame` is a DataFrame.

    `missing` names sentinels. `decimal` ("point", "comma") and `dates` ("day-first",
    "month-first", "year-first") settle what the cells leave open. `header` is the line of the
    names, or 0 for none. `separator` is "comma", "semicolon", "tab", "bar" or "space". `pivot`
    names the tag, time and value columns of a long form, and optionally "QUALITY=GOOD".

    >>> model = fit(read_table("log.csv", missing=-200, dates="day-first"), "level", time="at")
    """
    listed = [missing] if isinstance(missing, str) or not isinstance(missing, Iterable) else missing
    options = ReadOptions(
        missing=tuple(str(spelling).strip() for spelling in listed if spelling is not None),
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        dates=dates,
        header=header,
        sheet=sheet,
        pivot=tuple(pivot.split(",") if isinstance(pivot, str) else pivot or ()),
    )
    try:
        content = _content(Path(path))
        table = _read(Path(path).name, content, options)
        table = pivoted(table) if options.pivot else table
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    digest = hashlib.sha256(content).hexdigest()
    return replace(table, file_name=Path(path).name, sha256=digest)


def _content(path: Path) -> bytes:
    check_size(bytes=path.stat().st_size)
    with path.open("rb") as file:
        content = file.read(LIMITS["bytes"] + 1)  # A pipe has no size.
    check_size(bytes=len(content))
    return content


def _read(file: str, content: bytes, options: ReadOptions) -> Table:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("it is an old or encrypted workbook; save it as xlsx or CSV")
    is_workbook = content.startswith(b"PK\x03\x04")
    if options.sheet is not None and not is_workbook:
        raise InputError("--sheet is for xlsx workbooks")
    if not is_workbook and not (content.startswith(b"PAR1") and b"\0" in content):
        return _from_grid(text_grid(content, options), options, file)
    try:
        if not is_workbook:
            return _from_parquet(content, options)
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            grid = sheet_grid(content, options.sheet, file)
    except InputError:
        raise
    except Exception as error:  # The libraries raise many kinds for a damaged file.
        kind = "xlsx workbook" if is_workbook else "Parquet file"
        raise InputError(f"it is not a sound {kind}: {' '.join(str(error).split())}") from error
    return _from_grid(grid, options, file)


def _from_grid(grid: Grid, options: ReadOptions, file: str) -> Table:
    layout = find_layout(grid, options.header, file)
    names, columns, units = [], [], {}
    for index, given in enumerate(layout.names):
        cells = grid.column(index, layout.rows, layout.is_ragged)
        if given or cells.null_count < len(cells):
            names.append(given or f"column_{index + 1}")
            columns.append(pd.arrays.ArrowStringArray(cells))
            if index < len(layout.units) and layout.units[index]:
                units[names[-1]] = layout.units[index]
    frame = pd.DataFrame(dict(enumerate(columns)), grid.lines[layout.rows], copy=False)
    header = f"header in line {layout.header_line}" if layout.header_line else "no header"
    table = replace(
        table_from_frame(frame.set_axis(names, axis=1), "line"),
        units=units,
        options=options,
        origin=f"{grid.origin}, {header}",
    )
    # Where semicolons separate, 1.234 is as often a thousand as one.
    return table.with_numbers(points_are_likely=grid.separator != "semicolon")


def _from_parquet(content: bytes, options: ReadOptions) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(content))
    n_rows, n_columns = file.metadata.num_rows, file.metadata.num_columns
    check_size(rows=n_rows, columns=n_columns, cells=n_rows * n_columns)
    frame = file.read().to_pandas()
    frame = frame.reset_index(drop=not any(frame.index.names))
    frame = frame.rename(columns=lambda name: str(name).strip()).set_axis(range(1, n_rows + 1))
    return replace(table_from_frame(frame), options=options, origin="Parquet").with_numbers()
