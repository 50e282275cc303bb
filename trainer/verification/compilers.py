"""Finds the C compilers that are installed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Literal

from sensorkiln.errors import InputError
from sensorkiln.verification.chips import AvrCore, Chip

INSTALL_CHIPS = "pip install 'sensorkiln[chips]'"


@dataclass(frozen=True)
class Compiler:
    """A compiler that is ready to build for one target."""

    command: tuple[str, ...]
    family: Literal["gcc", "clang", "zig"]
    description: str
    """Its name and version, such as `arm-none-eabi-gcc 12.2.1`."""
    runtime: tuple[str, ...] = ()
    """What to link for its arithmetic helpers."""


def find_compiler(chip: Chip | None = None) -> Compiler:
    """Return the preferred compiler for a chip, or for this computer."""
    for compiler in _candidates(chip):
        return compiler
    if chip and isinstance(chip.core, AvrCore):
        raise InputError(f"found no C compiler for {chip.name}; install gcc-avr and avr-libc")
    target, usual = (chip.name, chip.gcc_names[0]) if chip else ("this computer", "gcc or clang")
    raise InputError(f"found no C compiler for {target}; install {usual}, or run: {INSTALL_CHIPS}")


def available_compilers(chip: Chip | None = None) -> list[Compiler]:
    """Return every distinct compiler for a chip, or for this computer, the preferred first.

    For a chip, clang is offered when lld and that chip's GCC are there to link its code.
    """
    distinct: dict[str, Compiler] = {}
    for compiler in _candidates(chip):
        distinct.setdefault(compiler.description, compiler)
    return list(distinct.values())


def has_library(compiler: Compiler, chip: Chip, file: str) -> bool:
    """Tell whether a GCC finds a library for a chip. If not, it prints the bare name back."""
    return _ask(*compiler.command, *chip.flags["gcc"], f"-print-file-name={file}") != file


def _candidates(chip: Chip | None) -> Iterator[Compiler]:
    yield from _cross_compilers(chip) if chip else _host_compilers()
    if chip and "zig" not in chip.flags:
        return
    try:
        version = metadata.version("ziglang")
    except metadata.PackageNotFoundError:
        return
    yield Compiler((sys.executable, "-m", "ziglang", "cc"), "zig", f"zig {version}")


def _host_compilers() -> Iterator[Compiler]:
    if chosen := os.environ.get("CC", "").strip():
        try:
            words = [chosen] if shutil.which(chosen) else shlex.split(chosen)
        except ValueError:
            words = [chosen]
        if not (compiler := _on_path(*words)):
            raise InputError(f"CC is {chosen!r}, which is not a working GCC or clang; unset it")
        yield compiler
    yield from filter(None, map(_on_path, ("cc", "gcc", "clang")))


def _cross_compilers(chip: Chip) -> Iterator[Compiler]:
    libgcc = None
    for gcc in filter(None, map(_on_path, chip.gcc_names)):
        yield replace(gcc, description=gcc.description.replace("gcc", Path(gcc.command[0]).stem))
        libgcc = libgcc or _ask(*gcc.command, *chip.flags["gcc"], "-print-libgcc-file-name")
    # Distributions ship clang without a runtime for bare chips, so it borrows GCC's.
    if libgcc and "clang" in chip.flags and shutil.which("ld.lld") and (clang := _on_path("clang")):
        yield replace(clang, runtime=(libgcc,))


def _on_path(program: str, *arguments: str) -> Compiler | None:
    """Identify a compiler by its macros, since `cc`, and on macOS `gcc`, can be either family."""
    if not (path := shutil.which(program)):
        return None
    command = (str(Path(path).absolute()), *arguments)
    macros = dict(re.findall(r"#define (\w+) (\d+)", _ask(*command, "-dM", "-E", "-x", "c", "-")))
    if "__clang__" in macros:
        version = "{__clang_major__}.{__clang_minor__}.{__clang_patchlevel__}".format_map(macros)
        return Compiler(command, "clang", f"clang {version}")
    if "__GNUC__" in macros:
        version = "{__GNUC__}.{__GNUC_MINOR__}.{__GNUC_PATCHLEVEL__}".format_map(macros)
        return Compiler(command, "gcc", f"gcc {version}", runtime=("-lgcc",))
    return None


@cache
def _ask(*command: str) -> str:
    """Return what a command prints, or nothing if it fails."""
    try:
        answer = subprocess.run(command, input=b"", capture_output=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(answer.stdout).strip()
