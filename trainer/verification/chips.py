"""The chips that an export can be verified on: how to compile for each, and what runs it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sensorkiln.errors import unknown


@dataclass(frozen=True)
class UnicornCore:
    """A processor that unicorn emulates."""

    architecture: Literal["arm", "riscv"]
    model: str
    """The name of unicorn's constant for it."""


@dataclass(frozen=True)
class AvrCore:
    """A processor that simavr simulates, under the chip's name. Sizes are in bytes."""

    flash: int
    ram: int


@dataclass(frozen=True)
class Chip:
    """A target processor."""

    name: str
    has_fpu: bool
    gcc_names: tuple[str, ...]
    """The names that its GCC goes by, the most usual first."""
    flags: dict[str, tuple[str, ...]]
    """The flags that select it, by each compiler family that can build for it."""
    core: UnicornCore | AvrCore

    def __hash__(self) -> int:
        return hash(self.name)


def _cortex(name: str, cpu: str, model: str, fpu: str = "", zig_fpu: str = "") -> Chip:
    abi = "eabihf" if fpu else "eabi"
    floats = ("-mfloat-abi=hard", f"-mfpu={fpu}") if fpu else ("-mfloat-abi=soft",)
    gcc = ("-mthumb", f"-mcpu={cpu}", *floats)
    # Unless its FPU is named as a feature, zig silently uses soft float.
    zig_cpu = cpu.replace("-", "_") + zig_fpu
    flags = {
        "gcc": gcc,
        "clang": (f"--target=arm-none-{abi}", *gcc),
        "zig": ("-target", f"thumb-freestanding-{abi}", f"-mcpu={zig_cpu}"),
    }
    return Chip(name, bool(fpu), ("arm-none-eabi-gcc",), flags, UnicornCore("arm", model))


def _rv32(extensions: str, model: str) -> Chip:
    name = f"rv32i{extensions}"
    has_fpu = "f" in extensions
    abi = "ilp32f" if has_fpu else "ilp32"
    gcc = (f"-march={name}", f"-mabi={abi}")
    # Under -flto, lld generates the code, and clang 14 does not tell it the target.
    lto = [f"-target-abi={abi}", *(f"-mattr=+{extension}" for extension in extensions)]
    lld = [f"-Wl,-mllvm,{option}" for option in lto]
    zig_cpu = "+".join(["generic_rv32", *extensions])
    flags = {
        "gcc": gcc,
        "clang": ("--target=riscv32-unknown-elf", *gcc, *lld),
        "zig": ("-target", "riscv32-freestanding-none", f"-mcpu={zig_cpu}", f"-mabi={abi}"),
    }
    gcc_names = (
        "riscv64-unknown-elf-gcc",
        "riscv32-unknown-elf-gcc",
        "riscv-none-elf-gcc",
        "riscv64-elf-gcc",
    )
    return Chip(name, has_fpu, gcc_names, flags, UnicornCore("riscv", model))


CHIPS = {
    chip.name: chip
    for chip in (
        _cortex("cortex-m0plus", "cortex-m0plus", "UC_CPU_ARM_CORTEX_M0"),
        _cortex("cortex-m4f", "cortex-m4", "UC_CPU_ARM_CORTEX_M4", "fpv4-sp-d16", "+vfp4d16sp"),
        _cortex("cortex-m7", "cortex-m7", "UC_CPU_ARM_CORTEX_M7", "fpv5-d16", "+fp_armv8d16"),
        _cortex(
            "cortex-m33", "cortex-m33", "UC_CPU_ARM_CORTEX_M33", "fpv5-sp-d16", "+fp_armv8d16sp"
        ),
        _rv32("mac", "UC_CPU_RISCV32_SIFIVE_E31"),
        _rv32("mfc", "UC_CPU_RISCV32_SIFIVE_U34"),
        Chip(
            "atmega328p", False, ("avr-gcc",), {"gcc": ("-mmcu=atmega328p",)}, AvrCore(32768, 2048)
        ),
    )
}


def find_chip(name: str) -> Chip:
    """Return the chip of this name."""
    if name not in CHIPS:
        raise unknown("chip", name, CHIPS)
    return CHIPS[name]


def find_chips(names: str | Iterable[str] | None) -> list[Chip]:
    """Return the chips of no name, one or several, each once."""
    return list(map(find_chip, [names] if isinstance(names, str) else dict.fromkeys(names or ())))
