"""A table of named columns, and the numbers in it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from sensorkiln.arrays import Floats, Ints, Mask
from sensorkiln.data.numerals import Numerals, Parsed, sentinels
from sensorkiln.data.read_options import ReadOptions, check_size
from sensorkiln.data.spellings import folded, unit_in_name
from sensorkiln.errors import InputError, unknown
from sensorkiln.messages import notes


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """Its column labels are distinct strings. For a file, its index holds line numbers."""
    row_word: str = "row"
    units: dict[str, str] = field(default_factory=dict)
    is_positional: bool = False
    """Whether the columns came without names, as an array's do."""
    options: ReadOptions = field(default_factory=ReadOptions)
    origin: str = ""
    """How a file was read, in words."""
    file_name: str = ""
    sha256: str = ""
    """Of the file's bytes."""
    spelled: dict[str, "pd.Series[str]"] = field(default_factory=dict, repr=False)
    """The text of the columns that were turned into numbers, in case they are labels."""
    remarks: dict[str, str] = field(default_factory=dict)
    """What is said when a column's numbers are used."""
    doubts: dict[str, str] = field(default_factory=dict)
    """Why a column's numbers cannot be used."""

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and len(self._matches(name)) == 1

    def find(self, name: str) -> str:
        """Return the column that a name stands for, despite stray spaces or letter case."""
        if not (matches := self._matches(name)):
            raise unknown("column", name, self.columns)
        if len(matches) > 1:
            raise InputError(f"{name!r} may be column {matches[0]!r} or {matches[1]!r}")
        if matches[0] != name:
            notes.info("took column %r for %r", matches[0], name)
        return matches[0]

    def _matches(self, name: str) -> list[str]:
        if name in self.frame.columns:
            return [name]
        return [column for column in self.columns if folded(column) == folded(name)]

    def unit(self, name: str) -> str:
        """Return a column's unit, from a row of units or from its name."""
        name = self.find(name) if name in self else name
        return self.units.get(name) or unit_in_name(name)

    def numbers(self, name: str) -> Floats:
        """Return a column as numbers, with NaN where a value is missing or is text."""
        name = self.find(name)
        typed = self._typed(name)
        cells = typed.frame[name]
        if name in typed.doubts:
            raise InputError(typed.doubts[name])
        if not _is_numeric(cells):
            is_text = _numerals(cells, self.options).parse(None, "point").is_text
            raise InputError(
                f"column {name!r} holds {self._first(name, is_text)}, which is not a number, "
                "and mostly text besides; --missing names text that stands for no value"
            )
        if name in typed.remarks:
            notes.warning("%s", typed.remarks[name])
        return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))

    def numeric_columns(self) -> list[str]:
        """Return the columns in which most of the filled cells are numbers."""
        return [name for name in self.columns if self.is_numeric(name)]

    def is_numeric(self, name: str) -> bool:
        cells = self._typed(name).frame[name]
        return _is_numeric(cells) and bool(cells.notna().any())

    def labels(self, name: str) -> Ints:
        """Number the distinct values of a column, in the order in which they first appear."""
        codes, _ = pd.factorize(self.with_labels(name).frame[name])
        if (codes < 0).any():
            row = self.frame.index[int(np.argmin(codes))]
            raise InputError(f"column {name!r} is empty in {self.row_word} {row}")
        return codes.astype(np.int64)

    def with_labels(self, name: str) -> "Table":
        """Put a column back as it was spelled, so that the batches 1.1 and 1.10 differ."""
        column = self.find(name)
        frame = self.frame.copy(deep=False)
        if column in self.spelled:
            frame[column] = self.spelled[column].loc[frame.index]
        return replace(self, frame=frame.rename(columns={column: name}))

    def with_numbers(self, *, points_are_likely: bool = True) -> "Table":
        """Turn each column that mostly holds numbers into numbers, and apply --missing."""
        texts = {
            name: _numerals(cells, self.options)
            for name, cells in self.frame.items()
            if not _is_numeric(cells)
        }
        marks = set().union(*(text.marks() for text in texts.values()))
        columns = dict(self.frame.items())
        spelled, remarks, doubts = dict(self.spelled), dict(self.remarks), dict(self.doubts)
        absent = sentinels(self.options.missing)
        for name in self.columns:
            if text := texts.get(name):
                is_plain = points_are_likely and not marks and text.plain is not None
                likely = min(marks) if len(marks) == 1 else "point" if is_plain else None
                parsed = text.parse(self.options.decimal, likely)
                if not parsed.is_numeric:
                    continue
                spelled[name] = columns[name]
                columns[name] = pd.Series(parsed.values, self.frame.index)
                self._explain(name, parsed, remarks, doubts)
            if len(absent):
                columns[name] = _masked(columns[name], absent)
        frame = pd.DataFrame(columns, self.frame.index, copy=False)
        return replace(self, frame=frame, spelled=spelled, remarks=remarks, doubts=doubts)

    def _explain(
        self, name: str, parsed: Parsed, remarks: dict[str, str], doubts: dict[str, str]
    ) -> None:
        if parsed.is_doubtful.any():
            doubts[name] = (
                f"cannot tell the decimal mark of {self._first(name, parsed.is_doubtful)} of "
                f"column {name!r}; give --decimal point or --decimal comma"
            )
        elif count := parsed.is_text.sum():
            remarks[name] = (
                f"column {name!r} has text in {count} of {len(self)} cells, read as missing; "
                f"the first is {self._first(name, parsed.is_text)}"
            )

    def _typed(self, name: str) -> "Table":
        if _is_numeric(self.frame[name]):
            return self
        return replace(self, frame=self.frame[[name]]).with_numbers()

    def _first(self, name: str, among: Mask) -> str:
        row = int(among.argmax())
        return f"{str(self.frame[name].iloc[row])!r} in {self.row_word} {self.frame.index[row]}"


def table_from_frame(frame: pd.DataFrame, row_word: str = "row") -> Table:
    check_size(rows=len(frame), columns=frame.shape[1], cells=frame.size)
    named = frame.rename(columns=str)
    if named.columns.has_duplicates:
        repeated = named.columns[named.columns.duplicated()][0]
        raise InputError(f"two columns are named {repeated!r}; rename one of them")
    return Table(named, row_word)


def _masked(cells: "pd.Series[float]", absent: Floats) -> "pd.Series[float]":
    """Blank the sentinels, as near as the column's precision holds them."""
    if cells.dtype in ("float32", "Float32"):
        with np.errstate(over="ignore"):
            absent = absent.astype(np.float32).astype(np.float64)
    return cells.mask(cells.isin(absent))


def _is_numeric(cells: "pd.Series[str]") -> bool:
    return cells.dtype.kind in "biuf"


def _numerals(cells: "pd.Series[str]", options: ReadOptions) -> Numerals:
    if cells.dtype != "string[pyarrow]":
        cells = cells.astype(str).str.strip().where(cells.notna())
    text = pa.array(cells, pa.large_string(), from_pandas=True)
    whole = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    return Numerals(whole, options.missing)
