"""The entry point: runs a command, and turns failures into one line and an exit status."""

import sys
from typing import TYPE_CHECKING, NoReturn

from typer import BadParameter

from sensorkiln.cli.commands import app
from sensorkiln.cli.console import reporting, say
from sensorkiln.errors import CheckFailed, InputError

# Typer exports only this subclass of its usage errors, whose home differs between its versions.
if TYPE_CHECKING:
    UsageError = BadParameter
else:
    UsageError = BadParameter.__base__


def main() -> None:
    try:
        with reporting():
            status = app(sys.argv[1:] or ["--help"], prog_name="sensorkiln", standalone_mode=False)
    except UsageError as error:
        command = error.ctx.command_path if error.ctx else "sensorkiln"
        _stop(f"error: {error.format_message().rstrip('.')} (see {command} --help)", 2)
    except InputError as error:
        _stop(f"error: {error}", 2)
    except OSError as error:
        _stop(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}", 2
        )
    except CheckFailed as error:
        _stop(f"check failed: {error}", 1)
    sys.exit(status or 0)


def _stop(message: str, status: int) -> NoReturn:
    say([message], to=sys.stderr)
    sys.exit(status)
