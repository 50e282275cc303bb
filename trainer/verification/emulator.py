"""An emulated ARM or RISC-V chip whose functions can be called from Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Timer
from typing import Any

import unicorn
from unicorn import arm_const, riscv_const

from sensorkiln.errors import CheckFailed
from sensorkiln.verification.building import FLASH_START, RAM_START
from sensorkiln.verification.chips import Chip, UnicornCore
from sensorkiln.verification.image import Image

# unicorn is only partly annotated.
_Uc: Any = unicorn.Uc  # type: ignore[attr-defined]
_UcError: Any = unicorn.UcError  # type: ignore[attr-defined]

_PAGE = 0x1000
_RETURN_ADDRESS = FLASH_START - _PAGE
_BUFFERS_START = 0x3000_0000
_STACK_TOP = 0x1100_0000
_STACK_SIZE = 0x10_0000
_STACK_PAINT = b"\xc5"
_RISCV_FPU_ON = 0x6000


@dataclass(frozen=True)
class _Architecture:
    """What unicorn calls an architecture, and the registers of its calling convention."""

    identifier: int
    mode: int
    arguments: tuple[int, ...]
    stack_pointer: int
    link: int
    program_counter: int
    thumb_bit: int


_ARCHITECTURES = {
    # UC_MODE_MCLASS would force a Cortex-M33, whichever model is asked for.
    "arm": _Architecture(
        unicorn.UC_ARCH_ARM,
        unicorn.UC_MODE_THUMB,
        arguments=tuple(getattr(arm_const, f"UC_ARM_REG_R{i}") for i in range(4)),
        stack_pointer=arm_const.UC_ARM_REG_SP,
        link=arm_const.UC_ARM_REG_LR,
        program_counter=arm_const.UC_ARM_REG_PC,
        thumb_bit=1,
    ),
    "riscv": _Architecture(
        unicorn.UC_ARCH_RISCV,
        unicorn.UC_MODE_RISCV32,
        arguments=tuple(getattr(riscv_const, f"UC_RISCV_REG_A{i}") for i in range(4)),
        stack_pointer=riscv_const.UC_RISCV_REG_SP,
        link=riscv_const.UC_RISCV_REG_RA,
        program_counter=riscv_const.UC_RISCV_REG_PC,
        thumb_bit=0,
    ),
}


class Emulator:
    """A chip with an image loaded. Flash is read-only, and a stray access is a crash."""

    def __init__(self, chip: Chip, core: UnicornCore, image: Image, *, timeout: float) -> None:
        self.instructions = 0
        """How many the last call executed, once `count_instructions` was called."""
        self._chip = chip
        self._image = image
        self._timeout = timeout
        self._is_arm = core.architecture == "arm"
        self._architecture = _ARCHITECTURES[core.architecture]
        self._next_buffer = _BUFFERS_START
        self._cpu = cpu = _Uc(self._architecture.identifier, self._architecture.mode)
        cpu.ctl_set_cpu_model(getattr(arm_const if self._is_arm else riscv_const, core.model))
        if chip.has_fpu and not self._is_arm:
            cpu.reg_write(riscv_const.UC_RISCV_REG_MSTATUS, _RISCV_FPU_ON)
        self._load()

    def _load(self) -> None:
        ends = [section.address + section.size for section in self._image.sections]
        flash_end = max(end for end in ends if end < RAM_START)
        read_and_run = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
        self._map(_RETURN_ADDRESS, flash_end - _RETURN_ADDRESS, read_and_run)
        self._map(RAM_START, max(*ends, RAM_START) - RAM_START)
        self._map(_STACK_TOP - _STACK_SIZE, _STACK_SIZE)
        self.write(_STACK_TOP - _STACK_SIZE, _STACK_PAINT * _STACK_SIZE)
        for section in self._image.sections:
            self.write(section.address, section.contents)

    def _map(
        self, address: int, size: int, rights: int = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
    ) -> int:
        """Map whole pages, and return the address after them."""
        size = (size // _PAGE + 1) * _PAGE
        self._cpu.mem_map(address, size, rights)
        return address + size

    def allocate(self, size: int) -> int:
        """Return the address of a new buffer."""
        address = self._next_buffer
        self._next_buffer = self._map(address, size) + _PAGE
        return address

    def write(self, address: int, contents: bytes) -> None:
        """Store bytes in the chip's memory."""
        self._cpu.mem_write(address, contents)

    def read(self, address: int, size: int) -> bytes:
        """Fetch bytes from the chip's memory."""
        return bytes(self._cpu.mem_read(address, size))

    def address_of(self, symbol: str) -> int:
        """Return where a function or a variable is."""
        if symbol not in self._image.symbols:
            raise CheckFailed(f"the code for {self._chip.name} does not define {symbol}")
        return self._image.symbols[symbol]

    def call(self, function: str, *arguments: int) -> int:
        """Call a function with up to four integers or addresses, and return its integer result."""
        cpu, architecture = self._cpu, self._architecture
        for register, value in zip(architecture.arguments, arguments, strict=False):
            cpu.reg_write(register, value)
        cpu.reg_write(architecture.stack_pointer, _STACK_TOP)
        cpu.reg_write(architecture.link, _RETURN_ADDRESS | architecture.thumb_bit)
        self.instructions = 0
        failure = f"the code failed on {self._chip.name}"
        try:
            with self._watchdog():
                cpu.emu_start(self.address_of(function), _RETURN_ADDRESS)
        except _UcError as error:
            raise CheckFailed(f"{failure}: it crashed ({error})") from None
        if cpu.reg_read(architecture.program_counter) != _RETURN_ADDRESS:
            raise CheckFailed(f"{failure}: it did not finish in {self._timeout:.0f} s")
        return int(cpu.reg_read(architecture.arguments[0]))

    @contextmanager
    def _watchdog(self) -> Iterator[None]:
        # unicorn's own timeout polls, which keeps a second core busy.
        timer = Timer(self._timeout, self._cpu.emu_stop)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def stack_used(self) -> int:
        """Return the depth of the deepest word that any call has written on the stack."""
        written = len(self.read(_STACK_TOP - _STACK_SIZE, _STACK_SIZE).lstrip(_STACK_PAINT))
        return -(-written // 4) * 4

    def count_instructions(self) -> None:
        """Count from now on. An instruction that an IT block skips counts, as it takes a cycle."""
        counts: dict[tuple[int, int], int] = {}

        def on_block(_cpu: object, address: int, size: int, _data: object) -> None:
            if (address, size) not in counts:
                counts[address, size] = self._instructions_in(self.read(address, size))
            self.instructions += counts[address, size]

        self._cpu.hook_add(unicorn.UC_HOOK_BLOCK, on_block)
        self._cpu.ctl_flush_tb()

    def _instructions_in(self, code: bytes) -> int:
        """Both encodings mix two- and four-byte instructions, told apart by the first two bytes."""
        count = offset = 0
        while offset < len(code):
            is_wide = code[offset + 1] >= 0xE8 if self._is_arm else code[offset] & 3 == 3
            offset += 4 if is_wide else 2
            count += 1
        return count
