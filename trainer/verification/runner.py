"""Runs an export on this computer or on an emulated chip, and measures what it costs there."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sensorkiln.arithmetic.status import Status
from sensorkiln.errors import CheckFailed, InputError
from sensorkiln.verification import host_process
from sensorkiln.verification.building import Workshop, open_workshop
from sensorkiln.verification.chips import AvrCore, Chip, UnicornCore
from sensorkiln.verification.compilers import INSTALL_CHIPS, Compiler, find_compiler, has_library
from sensorkiln.verification.firmware import Cost, Firmware, Run
from sensorkiln.verification.processes import execute

if TYPE_CHECKING:
    from sensorkiln.verification.avr import Board
    from sensorkiln.verification.emulator import Emulator
    from sensorkiln.verification.image import Image

FLAGS = ("-O2",)
TIMEOUT_SECONDS = 60.0
"""How long a batch of rows may take before the code is held to hang."""

_HOST_BATCH_ROWS = 50_000
_CHIP_BATCH_ROWS = 64
_TRIM_BYTES = 1024
"""More than any `NAME_trim` takes."""
_END_OF_ROWS = b"\x02"
_UNWRITTEN = 0xA5
"""Fills the results beforehand, so that one that the C never writes cannot pass for a zero."""


def run(
    firmware: Firmware,
    inputs: NDArray[Any],
    restarts: NDArray[np.bool_],
    *,
    chip: Chip | None = None,
    compiler: Compiler | None = None,
    flags: Sequence[str] = FLAGS,
    flush_to_zero: bool = False,
) -> Run:
    """Compile an export with `flags`, and run the rows of `inputs` and then its self-test.

    A model with memory is reset before the first row, and before each row marked in `restarts`.
    `flush_to_zero` turns that mode of the FPU on, where there is one.
    """
    firmware.check_inputs(inputs)
    rows = len(inputs)
    if restarts.shape != (rows,):
        raise ValueError(f"{rows} rows cannot have restarts of shape {restarts.shape}")
    restarts = restarts.astype(bool) | (np.arange(rows) == 0)
    row_bytes = firmware.n_outputs * firmware.dtype.itemsize
    outputs = np.full((rows, row_bytes), _UNWRITTEN, np.uint8).view(firmware.dtype)
    status = np.full(rows, _UNWRITTEN, np.uint8)
    buffers = (inputs, restarts, outputs, status)
    compiler = compiler or find_compiler(chip)
    if chip:
        check_chip(chip, compiler, uses_double=firmware.c_type == "double")
    with open_workshop(firmware, compiler, flags) as workshop:
        if not chip:
            passed = _run_on_host(workshop, buffers, flush_to_zero)
        elif isinstance(chip.core, AvrCore):
            board = _avr_board(workshop, chip, chip.core, selftest=True)
            answers, passed = board.run(inputs, restarts), board.selftest_passed
            outputs[:], status[:] = answers["outputs"], answers["status"]
        else:
            passed = _run_on_chip(workshop, chip, chip.core, buffers, flush_to_zero)
    return Run(outputs, status, passed, compiler.description)


def measure(
    firmware: Firmware,
    inputs: NDArray[Any],
    *,
    chip: Chip,
    compiler: Compiler | None = None,
    flags: Sequence[str] = FLAGS,
    link_flags: Sequence[str] = (),
) -> Cost:
    """Build the model alone for a chip, and call it on each row of `inputs` in turn.

    Giving `link_flags`, such as `("--specs=nano.specs", "-lm")`, admits the C library.
    Counting is far slower than `run`, so a few dozen rows are a good number.
    """
    firmware.check_inputs(inputs)
    compiler = compiler or find_compiler(chip)
    check_chip(chip, compiler, uses_double=firmware.c_type == "double")
    with open_workshop(firmware, compiler, flags) as workshop:
        if isinstance(chip.core, AvrCore):
            board = _avr_board(workshop, chip, chip.core, link_flags, selftest=False)
        image = _read(workshop.model_image(chip, link_flags), chip, with_libc=bool(link_flags))
        if isinstance(chip.core, AvrCore):
            status, counts = board.time(inputs)
            stack = board.stack
        else:
            status, counts, stack = _count_instructions(firmware, inputs, chip, chip.core, image)
    if firmware.has_state:
        counts = counts[status & Status.WARMING_UP == 0]
    if not len(counts):
        raise InputError(f"{len(inputs)} rows are too few to measure {firmware.name} after warm-up")
    cost = Cost(
        flash=sum(len(part.contents) for part in image.sections),
        tables=image.table_bytes,
        ram=sum(part.size for part in image.sections if part.writable),
        stack=stack,
        symbols=frozenset(image.symbols),
    )
    mean, most = float(counts.mean()), int(counts.max())
    if isinstance(chip.core, AvrCore):
        return replace(cost, cycles=mean, max_cycles=most)
    return replace(cost, instructions=mean, max_instructions=most)


def _count_instructions(
    firmware: Firmware, inputs: NDArray[Any], chip: Chip, core: UnicornCore, image: "Image"
) -> tuple[NDArray[np.uint8], NDArray[np.int64], int]:
    """Return each row's status and instructions, and the depth of the stack."""
    from sensorkiln.verification.emulator import Emulator

    emulator = Emulator(chip, core, image, timeout=TIMEOUT_SECONDS)
    row_address = emulator.allocate(firmware.n_inputs * inputs.itemsize)
    function, arguments = _prepare_call(emulator, firmware)
    arguments += [row_address, emulator.allocate(firmware.n_outputs * inputs.itemsize)]
    emulator.count_instructions()
    status, counts = np.empty(len(inputs), np.uint8), np.empty(len(inputs), np.int64)
    for index, row in enumerate(inputs):
        emulator.write(row_address, row.tobytes())
        status[index] = emulator.call(function, *arguments) & 0xFF
        counts[index] = emulator.instructions
    return status, counts, emulator.stack_used()


def _prepare_call(emulator: "Emulator", firmware: Firmware) -> tuple[str, list[int]]:
    """Do what firmware does at start-up. Return its call, and the arguments before `in`."""
    name, image = firmware.name, firmware.trim_image
    if firmware.has_state:
        state = emulator.address_of(f"{name}_harness_state")
        emulator.call(f"{name}_reset", state)
        return f"{name}_step", [state]
    if image:
        trim, stored = emulator.allocate(_TRIM_BYTES), emulator.allocate(len(image))
        emulator.write(stored, image)
        emulator.call(f"{name}_load_trim", trim, stored, len(image))
        return f"{name}_predict_trimmed", [trim]
    return f"{name}_predict", []


def _avr_board(
    workshop: Workshop, chip: Chip, core: AvrCore, link_flags: Sequence[str] = (), *, selftest: bool
) -> "Board":
    from sensorkiln.verification.avr import Board, fitting

    with fitting(workshop.firmware.name, chip, core):
        path = workshop.avr_image(chip, core, link_flags, selftest=selftest)
    image = _read(path, chip, with_libc=bool(link_flags))
    return Board(workshop, chip, core, image, timeout=TIMEOUT_SECONDS)


def _run_on_host(workshop: Workshop, buffers: Sequence[NDArray[Any]], flush_to_zero: bool) -> bool:
    """Fill the outputs and the status, the last two buffers, and return the self-test's verdict."""
    name, folder = workshop.firmware.name, workshop.folder
    files = [folder / file for file in host_process.BUFFERS]
    for file, contents in zip(files, _packed(buffers), strict=True):
        file.write_bytes(contents)
    # -P keeps the script's neighbours from shadowing modules of the same name.
    command = [sys.executable, "-P", host_process.__file__, str(workshop.library())]
    command += [workshop.render("rows.cdef"), name, "flush" if flush_to_zero else "keep"]
    timeout = TIMEOUT_SECONDS * (1 + len(buffers[0]) // _HOST_BATCH_ROWS)
    execute(command, folder, failure="the code failed on this computer", timeout=timeout)
    for file, result in zip(files[2:], buffers[2:], strict=True):
        _unpack(file.read_bytes(), result)
    return any((folder / host_process.SELFTEST).read_bytes())


def _run_on_chip(
    workshop: Workshop,
    chip: Chip,
    core: UnicornCore,
    buffers: Sequence[NDArray[Any]],
    flush_to_zero: bool,
) -> bool:
    """As `_run_on_host`. Rows go in batches, so that a hang is told from a long job."""
    from sensorkiln.verification.emulator import Emulator

    name = workshop.firmware.name
    image = _read(workshop.harness_image(chip), chip, with_libc=False)
    emulator = Emulator(chip, core, image, timeout=TIMEOUT_SECONDS)
    if flush_to_zero:
        emulator.call(f"{name}_harness_flush_to_zero")
    first_batch = _packed([buffer[:_CHIP_BATCH_ROWS] for buffer in buffers])
    addresses = [emulator.allocate(len(contents)) for contents in first_batch]
    for start in range(0, len(buffers[0]), _CHIP_BATCH_ROWS):
        batch = [buffer[start : start + _CHIP_BATCH_ROWS] for buffer in buffers]
        for address, contents in zip(addresses, _packed(batch), strict=True):
            emulator.write(address, contents)
        emulator.call(f"{name}_harness_run", *addresses)
        for address, result in zip(addresses[2:], batch[2:], strict=True):
            _unpack(emulator.read(address, result.nbytes), result)
    return bool(emulator.call(f"{name}_harness_selftest"))


def _packed(buffers: Sequence[NDArray[Any]]) -> list[bytes]:
    """Return the four arguments of `NAME_harness_run`."""
    inputs, restarts, outputs, status = (buffer.tobytes() for buffer in buffers)
    return [inputs, restarts + _END_OF_ROWS, outputs, status]


def _unpack(contents: bytes, result: NDArray[Any]) -> None:
    result.reshape(-1).view(np.uint8)[:] = np.frombuffer(contents, np.uint8)


def check_chip(chip: Chip, compiler: Compiler, *, uses_double: bool) -> None:
    """Refuse a chip that lacks the arithmetic, or whose tools are missing."""
    if isinstance(chip.core, AvrCore):
        if uses_double:
            raise InputError(f"{chip.name} has no float64; export in float32 or fixed arithmetic")
        if not has_library(compiler, chip, "libm.a"):
            raise InputError(f"building for {chip.name} needs avr-libc; install it")
        if not shutil.which("simavr"):
            raise InputError(f"simulating {chip.name} needs simavr; install it")
    if not (find_spec("unicorn") and find_spec("elftools")):
        raise InputError(f"emulating {chip.name} needs unicorn and pyelftools: {INSTALL_CHIPS}")


def _read(path: Path, chip: Chip, *, with_libc: bool) -> "Image":
    from sensorkiln.verification.image import read_image

    image = read_image(path)
    if image.library_routines and not with_libc:
        routine = image.library_routines[0]
        raise CheckFailed(f"the code for {chip.name} needs {routine} from the C library")
    return image
