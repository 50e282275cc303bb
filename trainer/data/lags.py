"""Inputs with lags: how they are spelled, and the columns that they stand for."""

import re
from collections.abc import Container

import numpy as np

from sensorkiln.arrays import Floats, Ints, Mask
from sensorkiln.errors import InputError


def parse_input(spelling: str, columns: Container[str], max_lag: int) -> tuple[str, list[int]]:
    """Split `flow`, `flow@4`, `flow@0,5,7` or `flow@0..11` into a column and its lags."""
    if spelling in columns or "@" not in spelling:
        return spelling, [0]
    column, _, listed = spelling.rpartition("@")
    lags: list[int] = []
    for part in listed.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,18})(?:\.\.([0-9]{1,18}))?\s*", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(
                f"cannot read the lags in {spelling!r}; write them like flow@4, flow@0,5,7 "
                "or flow@0..11"
            )
        last = int(match[2] or match[1])
        if last > max_lag:
            raise InputError(f"the lag {last} in {spelling!r} is over the limit of {max_lag}")
        lags += range(int(match[1]), last + 1)
    return column, lags


def restarts_of(groups: Ints) -> Mask:
    """Mark the first row, and each one whose group differs from the row before."""
    return np.diff(groups, prepend=-1).astype(bool)


def lagged(values: Floats, lag: int, restarts: Mask) -> Floats:
    """Return the values of `lag` rows before, or NaN where that would reach past a restart."""
    rows = np.arange(len(values))
    first_of_run = np.maximum.accumulate(np.where(restarts, rows, 0))
    return np.where(rows - lag >= first_of_run, values[np.maximum(rows - lag, 0)], np.nan)


def held(values: Floats, restarts: Mask) -> Floats:
    """Return the latest finite value up to each row, or NaN if there is none since the restart."""
    latest = np.maximum.accumulate(np.arange(len(values)) * (np.isfinite(values) | restarts))
    return values[latest]
