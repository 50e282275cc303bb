"""The entry point: runs a command, and turns failures into one line and an exit status."""

import sys
from typing import NoReturn

from sensorkiln.cli.commands import app
from sensorkiln.cli.console import reporting, say
from sensorkiln.errors import CheckFailed, InputError


def main() -> None:
    try:
        with reporting():
            app(prog_name="sensorkiln")
    except InputError as error:
        _stop(f"error: {error}", 2)
    except OSError as error:
        _stop(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}", 2
        )
    except CheckFailed as error:
        _stop(f"check failed: {error}", 1)


def _stop(message: str, status: int) -> NoReturn:
    say([message], to=sys.stderr)
    sys.exit(status)
