"""The name of an export, which prefixes its files, symbols and macros."""

import re

from sensorkiln.codegen.c_text import identifier
from sensorkiln.errors import InputError

MAX_LENGTH = 48

# NAME.h would hide one of these wherever the export's folder is on the include path.
STANDARD_HEADER = re.compile(
    "arduino|assert|complex|ctype|endian|errno|features|fenv|float|inttypes|iso646|limits|locale|"
    "math|memory|setjmp|signal|std(align|arg|atomic|bool|def|int|io|lib)|strings?|tgmath|threads|"
    "time|uchar|unistd|wchar|wctype",
    re.IGNORECASE,
)


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) or len(name) > MAX_LENGTH:
        raise InputError(
            f"{name!r} cannot name an export: start with a letter, and use up to {MAX_LENGTH} "
            "ASCII letters and digits with single underscores between them"
        )
    if STANDARD_HEADER.fullmatch(name):
        raise InputError(f"{name!r} cannot name an export, as {name}.h is a standard header")


def name_from_folder(folder_name: str) -> str:
    """Return the valid name that is nearest to a folder's."""
    name = identifier(folder_name)
    if not name[:1].isalpha() or STANDARD_HEADER.fullmatch(name):
        name = f"model_{name}"
    return name[:MAX_LENGTH].rstrip("_")
