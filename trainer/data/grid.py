"""The cells of a text file or a worksheet, before anything is known about their meaning."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sensorkiln.arrays import Ints, Mask
from sensorkiln.data.read_options import SEPARATORS, ReadOptions, check_size
from sensorkiln.data.spellings import EITHER_MARK, folded, is_value
from sensorkiln.errors import InputError, unknown
from sensorkiln.messages import notes

# gb2312 is the common part of GBK. The whole of GBK also fits a Latin-1 "°C", and would win.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb2312"]
HEAD_ROWS = 300
"""The separator and the header are found from this many rows."""
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Grid:
    cells: pa.Array
    """Every cell, row after row, without the spaces around it."""
    starts: Ints
    widths: Ints
    lines: Ints
    separator: str | None
    origin: str

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, index: int) -> list[str]:
        return list(self.cells.slice(self.starts[index], self.widths[index]).to_pylist())

    def column(self, index: int, rows: Ints, unreadable: Mask | bool = False) -> pa.Array:
        """Return a column's cells, with nulls for the empty ones."""
        absent = (self.widths[rows] <= index) | unreadable
        cells = self.cells.take(pa.array(self.starts[rows] + index, mask=absent))
        return pc.if_else(pc.equal(cells, ""), None, cells)

    def filled_widths(self) -> Ints:
        """Return each row's width up to its last filled cell."""
        filled = np.append(-1, np.flatnonzero(np.asarray(pc.not_equal(self.cells, ""))))
        last = filled[np.searchsorted(filled, self.starts + self.widths) - 1]
        return np.asarray(np.maximum(last + 1 - self.starts, 0))


def text_grid(content: bytes, options: ReadOptions) -> Grid:
    check_size(rows=max(content.count(b"\n"), content.count(b"\r")) - HEAD_ROWS)
    text, encoding = _decode(content, options.encoding)
    if "\0" in text:
        raise InputError("it holds NUL bytes, so it is damaged or needs another --encoding")
    lines = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), encoding="utf-8-sig")
    del text
    head = list(islice(lines, max((options.header or 1) - 1, 0), (options.header or 0) + HEAD_ROWS))
    separator = options.separator or _separator(head, options)
    lines.seek(0)
    origin = f"{encoding} text, " + (f"separated by {separator}s" if separator else "one column")
    return _gather(_split(lines, separator), separator, origin)


def sheet_grid(path: Path, wanted: str | None) -> Grid:
    import openpyxl

    with path.open("rb") as file:
        check_size(bytes=sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = {folded(sheet.title): sheet for sheet in book.worksheets}
        titles = [sheet.title for sheet in book.worksheets]
        if wanted is not None and folded(wanted) not in sheets:
            raise unknown("sheet", wanted, titles)
        for sheet in sheets.values() if wanted is None else [sheets[folded(wanted)]]:
            sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
            rows = ([*map(_spelled, row)] for row in sheet.iter_rows(values_only=True))
            grid = _gather(enumerate(rows, start=1), None, f"sheet {sheet.title!r}")
            if grid.filled_widths().any():
                break
    if wanted is None and len(titles) > 1:
        notes.warning("read %s of %s; --sheet chooses among %s", grid.origin, path.name, titles)
    return grid


def _spelled(cell: object) -> str:
    text = "" if cell is None else str(cell)
    # A fourth decimal keeps a stored 1.234 from being taken for thousands.
    return text + "0" if isinstance(cell, float) and re.match(EITHER_MARK, text) else text


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    from charset_normalizer import from_bytes

    if encoding:
        try:
            return content.decode(encoding), encoding
        except (LookupError, UnicodeError) as error:
            raise InputError(f"--encoding {encoding} does not fit: {error}") from error
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=10)
    # They come best first, but only UTF-16, with its NULs, is valid UTF-8 by chance.
    best = min(matches, key=lambda m: m.encoding != "utf_8" or b"\0" in content, default=None)
    if best is None:
        raise InputError("it is not text in a usual encoding; name its own with --encoding")
    if best.encoding != "utf_8":
        notes.warning("read the text as %s; --encoding names another", best.encoding)
    return str(best), best.encoding


def _split(lines: Iterable[str], separator: str | None) -> Iterator[Row]:
    if separator == "space":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    # Spaces after a closing quote are harmless; anything else there is refused.
    padding = re.compile(rf'" +(?=[{SEPARATORS[separator or "tab"]}]|$)')
    if separator != "space":
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    delimiter = SEPARATORS[separator or "tab"]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {start} has a stray quote or an endless cell: {error}") from error


def _separator(head: list[str], options: ReadOptions) -> str | None:
    """Return the first of the separators that lays bare a value in most lines."""
    check_size(columns=max((line.count(mark) for line in head for mark in ",;\t"), default=0))
    if options.decimal == "comma" and all(
        re.fullmatch(r"[^,;|\t]*|-?\d+,\d+", line.strip()) and not re.search(r"\d +-?\d", line)
        for line in head
    ):
        return None
    head = [re.sub(r'"[^"]*"', _masked, line[:2000]).replace('"', "") for line in head]
    scores: dict[str | None, int] = {
        name: sum(_parts_values(cells, name) for _, cells in _split(head, name))
        for name in SEPARATORS
    }
    scores[None] = sum(is_value(line.strip()) for line in head)
    commas = {line.count(",") for line in head if line.strip()}
    if len(commas) == 1 and re.search(r",[^\W\d]", head[0]) and not set(";|\t") & set(head[0]):
        return "comma"  # A plain header, whatever marks the labels below it hold.
    if best := max(scores.values()):
        return next(name for name, score in scores.items() if 2 * score > best)
    return next((name for name, mark in SEPARATORS.items() if mark in "".join(head).strip()), None)


def _masked(quoted: re.Match[str]) -> str:
    return "0" if is_value(quoted[0].strip('" ')) else "text"


def _parts_values(cells: list[str], separator: str) -> bool:
    cells = [cell.strip() for cell in cells]
    if separator == "comma" and any(re.fullmatch(r"\d+ +-?\d+", cell) for cell in cells[1:-1]):
        return False  # Decimal commas between spaces: 1,5 2,5.
    if any(re.search(r"\d,$", cell) for cell in cells):
        return False  # A comma and then a tab or a space.
    return len(cells) > 1 and any(map(is_value, cells))


def _gather(rows: Iterable[Row], separator: str | None, origin: str) -> Grid:
    blocks = [pa.array([], pa.large_string())]
    pending: list[str] = []
    lines, widths, widest = [], [], 0
    for line, cells in rows:
        lines.append(line)
        widths.append(len(cells))
        pending += cells
        if len(pending) > 20_000 or len(cells) > widest or not line % 20_000:
            widest = max(widest, len(cells))
            check_size(rows=line - HEAD_ROWS, columns=widest, cells=len(lines) * widest)
            blocks.append(pc.utf8_trim_whitespace(pa.array(pending, pa.large_string())))
            pending = []
    blocks.append(pc.utf8_trim_whitespace(pa.array(pending, pa.large_string())))
    sizes = np.array(widths, np.int64)
    starts = np.cumsum(sizes) - sizes
    return Grid(
        pa.concat_arrays(blocks), starts, sizes, np.array(lines, np.int64), separator, origin
    )
