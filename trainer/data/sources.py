"""Everything that the Python API accepts as a table."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sensorkiln.data.read_options import check_size
from sensorkiln.data.reader import read_table
from sensorkiln.data.table import Table, table_from_frame
from sensorkiln.errors import InputError

Source = Table | pd.DataFrame | str | os.PathLike[str] | ArrayLike


def as_table(
    source: Source, *layouts: Sequence[str], stem: str = "x", label_column: str | None = None
) -> Table:
    """Return a file, DataFrame or array as a table.

    The columns of an array get the first of the `layouts` that has as many names. Without
    layouts, they get numbered names that start with `stem`. The cells of `label_column` stay as
    they are spelled.
    """
    if isinstance(source, str | os.PathLike):
        source = read_table(source)
    if isinstance(source, Table):
        has_labels = label_column is not None and label_column in source
        return source.with_labels(str(label_column)) if has_labels else source
    if isinstance(source, pd.Series) and source.name is not None:
        source = source.to_frame()
    if isinstance(source, pd.DataFrame):
        return as_table(table_from_frame(source), label_column=label_column)
    try:
        array = (
            np.ma.filled(source.astype(float), np.nan)
            if isinstance(source, np.ma.MaskedArray)
            else np.asarray(source)
        )
    except ValueError as error:
        raise InputError("the rows must all be equally long") from error
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2:
        raise InputError(
            f"expected a DataFrame, a file or rows of numbers, not this {type(source).__name__}"
        )
    check_size(rows=len(array), columns=array.shape[1], cells=array.size)
    numbered = [f"{stem}{index}" for index in range(array.shape[1])]
    known = [list(names) for names in layouts if names] or [numbered]
    for names in known:
        if len(names) == array.shape[1]:
            frame = pd.DataFrame(array, columns=names, copy=False)
            return Table(frame, is_positional=True)
    raise InputError(
        f"expected rows of the columns {', '.join(known[0])}, but the array's shape is "
        f"{np.shape(source)}"
    )


def as_targets(source: Source, n_rows: int) -> Table:
    """Return targets that were given apart from the inputs as a table."""
    table = as_table(source, stem="y")
    if len(table) != n_rows:
        raise InputError(f"there are {n_rows} rows of inputs but {len(table)} of targets")
    return (
        table_from_frame(table.frame.set_axis(["y"], axis=1)) if table.columns == ["y0"] else table
    )
