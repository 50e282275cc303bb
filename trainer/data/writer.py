"""Writes CSV: numbers that round-trip, and users' text made harmless."""

import csv
from collections.abc import Sequence
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sensorkiln.arrays import Array

BLOCK_ROWS = 1 << 16


def as_text_cell(text: str) -> str:
    """Quote text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def write_numbers(file: TextIO, names: Sequence[str], columns: Sequence[Array]) -> None:
    """Write a header and columns of numbers, spelled as NumPy does. NaN is an empty cell."""
    csv.writer(file, lineterminator="\n").writerow(names)
    for start in range(0, len(columns[0]), BLOCK_ROWS):
        cells = [_spelled(column[start : start + BLOCK_ROWS]) for column in columns]
        file.write("\n".join(pc.binary_join_element_wise(*cells, ",").to_pylist()) + "\n")


def _spelled(values: Array) -> pa.Array:
    text = pa.array(values).cast(pa.string())
    if values.dtype.kind != "f":
        return text
    # Arrow is many times faster and finds the same digits, but it leaves off ".0" and takes to
    # exponents at other sizes.
    is_alike = (np.abs(values) > 1e-3) & (np.abs(values) < 1e6) & (values != np.rint(values))
    others = values[~is_alike]
    spellings = np.where(np.isnan(others), "", others.astype(str))
    return pc.replace_with_mask(text, ~is_alike, pa.array(spellings, pa.string()))
