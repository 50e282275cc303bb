"""Numbers and users' text, spelled so that a C compiler reads exactly what was meant."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sensorkiln.arrays import Array

LINE_WIDTH = 100
INDENT = "    "


def literal(value: Any) -> str:
    """Spell a number. Its NumPy type decides the C type; floats get digits that round-trip."""
    if isinstance(value, np.float32):
        return f"{float(value):.8e}f"
    if isinstance(value, float):
        return f"{value:.16e}"
    if isinstance(value, np.uint32 | np.uint64):
        return f"0x{value:0{2 * value.itemsize}X}u"
    if isinstance(value, np.unsignedinteger):
        return f"{value}u"
    # C has no literal for the least int32_t, only minus a number that does not fit.
    return "INT32_MIN" if value == -(2**31) else str(int(value))


def initializer(entry: Any, depth: int = 0) -> str:
    """Spell a number or nested sequences of them, breaking lines only where they are too long."""
    if np.isscalar(entry):
        return literal(entry)
    parts = [initializer(part, depth + 1) for part in entry]
    one_line = "{ " + ", ".join(parts) + " }"
    if len(INDENT * depth + one_line) < LINE_WIDTH:
        return one_line
    margin = INDENT * (depth + 1)
    if all(np.isscalar(part) for part in entry):
        lines = textwrap.wrap(", ".join(parts) + ",", LINE_WIDTH - len(margin))
    else:
        lines = [f"{part}," for part in parts]
    return "{\n" + "".join(f"{margin}{line}\n" for line in lines) + INDENT * depth + "}"


def table(rows: Iterable[Any], labels: Sequence[str] = ()) -> str:
    """Spell an array of rows, one under the other, each below its label if there are labels."""
    lines = [f"{INDENT}{initializer(row, 1)},\n" for row in rows]
    if labels:
        labelled = zip(labels, lines, strict=True)
        lines = [f"{INDENT}/* {comment(label)} */\n{line}" for label, line in labelled]
    return "{\n" + "".join(lines) + "}"


def lower_triangles(matrices: Array) -> Array:
    """Pack the lower triangle of each matrix, row after row."""
    return matrices[:, *np.tril_indices(matrices.shape[1])]


def comment(text: str) -> str:
    """Make text safe inside a comment: it cannot end or nest one, splice lines or hide itself."""
    visible = "".join(
        letter if letter.isprintable() and letter != "\\" else f"<U+{ord(letter):04X}>"
        for letter in text
    )
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=[*/])|(?<=\?)(?=\?)", " ", visible)


def identifier(text: str) -> str:
    """Keep the ASCII letters and digits of a text, with one underscore between its words."""
    return "_".join(re.findall(r"[A-Za-z0-9]+", text))


def distinct_identifiers(texts: Sequence[str]) -> list[str]:
    """Return upper-case endings for macro names, numbered where the texts alone would clash."""
    plain = [identifier(text)[:32].rstrip("_").upper() for text in texts]
    if all(plain) and len(set(plain)) == len(plain):
        return plain
    return [f"{index}_{words}".rstrip("_") for index, words in enumerate(plain)]
