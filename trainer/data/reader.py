"""Reads a file of measurements."""

import csv
import io
from pathlib import Path
from typing import Any

import pandas as pd

from sensorkiln.data.table import Table, table_from_frame
from sensorkiln.errors import InputError

# From 3.1 on, pandas rounds correctly by default and warns about the option.
PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if PANDAS_VERSION < (3, 1) else {}


def read_table(path: Path, label_column: str | None = None) -> Table:
    """Read a UTF-8 CSV file whose first line names the columns.

    A blank line among the rows is a row of missing values. The cells of `label_column` stay as
    they are spelled, so that the batches 1.1 and 1.10 differ.
    """
    content = path.read_bytes()
    try:
        names, lines, labels = _outline(content, label_column)
        frame = pd.read_csv(
            _text(content),
            header=0,
            names=range(len(names)),
            nrows=len(lines),
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **EXACT_FLOATS,
        )
    except UnicodeDecodeError as error:
        raise InputError(f"cannot read {path} as CSV: it is not UTF-8 text") from error
    except (ValueError, csv.Error) as error:
        raise InputError(f"cannot read {path} as CSV: {str(error).strip()}") from error
    if label_column in names:
        frame[names.index(label_column)] = pd.Series(labels, dtype=object)
    return table_from_frame(frame.set_axis(names, axis=1).set_axis(lines), row_word="line")


def _outline(
    content: bytes, label_column: str | None
) -> tuple[list[str], list[int], list[str | None]]:
    """Return the columns' names, and each row's line number and label.

    This refuses what pandas would let pass: it pads a short row, and ends a cell at a NUL.
    """
    if b"\0" in content:
        raise ValueError("it holds NUL bytes, so it is damaged or not UTF-8 text")
    rows = csv.reader(_text(content), skipinitialspace=True, strict=True)
    header = next(rows, [])
    if not any(header):
        raise ValueError("its first line must name the columns")
    names = [name.strip() or f"column_{n}" for n, name in enumerate(header, start=1)]
    lines, labels, n_rows = [], [], 0
    for cells in rows:
        lines.append(rows.line_num)
        if label_column in names:
            labels.append(
                dict(zip(names, cells, strict=False)).get(label_column, "").strip() or None
            )
        if len(cells) == len(header) or (len(header) == 1 and not cells):
            n_rows = len(lines)
        elif len(cells) > 1 or "".join(cells).strip():
            raise ValueError(
                f"the header has {len(header)} cells, but line {rows.line_num} has {len(cells)}"
            )
    return names, lines[:n_rows], labels[:n_rows]


def _text(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig")
