"""A table of named columns, and the numbers in it."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sensorkiln.arrays import Floats, Ints
from sensorkiln.errors import InputError, unknown


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """Its column labels are distinct strings. For a file, its index holds line numbers."""
    row_word: str = "row"
    units: dict[str, str] = field(default_factory=dict)
    is_positional: bool = False
    """Whether the columns came without names, as an array's do."""

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def __contains__(self, name: object) -> bool:
        return name in self.frame.columns

    def find(self, name: str) -> str:
        """Return the column that a user's name stands for."""
        if name not in self:
            raise unknown("column", name, self.columns)
        return name

    def unit(self, name: str) -> str:
        """Return a column's unit, which may stand in square brackets at the end of its name."""
        in_name = re.search(r"\[([^][]+)\]$", name)
        return self.units.get(name, in_name[1] if in_name else "")

    def numbers(self, name: str) -> Floats:
        """Return a column as numbers, with NaN where a value is missing."""
        cells = self.frame[self.find(name)]
        values = _as_numbers(cells)
        text = cells[np.isnan(values) & cells.notna().to_numpy()]
        if len(text):
            raise InputError(
                f"column {name!r} holds {str(text.iloc[0])!r} in {self.row_word} {text.index[0]}, "
                "which is not a number"
            )
        return values

    def numeric_columns(self) -> list[str]:
        """Return the columns in which most of the filled cells are numbers."""
        return [
            name
            for name in self.columns
            if 2 * np.isfinite(_as_numbers(self.frame[name])).sum() > self.frame[name].count()
        ]

    def labels(self, name: str) -> Ints:
        """Number the distinct values of a column, in the order in which they first appear."""
        codes, _ = pd.factorize(self.frame[self.find(name)])
        if (codes < 0).any():
            row = self.frame.index[int(np.argmin(codes))]
            raise InputError(f"column {name!r} is empty in {self.row_word} {row}")
        return codes.astype(np.int64)


def table_from_frame(frame: pd.DataFrame, row_word: str = "row") -> Table:
    named = frame.rename(columns=str)
    if named.columns.has_duplicates:
        repeated = named.columns[named.columns.duplicated()][0]
        raise InputError(f"two columns are named {repeated!r}; rename one of them")
    return Table(named, row_word)


def _as_numbers(cells: "pd.Series[float]") -> Floats:
    if cells.dtype.kind in "biuf":
        return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))
    text = cells.astype(str)
    # to_numeric finds the numbers, but only astype rounds every one of them correctly.
    return np.asarray(text.where(pd.to_numeric(text, errors="coerce").notna()).astype(float))
