"""What a user may say about a file, and how large a file may be."""

from dataclasses import dataclass

from sensorkiln.errors import InputError, unknown

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
DATE_ORDERS = ("day-first", "month-first", "year-first")
LIMITS = {"bytes": 1_000_000_000, "rows": 5_000_000, "columns": 5_000, "cells": 100_000_000}


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`."""

    missing: tuple[str, ...] = ()
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header: int | None = None
    sheet: str | None = None
    pivot: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for flag, given, choices in (
            ("--separator", self.separator, tuple(SEPARATORS)),
            ("--decimal", self.decimal, ("point", "comma")),
            ("--dates", self.dates, DATE_ORDERS),
        ):
            if given is not None and given not in choices:
                raise unknown(flag, str(given), choices)
        if self.header is not None and not (isinstance(self.header, int) and self.header >= 0):
            raise InputError("--header takes the number of a line, or 0 if there is no header")
        if len(self.pivot) not in (0, 3, 4) or not all("=" in rule for rule in self.pivot[3:]):
            raise InputError("write --pivot as TAG,TIME,VALUE or TAG,TIME,VALUE,QUALITY=GOOD")


def check_size(**counts: int) -> None:
    for kind, count in counts.items():
        if count > LIMITS[kind]:
            raise InputError(f"the table is past the limit of {LIMITS[kind]:,} {kind}")
