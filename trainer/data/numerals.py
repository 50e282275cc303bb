"""Turns columns of text into correctly rounded numbers, whichever decimal mark they use."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sensorkiln.arrays import Floats, Mask
from sensorkiln.data.spellings import EITHER_MARK, MISSING, NUMBER, SPACERS

WIDE = "\N{FULLWIDTH PLUS SIGN}-\N{FULLWIDTH DIGIT NINE}"
RESPELLINGS = {
    "\N{MINUS SIGN}": "-",
    r"^\(([\d.,]+)\)$": r"-\1",
    r"^([\d.,]+)-$": r"-\1",
    "^true$": "1",
    "^false$": "0",
}


@dataclass(frozen=True)
class Parsed:
    values: Floats
    is_text: Mask
    """The cells that are neither numbers nor spellings of a missing value."""
    is_doubtful: Mask
    """The cells whose value depends on a decimal mark that nothing settles."""

    @property
    def is_numeric(self) -> bool:
        return bool((~np.isnan(self.values)).sum() >= self.is_text.sum())


class Numerals:
    """A column of trimmed text, with nulls for empty cells."""

    def __init__(self, cells: pa.Array, missing: tuple[str, ...] = ()) -> None:
        self.cells = _without(cells, pc.utf8_lower(cells), missing) if missing else cells
        self.plain = _plain(self.cells)
        if self.plain is None:
            lowered = pc.utf8_lower(self.cells)
            self.cells = _without(lowered, lowered, tuple(MISSING))
            self.plain = _plain(self.cells)
        if self.plain is None:
            self.fits = self._fits()
            is_odd = self._is_filled() & ~self.fits["point"] & ~self.fits["comma"]
            if _match(self.cells.filter(is_odd), "|".join([f"[{WIDE}]", *RESPELLINGS])).any():
                self._respell()
                self.fits = self._fits()

    def marks(self) -> set[str]:
        """Return the decimal marks that some cell proves."""
        if self.plain is None:
            point, comma = self.fits["point"], self.fits["comma"]
            proofs = {"point": point & ~comma, "comma": comma & ~point}
            return {mark for mark, cells in proofs.items() if cells.any()}
        parts = (self.cells[:100], self.cells) if _may_hold(self.cells, ".") else ()
        proven = any((_match(part, r"\.") & ~_match(part, EITHER_MARK)).any() for part in parts)
        return {"point"} if proven else set()

    def parse(self, given: str | None, likely: str | None) -> Parsed:
        """Use the column's own mark, else the `given` one, else the `likely` one."""
        none = np.zeros(len(self.cells), bool)
        if self.plain is not None and (given or likely) == "point":
            return Parsed(self.plain, none, none)
        marks = self.marks()
        if self.plain is not None and marks:
            return Parsed(self.plain, none, none)
        mark = min(marks) if len(marks) == 1 else given if marks else given or likely
        fits = self._fits() if self.plain is not None else self.fits
        doubtful = none
        if mark is None:
            mark = max(fits, key=lambda name: fits[name].sum())
            others = (fits["point"] | fits["comma"]) & ~fits[mark]
            doubtful = others if marks else _match(self.cells, EITHER_MARK)
        is_number = fits[mark]
        if _may_hold(self.cells, "fF"):
            is_number = is_number | _match(self.cells, r"(?i)^[-+]?inf(inity)?$")
        digits = pc.if_else(is_number, self.cells, None)
        thousands = ("," if mark == "point" else ".") + SPACERS
        if _may_hold(digits, thousands):
            digits = pc.replace_substring_regex(digits, f"[{thousands}]", "")
        values = _plain(pc.replace_substring(digits, ",", "."))
        assert values is not None
        return Parsed(values, self._is_filled() & ~is_number, doubtful)

    def _fits(self) -> dict[str, Mask]:
        return {mark: _match(self.cells, pattern) for mark, pattern in NUMBER.items()}

    def _is_filled(self) -> Mask:
        return np.asarray(self.cells.is_valid())

    def _respell(self) -> None:
        if _match(self.cells, f"[{WIDE}]").any():
            # Only full-width forms: the same mapping would turn a raised 2 into a digit.
            is_wide = _match(self.cells, f"^[ -~{WIDE}]+$")
            self.cells = pc.if_else(is_wide, pc.utf8_normalize(self.cells, "NFKC"), self.cells)
        for pattern, plain in RESPELLINGS.items():
            self.cells = pc.replace_substring_regex(self.cells, pattern, plain)


def sentinels(missing: tuple[str, ...]) -> Floats:
    """Return the numbers among the spellings of --missing, so that -200 also finds -200.0."""
    return Numerals(pa.array(missing, pa.string())).parse(None, "point").values


def _without(cells: pa.Array, lowered: pa.Array, spellings: tuple[str, ...]) -> pa.Array:
    unwanted = pa.array([spelling.lower() for spelling in spellings], cells.type)
    is_unwanted = pc.is_in(lowered, unwanted)
    return pc.if_else(is_unwanted, None, cells) if is_unwanted.true_count else cells


def _may_hold(cells: pa.Array, characters: str) -> bool:
    """Search all cells' bytes at once, which is far quicker than a pattern is. False is certain."""
    text = bytes(cells.buffers()[2] or b"")
    return any(character.encode() in text for character in characters)


def _match(cells: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def _plain(cells: pa.Array) -> Floats | None:
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(pa.float64())  # A cast goes on to the end after a failure, slowly.
        return np.asarray(cells.cast(pa.float64()), np.float64)
    return None
