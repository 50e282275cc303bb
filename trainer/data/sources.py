"""Everything that the Python API accepts as a table."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sensorkiln.data.reader import read_table
from sensorkiln.data.table import Table, table_from_frame
from sensorkiln.errors import InputError

Source = Table | pd.DataFrame | str | os.PathLike[str] | ArrayLike


def as_table(source: Source, names: Sequence[str] | None = None, stem: str = "x") -> Table:
    """Return a file, DataFrame or array as a table.

    The columns of an array get `names`, or else numbered names that start with `stem`.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return read_table(Path(source))
    if isinstance(source, pd.Series) and source.name is not None:
        source = source.to_frame()
    if isinstance(source, pd.DataFrame):
        return table_from_frame(source)
    array = np.asarray(source)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or (names and array.shape[1] != len(names)):
        columns = f"the {len(names)} columns {', '.join(names)}" if names else "columns"
        raise InputError(f"expected rows of {columns}, but the array's shape is {np.shape(source)}")
    numbered = [f"{stem}{index}" for index in range(array.shape[1])]
    return table_from_frame(pd.DataFrame(array, columns=list(names or numbered), copy=False))


def as_targets(source: Source, n_rows: int) -> Table:
    """Return targets that were given apart from the inputs as a table."""
    table = as_table(source, stem="y")
    if len(table) != n_rows:
        raise InputError(f"there are {n_rows} rows of inputs but {len(table)} of targets")
    return (
        table_from_frame(table.frame.set_axis(["y"], axis=1)) if table.columns == ["y0"] else table
    )
