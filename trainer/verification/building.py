"""Compiles an export into a shared library for this computer, or into an image for a chip."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sensorkiln.codegen.environment import render
from sensorkiln.errors import InputError
from sensorkiln.verification.chips import AvrCore, Chip
from sensorkiln.verification.compilers import Compiler
from sensorkiln.verification.firmware import Firmware
from sensorkiln.verification.processes import execute

FLASH_START = 0x0800_0000
RAM_START = 0x2000_0000

_TIMEOUT_SECONDS = 600

# These come before the user's flags, which can therefore override them.
_BARE = ("-ffreestanding", "-fno-stack-protector", "-fno-exceptions", "-fno-sanitize=undefined")
_TRIMMED = ("-ffunction-sections", "-fdata-sections", "-fno-unwind-tables", "-Wl,--gc-sections")


@dataclass(frozen=True)
class Workshop:
    """A scratch folder in which one export is built.

    Sources are copied in, so the compiler sees only plain names and never the export's folder.
    Every file and symbol that is added starts with `NAME_harness`, so none can equal the model's.
    """

    firmware: Firmware
    compiler: Compiler
    flags: Sequence[str]
    folder: Path

    def library(self) -> Path:
        """Build the model, its self-test and the harness for this computer."""
        options = ["-shared"] if sys.platform == "win32" else ["-shared", "-fPIC"]
        libraries: Sequence[str] = ()
        # Libraries on macOS and Windows do not load without the system's own.
        if sys.platform not in ("darwin", "win32"):
            options += ["-nostdlib", "-Wl,-z,defs", "-Wl,-Bsymbolic"]
            libraries = self.compiler.runtime
        suffix = ".dll" if sys.platform == "win32" else ".so"
        return self._compile(suffix, options, self._all_sources(), libraries, "this computer")

    def harness_image(self, chip: Chip) -> Path:
        """Build the model, its self-test and the harness for a chip."""
        roots = ["harness_run", "harness_selftest", "harness_flush_to_zero"]
        return self._image(chip, self._all_sources(), roots, ())

    def avr_image(
        self, chip: Chip, core: AvrCore, link_flags: Sequence[str] = (), *, selftest: bool
    ) -> Path:
        """Build a whole program for an AVR, which runs the rows that follow it in flash."""
        sources = [self._copy(".c"), self.render("avr.c", ram=core.ram, selftest=selftest)]
        if selftest:
            sources.append(self._copy("_selftest.c"))
        return self._link_for_avr(chip, sources, [], link_flags)

    def _link_for_avr(
        self, chip: Chip, sources: list[str], options: list[str], link_flags: Sequence[str]
    ) -> Path:
        options = [*chip.flags["gcc"], *_TRIMMED, *options]
        if not link_flags:
            options.append("-nodefaultlibs")
        # avr-libc keeps the float operators in libm.
        libraries = [*link_flags, "-lm", *self.compiler.runtime]
        return self._compile(".elf", options, sources, libraries, chip.name)

    def model_image(self, chip: Chip, link_flags: Sequence[str]) -> Path:
        """Build the model alone for a chip, with one `NAME_harness_state` if it has memory."""
        sources, roots = [self._copy(".c")], ["predict"]
        if self.firmware.trim_image:
            roots += ["load_trim", "predict_trimmed"]
        if self.firmware.has_state:
            sources.append(self.render("state.c"))
            roots = ["step", "reset", "harness_state", *["correct"] * self.firmware.has_correction]
        if isinstance(chip.core, AvrCore):
            kept = [f"-Wl,-u,{self.firmware.name}_{root}" for root in roots]
            return self._link_for_avr(chip, sources, ["-nostartfiles", *kept], link_flags)
        return self._image(chip, sources, roots, link_flags)

    def _all_sources(self) -> list[str]:
        return [self._copy(".c"), self._copy("_selftest.c"), self.render("rows.c")]

    def _image(
        self, chip: Chip, sources: list[str], roots: list[str], link_flags: Sequence[str]
    ) -> Path:
        script = self.render("image.ld", roots=roots, flash=FLASH_START, ram=RAM_START)
        entry = f"{self.firmware.name}_{roots[0]}"
        linking = {
            "gcc": ["-nostartfiles" if link_flags else "-nostdlib"],
            "clang": ["-nostdlib", "-fuse-ld=lld"],
            # zig drops its runtime with -nostdlib, and the symbols without -g.
            "zig": ["-g"],
        }
        family = self.compiler.family
        options = [*chip.flags[family], *_TRIMMED, *linking[family]]
        options += [f"-Wl,-T,{script}", f"-Wl,-e,{entry}"]
        libraries = [*link_flags, *self.compiler.runtime]
        return self._compile(".elf", options, sources, libraries, chip.name)

    def _compile(
        self,
        suffix: str,
        options: list[str],
        sources: list[str],
        libraries: Sequence[str],
        target: str,
    ) -> Path:
        name = self.firmware.name
        self._copy(".h")
        product = f"{name}_harness{suffix}"
        driver = [*self.compiler.command, *_BARE, *options, *self.flags]
        failure = f"{name} does not build for {target} with {self.compiler.description}"
        commands = []
        # For a bare chip, clang refuses -flto unless it compiles and links in separate steps.
        if self.compiler.family == "clang" and suffix == ".elf":
            driver.append("-Qunused-arguments")
            commands.append([*driver, "-c", *sources])
            sources = ["-x", "none", *(source.removesuffix(".c") + ".o" for source in sources)]
        libraries = ["-x", "none", *libraries] if libraries else []
        commands.append([*driver, *sources, "-o", product, *libraries])
        for command in commands:
            execute(command, self.folder, failure=failure, timeout=_TIMEOUT_SECONDS)
        return self.folder / product

    def _copy(self, ending: str) -> str:
        source = self.firmware.folder / (self.firmware.name + ending)
        try:
            text = source.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {source}: {error.strerror}") from None
        (self.folder / source.name).write_bytes(text)
        return source.name

    def render(self, template: str, **context: object) -> str:
        """Write a harness template into the folder, and return the file's name."""
        text = render(f"harness/{template}.jinja", **asdict(self.firmware), **context)
        file = f"{self.firmware.name}_harness_{template}"
        (self.folder / file).write_text(text, encoding="utf-8")
        return file


@contextmanager
def open_workshop(
    firmware: Firmware, compiler: Compiler, flags: Sequence[str]
) -> Iterator[Workshop]:
    """Provide a workshop, and remove all that was built in it afterwards."""
    with TemporaryDirectory(prefix="sensorkiln-") as folder:
        yield Workshop(firmware, compiler, flags, Path(folder))
