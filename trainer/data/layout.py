"""Finds a grid's header, its units and its rows of data. Whatever is passed over is reported."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sensorkiln.arrays import Ints, Mask
from sensorkiln.data.grid import HEAD_ROWS, Grid
from sensorkiln.data.spellings import bare_unit, is_unit, is_value, is_word
from sensorkiln.errors import InputError
from sensorkiln.messages import notes

SUMMARY = re.compile(r"((grand )?totals?|summe|sum|average|mean|min|max|合计|总计):?", re.I)
MAX_RAGGED_SHARE = 0.1


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """Empty where a column has no name."""
    units: list[str]
    header_line: int | None
    rows: Ints
    is_ragged: Mask
    """The rows whose cells cannot be matched to the columns."""


@dataclass(frozen=True)
class _Shape:
    """What a row of data looks like."""

    width: int
    valued: list[int]
    empty: list[int]

    def values(self, row: list[str]) -> int:
        return sum(map(is_value, _pick(row, self.valued)))

    def words(self, row: list[str]) -> list[str]:
        return list(filter(is_word, _pick(row, self.valued)))

    def is_typical(self, row: list[str]) -> bool:
        return (
            len(row) == self.width
            and 2 * self.values(row) >= len(self.valued)
            and not self.words(row)
            and not any(_pick(row, self.empty))
        )

    def is_heading(self, row: list[str]) -> bool:
        return bool(self.words(row)) and not self.values(row)


def find_layout(grid: Grid, header_line: int | None, file: str) -> Layout:
    filled = grid.filled_widths()
    if not filled.any():
        raise InputError("it is empty")
    given = int(np.searchsorted(grid.lines, header_line or 0))
    if header_line and (header_line not in grid.lines or not filled[given]):
        raise InputError(f"--header {header_line} is not a line with names in it")
    head = [grid.row(index) for index in range(min(len(grid), given + HEAD_ROWS))]
    if grid.separator is None:  # A sheet's rows end at their last filled cell.
        width = int(filled.max())
        head = [(row + [""] * width)[:width] for row in head]
    shape = _shape(head[given + bool(header_line) :])
    header = _find_header(head, shape, grid) if header_line is None else given
    if header is None or header_line == 0:
        header, names, units = None, [""] * shape.width, []
        start = above = _first_row(head, shape)
        if header_line is None:
            notes.warning("%s has no header, so its columns are numbered; see --header", file)
    else:
        names, above = head[header], header
        below = list(takewhile(lambda row: _is_subheading(row, shape), head[header + 1 :]))
        start, units = header + 1 + len(below), _units(below, head[:header], names)
        extra = [at for at in range(header + 1, start) if filled[at] and head[at] is not units]
        _tell(grid, file, "skipped %s of text below the header", np.array(extra, np.int64))
    _tell(grid, file, "skipped %s above the table (see --header)", np.flatnonzero(filled[:above]))
    rows, is_ragged = _data_rows(grid, filled, start, names, shape, file)
    line = None if header is None else int(grid.lines[header])
    units = ["" if unit == "-" else unit for unit in map(bare_unit, units)]
    return Layout([name.removeprefix("# ") for name in names], units, line, rows, is_ragged)


def _pick(row: list[str], columns: list[int]) -> list[str]:
    return [row[column] for column in columns if column < len(row)]


def _shape(head: list[list[str]]) -> _Shape:
    """Judge by the last rows of the head, which lie below any preamble."""
    valued_rows = [row for row in head if any(map(is_value, row))]
    rows = valued_rows[-max(3, min(30, len(valued_rows) // 2)) :]
    if not rows:
        return _Shape(max(map(len, head), default=0), [], [])
    width = Counter(map(len, rows)).most_common(1)[0][0]
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    return _Shape(
        width,
        [
            n
            for n, cells in enumerate(columns)
            if sum(map(is_value, cells)) > sum(map(is_word, cells))
        ],
        [n for n, cells in enumerate(columns) if not any(cells)],
    )


def _find_header(head: list[list[str]], shape: _Shape, grid: Grid) -> int | None:
    def n_names(at: int) -> int:
        return len(set(head[at][: shape.width]) - {""})

    if not shape.valued:
        return max(range(len(head)), key=n_names)
    first = next((at for at, row in enumerate(head) if shape.is_typical(row)), len(head))
    headings = [
        at
        for at, row in enumerate(head)
        if (shape.is_heading(row) or (at == 0 and not any(map(is_value, row))))
        and sum(map(bool, row)) >= max(min(2, shape.width), len(shape.valued) / 2)
    ]
    if above := [at for at in headings if at < first]:
        block = [above[-1]]
        while block[0] - 1 in above:
            block.insert(0, block[0] - 1)
        if len(block) == 1 and len(above) > 1 and _are_units(head[block[0]]):
            block.insert(0, above[-2])
        best, *rivals = [at for at in block if n_names(at) == max(map(n_names, block))]
        if rivals := [at for at in rivals if not _are_units(head[at])]:
            raise InputError(
                f"line {grid.lines[best]} or line {grid.lines[rivals[0]]} may be the header; "
                "say which with --header"
            )
        return best
    # Some names may be numbers, as a spectrum's wavelengths are.
    for at in reversed(range(first)):
        is_full = len(head[at]) == shape.width and 2 * n_names(at) > shape.width
        if is_full and any(word[0].isalpha() for word in shape.words(head[at])):
            notes.warning("took line %d as the header; --header 0 reads it as data", grid.lines[at])
            return at
    if headings:
        raise InputError(
            f"line {grid.lines[headings[0]]} looks like a header but follows numbers; "
            "give its number with --header, or --header 0 if there is none"
        )
    if first and shape.width == 2 and grid.separator == "comma" and len(head[first - 1]) == 1:
        raise InputError(
            f"line {grid.lines[first]} may hold one number or two; "
            "give --decimal comma for one, or --header 0 for two"
        )
    return None


def _first_row(head: list[list[str]], shape: _Shape) -> int:
    """Return where data without a header starts. A capture may begin in the middle of a line."""
    rows = (at for at, row in enumerate(head) if len(row) == shape.width and shape.values(row))
    first = next(rows, 0)
    return first + bool(shape.words(head[first]))


def _is_subheading(row: list[str], shape: _Shape) -> bool:
    """Whether a row holds text, nothing, or only dashes: a ruler, or units of none."""
    return shape.is_heading(row) or (shape.width > 1 and not "".join(row).strip("-= "))


def _are_units(row: list[str]) -> bool:
    return any(row) and 2 * sum(map(is_unit, filter(None, row))) >= sum(map(bool, row))


def _units(below: list[list[str]], above: list[list[str]], names: list[str]) -> list[str]:
    """Return the row of units below the header, or a row above it whose first cell says so."""
    if any(is_unit(cell) and cell != "-" for row in below for cell in row):
        units = max(below, key=lambda row: sum(map(is_unit, row)))
        return units if len(units) >= len(names) or not names[-1] else []
    for row in above:
        if len(row) == len(names) and re.search(r"(?<![a-z])units?(?![a-z])", row[0], re.I):
            return ["", *row[1:]]
    return []


def _data_rows(
    grid: Grid, filled: Ints, start: int, names: list[str], shape: _Shape, file: str
) -> tuple[Ints, Mask]:
    rows = np.arange(start, len(grid))
    if len(names) > 1:
        is_empty = filled[rows] == 0
        inner = rows[is_empty & (rows < rows[~is_empty].max(initial=0))]
        _tell(grid, file, "skipped %s without content", inner)
        rows = rows[~is_empty]
    if not all(map(is_value, filter(None, names))):  # Numbers for names may recur as data.
        rows = np.setdiff1d(rows, _repeated_headers(grid, rows, names, file), assume_unique=True)
    # Rows may all leave off the last columns, but one short row could lack any of its cells.
    named = max((index + 1 for index, name in enumerate(names) if name), default=len(names))
    usual = np.median(grid.widths[rows]) if len(rows) else 0
    least = (
        0 if grid.separator is None else named if grid.separator == "space" else min(named, usual)
    )
    is_ragged = (grid.widths[rows] < least) | (filled[rows] > len(names))
    end = len(rows)
    while end and _is_footer(grid.row(rows[end - 1]), is_ragged[end - 1], end == len(rows), shape):
        end -= 1
    if is_ragged[:end].sum() > MAX_RAGGED_SHARE * end or (len(rows) and not end):
        at = rows[is_ragged.argmax()]
        raise InputError(
            f"the table has {len(names)} columns, but line {grid.lines[at]} has "
            f"{grid.widths[at]} cells; check --separator and --header"
        )
    _tell(grid, file, "skipped %s of totals, remarks or a cut-off row at the end", rows[end:])
    rows, is_ragged = rows[:end], is_ragged[:end]
    _tell(grid, file, "read %s with too few or too many cells as missing", rows[is_ragged])
    return rows, is_ragged


def _repeated_headers(grid: Grid, rows: Ints, names: list[str], file: str) -> Ints:
    cells = grid.column(next(index for index, name in enumerate(names) if name), rows)
    alike = rows[np.asarray(pc.is_in(cells, pa.array(names, cells.type)))]
    repeats = np.array([at for at in alike if set(grid.row(at)) >= set(names)], np.int64)
    if changed := [grid.lines[at] for at in repeats if grid.row(at) != names]:
        raise InputError(f"line {changed[0]} starts a table with other columns; split the file")
    _tell(grid, file, "skipped %s with the header again", repeats)
    return repeats


def _is_footer(row: list[str], is_ragged: bool, is_last: bool, shape: _Shape) -> bool:
    if SUMMARY.fullmatch(next(filter(None, row), "")):
        # Among labels, "max" may be one of them.
        return bool(shape.words(row)) or "total" in "".join(row).lower()
    if is_ragged:
        return is_last or not shape.values(row) or is_word(row[0])
    return shape.width > 1 and shape.is_heading(row) and not any(row[1:])


def _tell(grid: Grid, file: str, what: str, rows: Ints) -> None:
    if len(rows):
        lines = ", ".join(map(str, grid.lines[rows[:5]])) + ", ..." * (len(rows) > 5)
        count = f"{len(rows)} lines" if len(rows) > 1 else "a line"
        notes.warning("%s: %s: line %s", file, what % count, lines)
