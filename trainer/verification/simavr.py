"""Runs a flash image under simavr, and returns what it sends through the UART."""

import re
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Timer

from bincopy import BinFile

from sensorkiln.errors import CheckFailed

# simavr prints the UART in green. The harness sends two letters for each byte.
_SENT = re.compile(rb"\x1b\[32m([A-P]*)(\.*)$")
_LETTERS_TO_HEX = bytes.maketrans(b"ABCDEFGHIJKLMNOP", b"0123456789abcdef")


def simulate(mcu: str, flash: bytes, file: Path, *, timeout: float) -> bytes:
    """Write `flash` to `file`, a .hex, and run it until it has sent one line."""
    image = BinFile()
    image.add_binary(flash)
    file.write_text(image.as_ihex(), encoding="ascii")
    command = ["simavr", "-v", "-m", mcu, "-f", "16000000", file.name]
    letters, deadline = b"", time.monotonic() + timeout
    with Popen(command, cwd=file.parent, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE) as process:
        watchdog = Timer(timeout, process.kill)
        watchdog.start()
        try:
            for line in process.stderr or ():
                if sent := _SENT.search(line):
                    letters += sent[1]
                    if sent[2] and len(letters) % 2 == 0:
                        return bytes.fromhex(letters.translate(_LETTERS_TO_HEX).decode())
                # After a crash, simavr would wait for a debugger.
                elif b"crashed" in line or b"***" in line:
                    break
        finally:
            watchdog.cancel()
            process.kill()
    cause = f"it did not finish in {timeout:.0f} s" if time.monotonic() > deadline else "it crashed"
    raise CheckFailed(f"the code failed on {mcu}: {cause}; its stack may not fit the RAM")
