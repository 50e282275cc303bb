"""Runs rows through an export on a simulated AVR, in batches that fit its flash."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorkiln.errors import CheckFailed
from sensorkiln.verification.building import Workshop
from sensorkiln.verification.chips import AvrCore, Chip
from sensorkiln.verification.firmware import TooLarge
from sensorkiln.verification.image import Image
from sensorkiln.verification.simavr import simulate

# As in harness/avr.c.
_HEAD = struct.Struct("<BH")
_TAIL = struct.Struct("<?HH")
_CYCLES_AROUND_CALL = 7

_EVERY_CYCLE, _EVERY_1024_CYCLES = 1, 5
_TIMER_PERIOD = 2**16
_BATCH_ROWS = 256
_TOO_LARGE = re.compile(r"too.large|will not fit|not within region")


@contextmanager
def fitting(name: str, chip: Chip, core: AvrCore) -> Iterator[None]:
    """Turn a compiler's or linker's complaint about size into a plain refusal."""
    try:
        yield
    except CheckFailed as failure:
        if not _TOO_LARGE.search(str(failure)):
            raise
        raise TooLarge(
            f"{name} does not fit {chip.name}, which has {core.flash} B of flash and "
            f"{core.ram} B of RAM; use a smaller model or a larger chip"
        ) from None


class Board:
    """An AVR with the harness in its flash. Creating it runs the self-test, if that was linked."""

    def __init__(
        self, workshop: Workshop, chip: Chip, core: AvrCore, image: Image, *, timeout: float
    ) -> None:
        self.stack = 0
        """The deepest that any call of the model wrote, with its return address."""
        self._workshop, self._chip, self._timeout = workshop, chip, timeout
        self._core = core
        firmware = workshop.firmware
        self._row = np.dtype([("restart", "u1"), ("inputs", firmware.dtype, (firmware.n_inputs,))])
        outputs = ("outputs", firmware.dtype, (firmware.n_outputs,))
        self._answer = np.dtype([outputs, ("status", "u1"), ("ticks", "<u2")])
        # The initial values of variables follow the code.
        in_order = sorted(image.sections, key=lambda section: section.address)
        self._program = b"".join(section.contents for section in in_order)
        self._state = b""
        self._rows_that_fit()
        self._state, self.selftest_passed, _ = self._simulate(_HEAD.pack(0, 0))

    def run(
        self, inputs: NDArray[Any], restarts: NDArray[np.bool_], clock: int = _EVERY_CYCLE
    ) -> NDArray[Any]:
        """Return a record of `outputs`, `status` and `ticks` for each row."""
        rows = np.empty(len(inputs), self._row)
        rows["restart"], rows["inputs"] = restarts, inputs
        answers, step = b"", self._rows_that_fit()
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            head = _HEAD.pack(clock, len(batch))
            sent, _, stack = self._simulate(head + self._state + batch.tobytes())
            size = len(batch) * self._answer.itemsize
            if len(sent) != size + len(self._state):
                raise CheckFailed(f"the code failed on {self._chip.name}: it crashed")
            answers, self._state = answers + sent[:size], sent[size:]
            self.stack = max(self.stack, stack)
        return np.frombuffer(answers, self._answer)

    def time(self, inputs: NDArray[Any]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Return each row's status, and the cycles from the call's first instruction to its return.

        An interrupt would add cycles and stack, so Timer1's overflows are counted by running the
        rows again with a slower clock.
        """
        restarts = np.arange(len(inputs)) == 0
        answers = self.run(inputs, restarts)
        fine = answers["ticks"].astype(np.int64)
        coarse = self.run(inputs, restarts, _EVERY_1024_CYCLES)["ticks"].astype(np.int64) * 1024
        overflows = (coarse - fine + _TIMER_PERIOD // 2) // _TIMER_PERIOD
        return answers["status"], fine + overflows * _TIMER_PERIOD - _CYCLES_AROUND_CALL

    def _rows_that_fit(self) -> int:
        taken = len(self._program) + _HEAD.size + len(self._state)
        if (needed := taken + self._row.itemsize) > self._core.flash:
            raise self._misfit(f"it needs {needed} B of flash, and there are {self._core.flash} B")
        return min((self._core.flash - taken) // self._row.itemsize, _BATCH_ROWS)

    def _simulate(self, batch: bytes) -> tuple[bytes, bool, int]:
        """Return the answers and state as sent, the self-test's verdict, and the stack's depth."""
        file = self._workshop.folder / f"{self._workshop.firmware.name}_harness.hex"
        sent = simulate(self._chip.name, self._program + batch, file, timeout=self._timeout)
        passed, stack, spare = _TAIL.unpack(sent[-_TAIL.size :].rjust(_TAIL.size, b"\0"))
        if not spare:
            raise self._misfit(f"its stack outgrows the {self._core.ram} B of RAM")
        return sent[: -_TAIL.size], passed, stack

    def _misfit(self, cause: str) -> TooLarge:
        name = self._workshop.firmware.name
        return TooLarge(f"{name} does not fit {self._chip.name}: with the test code, {cause}")
