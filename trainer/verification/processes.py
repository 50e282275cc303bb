"""Runs a program, and turns its failure into one line."""

import re
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from sensorkiln.errors import CheckFailed

_CAUSE = re.compile(r"error\b|undefined|multiple definition|cannot find|not fit|not within|Error:")


def execute(command: Sequence[str], folder: Path, *, failure: str, timeout: float) -> None:
    """Run a command in a folder. If it fails, raise `CheckFailed` with `failure` and the cause."""
    try:
        done = subprocess.run(
            command, cwd=folder, input=b"", capture_output=True, timeout=timeout, check=False
        )
    except subprocess.TimeoutExpired:
        raise CheckFailed(f"{failure}: it did not finish in {timeout:.0f} s") from None
    if done.returncode < 0:
        raise CheckFailed(f"{failure}: it crashed ({signal.strsignal(-done.returncode)})")
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        # Indented lines quote source code, which may well hold the word "error".
        causes = [line for line in lines if _CAUSE.search(line) and not line.startswith(" ")]
        cause = (causes or lines or [f"exit status {done.returncode}"])[0]
        raise CheckFailed(f"{failure}: {cause}")
