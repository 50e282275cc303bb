"""The cells of a text file or a worksheet, before anything is known about their meaning."""

import codecs
import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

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
BLOCK_BYTES = 1 << 18
Row = tuple[int, list[str]]


class Block(NamedTuple):
    """Some rows of a Grid, before their cells are trimmed."""

    cells: pa.Array
    starts: Ints
    widths: Ints
    lines: Ints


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
        is_empty = pc.equal(cells, "")
        return pc.if_else(is_empty, None, cells) if is_empty.true_count else cells

    def filled_widths(self) -> Ints:
        """Return each row's width up to its last filled cell."""
        is_filled = pc.not_equal(self.cells, "")
        if not is_filled.false_count:
            return self.widths
        filled = np.append(-1, np.flatnonzero(np.asarray(is_filled)))
        last = filled[np.searchsorted(filled, self.starts + self.widths) - 1]
        return np.asarray(np.maximum(last + 1 - self.starts, 0))


def text_grid(content: bytes, options: ReadOptions) -> Grid:
    text, encoding = _in_utf8(content, options.encoding)
    if b"\0" in text:
        raise InputError("it holds NUL bytes, so it is damaged or needs another --encoding")
    text = text.removeprefix(codecs.BOM_UTF8)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not text.isascii():  # Files that were joined keep their byte order marks.
        text = text.replace(b"\n" + codecs.BOM_UTF8, b"\n")
    lines = _lines(text)
    head = list(islice(lines, max((options.header or 1) - 1, 0), (options.header or 0) + HEAD_ROWS))
    separator = options.separator or _separator(head, options)
    origin = f"{encoding} text, " + (f"separated by {separator}s" if separator else "one column")
    return _gather(_text_blocks(text, separator), separator, origin)


def sheet_grid(content: bytes, wanted: str | None, name: str) -> Grid:
    import openpyxl

    with io.BytesIO(content) as file:
        check_size(bytes=sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = {folded(sheet.title): sheet for sheet in book.worksheets}
        titles = [sheet.title for sheet in book.worksheets]
        if wanted is not None and folded(wanted) not in sheets:
            raise unknown("sheet", wanted, titles)
        for sheet in sheets.values() if wanted is None else [sheets[folded(wanted)]]:
            sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
            rows = ([*map(_spelled, row)] for row in sheet.iter_rows(values_only=True))
            grid = _gather(_in_blocks(enumerate(rows, start=1)), None, f"sheet {sheet.title!r}")
            if grid.filled_widths().any():
                break
    if wanted is None and len(titles) > 1:
        notes.warning("read %s of %s; --sheet chooses among %s", grid.origin, name, titles)
    return grid


def _spelled(cell: object) -> str:
    text = "" if cell is None else str(cell)
    # A fourth decimal keeps a stored 1.234 from being taken for thousands.
    return text + "0" if isinstance(cell, float) and re.match(EITHER_MARK, text) else text


def _in_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the text in UTF-8, and the encoding that it had."""
    if encoding:
        try:
            return content.decode(encoding).encode(errors="replace"), encoding
        except (LookupError, UnicodeError) as error:
            raise InputError(f"--encoding {encoding} does not fit: {error}") from error
    # Only UTF-16, with its NULs, is valid UTF-8 by chance.
    with suppress(UnicodeError):
        if b"\0" not in content and (content.isascii() or content.decode()):
            return content.removeprefix(codecs.BOM_UTF8), "utf_8"

    from charset_normalizer import from_bytes

    best = from_bytes(content, cp_isolation=ENCODINGS, threshold=10).best()
    if best is None:
        raise InputError("it is not text in a usual encoding; name its own with --encoding")
    if best.encoding != "utf_8":
        notes.warning("read the text as %s; --encoding names another", best.encoding)
    return str(best).encode(errors="replace"), best.encoding


def _split(lines: Iterable[str], separator: str | None, first: int = 1) -> Iterator[Row]:
    if separator == "space":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    # Spaces after a closing quote are harmless; anything else there is refused.
    padding = re.compile(rf'" +(?=[{SEPARATORS[separator or "tab"]}]|$)')
    if separator != "space":
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    delimiter = SEPARATORS[separator or "tab"]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = first
    try:
        for cells in reader:
            yield start, cells
            start = first + reader.line_num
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


def _text_blocks(text: bytes, separator: str | None) -> Iterator[Block]:
    """Yield all rows of UTF-8 text whose lines end in a line feed.

    Where no quote follows, a row is a line and a cell is what lies between two separators. Arrow
    cuts such text many times faster than the csv module parses it.
    """
    last_quote = len(text) if separator == "space" else text.rfind(b'"')
    at = 0 if last_quote < 0 else _line_end(text, last_quote)
    yield from _in_blocks(_split(_lines(text[:at]), separator))
    first = 1 + text.count(b"\n", 0, at)
    while at < len(text):
        part = text[at : _line_end(text, at + BLOCK_BYTES)]
        whole = pa.array([part.removesuffix(b"\n")], pa.large_binary()).view(pa.large_string())
        lines = pc.split_pattern(whole, "\n").flatten()
        lengths = np.asarray(pc.binary_length(lines))
        if lengths.max() > csv.field_size_limit():
            yield from _in_blocks(_split(_lines(part), separator, first))
        else:
            rows = pc.split_pattern(lines, SEPARATORS[separator or "tab"])
            offsets = np.asarray(rows.offsets, np.int64)
            widths = np.diff(offsets) * (lengths > 0)
            yield Block(rows.flatten(), offsets[:-1], widths, first + np.arange(len(lines)))
        at, first = at + len(part), first + len(lines)


def _line_end(text: bytes, at: int) -> int:
    return text.find(b"\n", at) + 1 or len(text)


def _lines(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8")


def _in_blocks(rows: Iterable[Row]) -> Iterator[Block]:
    def block() -> Block:
        sizes = np.array(widths, np.int64)
        cells = pa.array(pending, pa.large_string())
        return Block(cells, np.cumsum(sizes) - sizes, sizes, np.array(lines, np.int64))

    pending: list[str] = []
    lines: list[int] = []
    widths: list[int] = []
    for line, cells in rows:
        lines.append(line)
        widths.append(len(cells))
        pending += cells
        if len(pending) > 20_000 or not line % 20_000:
            yield block()
            pending, lines, widths = [], [], []
    yield block()


def _gather(blocks: Iterable[Block], separator: str | None, origin: str) -> Grid:
    trimmed, n_rows, n_cells, widest = [], 0, 0, 0
    for cells, starts, widths, lines in blocks:
        n_rows, widest = n_rows + len(lines), max(widest, widths.max(initial=0))
        check_size(rows=lines.max(initial=0) - HEAD_ROWS, columns=widest, cells=n_rows * widest)
        trimmed.append(Block(pc.utf8_trim_whitespace(cells), n_cells + starts, widths, lines))
        n_cells += len(cells)
    texts, *numbers = zip(*trimmed, strict=True)
    starts, widths, lines = map(np.concatenate, numbers)
    return Grid(pa.concat_arrays(texts), starts, widths, lines, separator, origin)
