"""Turns a historian's rows of tag, time and value into a column per tag."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sensorkiln.arrays import Floats, Mask
from sensorkiln.data.read_options import check_size
from sensorkiln.data.spellings import folded
from sensorkiln.data.table import Table, table_from_frame
from sensorkiln.data.times import read_times
from sensorkiln.errors import InputError
from sensorkiln.messages import notes


def pivoted(table: Table) -> Table:
    """Return a row per time, in order of time. A row's line is the first that has its time."""
    tag, time, value = (table.find(name.strip()) for name in table.options.pivot[:3])
    if len({tag, time, value}) < 3:
        raise InputError("--pivot needs three different columns")
    values = table.numbers(value)
    table = table.with_labels(tag)
    is_kept = table.frame[[tag, time]].notna().all(axis=1).to_numpy()
    _tell(table, ~is_kept, "without a tag or a time")
    for rule in table.options.pivot[3:]:
        name, _, good = (part.strip() for part in rule.partition("="))
        quality = table.with_labels(name).frame[name].astype(str)
        is_good = (quality.str.casefold() == folded(good)).to_numpy(bool, na_value=False)
        _tell(table, is_kept & ~is_good, f"whose {name} is not {good}")
        is_kept = is_kept & is_good
    if not is_kept.any():
        raise InputError("--pivot leaves no rows")
    table, values = replace(table, frame=table.frame[is_kept]), values[is_kept]

    _, firsts, rows = np.unique(_ranks(table, time), return_index=True, return_inverse=True)
    columns, tags = pd.factorize(table.frame[tag])
    check_size(columns=len(tags), cells=len(firsts) * len(tags))
    is_replaced = pd.Series(rows * len(tags) + columns).duplicated(keep="last").to_numpy()
    _tell(table, is_replaced, "whose tag and time come again later")
    wide = np.full((len(firsts), len(tags)), np.nan)
    wide[rows[~is_replaced], columns[~is_replaced]] = values[~is_replaced]
    frame = pd.DataFrame(wide, table.frame.index[firsts], list(tags))
    frame.insert(0, time, table.frame[time].iloc[firsts], allow_duplicates=True)
    origin = f"{table.origin}, pivoted"
    return replace(table_from_frame(frame, table.row_word), options=table.options, origin=origin)


def _ranks(table: Table, time: str) -> Floats:
    """Order the times. The order of day and month is only asked for if it matters."""
    either = [
        read_times(replace(table, options=replace(table.options, dates=order)), time).values
        for order in (
            [table.options.dates] if table.options.dates else ["day-first", "month-first"]
        )
    ]
    if np.array_equal(np.argsort(either[0], stable=True), np.argsort(either[-1], stable=True)):
        return either[0]
    return read_times(table, time).values


def _tell(table: Table, is_left_out: Mask, why: str) -> None:
    if count := is_left_out.sum():
        first = f"{table.row_word} {table.frame.index[int(is_left_out.argmax())]}"
        notes.warning("left out %d of %d rows %s, the first in %s", count, len(table), why, first)
