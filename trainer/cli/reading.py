"""The options with which every command reads its files, and the command that shows the result."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import sensorkiln
from sensorkiln.cli.console import say
from sensorkiln.cli.options import option, with_option_groups
from sensorkiln.errors import InputError, unknown

if TYPE_CHECKING:
    from sensorkiln.data.table import Table

Data = Annotated[Path, Argument(metavar="DATA", help="A table of measurements.")]
LabReading = Annotated[
    list[str] | None,
    option("--lab-file", metavar="OPTION=VALUE", help="How to read --lab, like sheet=Assays."),
]


@dataclass
class FileOptions:
    missing: Annotated[
        list[str] | None, option(metavar="VALUE", help="A sentinel, like -200. Repeats.")
    ] = None
    encoding: Annotated[
        str | None, option(metavar="NAME", help="Like cp1252 or gbk. Default: detected.")
    ] = None
    separator: Annotated[
        str | None, option(metavar="NAME", help="comma, semicolon, tab, bar or space.")
    ] = None
    decimal: Annotated[
        str | None, option(metavar="point|comma", help="Settles numbers like 1,234.")
    ] = None
    dates: Annotated[
        str | None, option(metavar="ORDER", help="day-first, month-first or year-first.")
    ] = None
    header: Annotated[
        int | None, option(metavar="LINE", help="The line of the names, or 0 for none.")
    ] = None
    sheet: Annotated[
        str | None, option(metavar="NAME", help="A workbook's sheet. Default: the first.")
    ] = None
    pivot: Annotated[
        str | None, option(metavar="TAG,TIME,VALUE", help="Make a column of each tag.")
    ] = None

    def read(self, path: Path) -> "Table":
        return sensorkiln.read_table(path, **vars(self))

    def read_lab(self, path: Path | None, settings: list[str] | None) -> "Table | Path | None":
        """Leave the lab file to the workflow, unless it has options of its own."""
        if not settings:
            return path
        if path is None:
            raise InputError("--lab-file needs --lab")
        own: dict[str, Any] = {
            "missing": self.missing,
            "decimal": self.decimal,
            "dates": self.dates,
        }
        for key, _, value in (setting.partition("=") for setting in settings):
            if key not in vars(self):
                raise unknown("--lab-file option", key, vars(self))
            own[key] = int(value) if key == "header" and value.isdecimal() else value
        return sensorkiln.read_table(path, **own)


@with_option_groups
def inspect(
    data: Data,
    file: FileOptions,
    time: Annotated[
        str | None, option(metavar="COLUMN", help="Default: the first column of date-times.")
    ] = None,
) -> None:
    """Show how a file is read: columns, units, ranges, faults, sampling period and gaps."""
    from sensorkiln.data.overview import describe_table

    say(describe_table(file.read(data), time))
