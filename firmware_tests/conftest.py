"""Fixtures that repeat a test over targets and compilers."""

import pytest

from firmware_tests.tools import FAMILIES, is_avr, need_compiler
from sensorkiln.verification.chips import CHIPS


@pytest.fixture(params=["host", *(name for name, chip in CHIPS.items() if not is_avr(chip))])
def chip(request):
    """Each 32-bit chip, and None for the host. Choose others by name, with `indirect=True`.

    AVR has one compiler and no float64, so test_avr.py covers it.
    """
    return None if request.param == "host" else CHIPS[request.param]


@pytest.fixture(params=FAMILIES)
def compiler(request, chip):
    """Each family's compiler for `chip`. It can be narrowed in the same way."""
    return need_compiler(request.param, chip)
