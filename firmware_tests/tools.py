"""Skips a test whose tool is missing, or fails it if SENSORKILN_REQUIRE_TOOLS is set."""

import os
import shutil
from importlib.util import find_spec

import pytest

from sensorkiln.verification.chips import AvrCore
from sensorkiln.verification.compilers import available_compilers

FAMILIES = ("gcc", "clang", "zig")


def missing(what):
    if os.environ.get("SENSORKILN_REQUIRE_TOOLS"):
        pytest.fail(f"{what} is not installed, and SENSORKILN_REQUIRE_TOOLS is set")
    pytest.skip(f"{what} is not installed")


def need(program):
    """Return the path of a program on PATH."""
    return shutil.which(program) or missing(program)


def need_module(module):
    if not find_spec(module):
        missing(module)


def is_avr(chip):
    return bool(chip) and isinstance(chip.core, AvrCore)


def need_compiler(family=None, chip=None):
    """Return a compiler of a family (or of any) for a chip that can be run, or for the host."""
    if is_avr(chip):
        need("simavr")
    if chip:
        need_module("unicorn")
        need_module("elftools")
    for compiler in available_compilers(chip):
        if family in (None, compiler.family):
            return compiler
    return missing(f"{family or 'a compiler'} for {chip.name if chip else 'this computer'}")
