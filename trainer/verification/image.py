"""Reads a linked ELF image."""

import re
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Symbol, SymbolTableSection

# A compiler's own helpers have reserved names, apart from ARM's aliases of memcpy and its kin.
_LIBRARY_NAME = re.compile(r"[a-z][a-z0-9]*|__aeabi_mem\w+")
_AVR_RAM_START = 0x80_0000


@dataclass(frozen=True)
class Section:
    """A stretch of the chip's memory."""

    address: int
    size: int
    contents: bytes
    """Empty if it starts as zeros, and so takes no flash."""
    writable: bool
    executable: bool


@dataclass(frozen=True)
class Image:
    """A program, ready to load."""

    sections: list[Section]
    symbols: dict[str, int]
    """The address of each function and variable."""
    library_routines: list[str]
    """The libc and libm routines that came with the compiler's runtime, as they do with zig."""
    table_bytes: int
    """The size of the read-only data."""


def read_image(path: Path) -> Image:
    """Return the memory contents and the symbols of an ELF file."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        is_avr, sections, symbols = elf["e_machine"] == "EM_AVR", _sections(elf), _symbols(elf)
    routines = [symbol.name for symbol in symbols if _is_from_library(symbol, is_avr=is_avr)]
    addresses = {symbol.name: symbol["st_value"] for symbol in symbols}
    tables = [part.size for part in sections if not (part.writable or part.executable)]
    if is_avr:
        # Its linker puts tables into the section of the code.
        objects = [symbol for symbol in symbols if symbol["st_info"]["type"] == "STT_OBJECT"]
        tables = [symbol["st_size"] for symbol in objects if symbol["st_value"] < _AVR_RAM_START]
    return Image(sections, addresses, sorted(routines, key=len), sum(tables))


def _sections(elf: ELFFile) -> list[Section]:
    return [
        Section(
            address=section["sh_addr"],
            size=section["sh_size"],
            contents=b"" if section["sh_type"] == "SHT_NOBITS" else section.data(),
            writable=bool(section["sh_flags"] & SH_FLAGS.SHF_WRITE),
            executable=bool(section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR),
        )
        for section in elf.iter_sections()
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]
    ]


def _symbols(elf: ELFFile) -> list[Symbol]:
    """Return the functions and variables that the image defines."""
    table = elf.get_section_by_name(".symtab")
    return [
        symbol
        for symbol in (table.iter_symbols() if isinstance(table, SymbolTableSection) else ())
        if symbol["st_info"]["type"] in ("STT_FUNC", "STT_OBJECT")
        and symbol["st_shndx"] != "SHN_UNDEF"
    ]


def _is_from_library(symbol: Symbol, *, is_avr: bool) -> bool:
    binding = symbol["st_info"]["bind"]
    return bool(_LIBRARY_NAME.fullmatch(symbol.name)) and (
        symbol["st_other"]["visibility"] == "STV_HIDDEN"
        or binding == "STB_WEAK"
        or (is_avr and binding == "STB_GLOBAL" and symbol.name != "main")
    )
