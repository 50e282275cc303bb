"""Results go to standard output; notes and progress go to standard error."""

import io
import logging
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from sensorkiln.messages import notes, progress

QUIET_SECONDS = 3.0


def say(lines: Iterable[str], to: TextIO | None = None) -> None:
    """Print lines. A control character from a user's file is shown, not obeyed."""
    for line in lines:
        shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in line)
        print(shown, file=to, flush=True)


class _Notes(logging.Handler):
    """Prints each note once, though cross-validation may raise it for every fold."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            say([f"note: {message}"], to=sys.stderr)


class _Progress(logging.Handler):
    """Says what is going on whenever a few seconds have passed in silence."""

    def __init__(self) -> None:
        super().__init__()
        self.last_said = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if time.monotonic() - self.last_said >= QUIET_SECONDS:
            self.last_said = time.monotonic()
            say([f"... {record.getMessage()}"], to=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Show the library's notes, warnings and progress while a command runs."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    handlers = {notes: _Notes(), progress: _Progress()}
    for logger, handler in handlers.items():
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: notes.warning("%s", message)
            yield
    finally:
        for logger, handler in handlers.items():
            logger.removeHandler(handler)
