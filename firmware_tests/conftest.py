"""Fixtures that repeat a test over targets and compilers."""

import pytest

from firmware_tests.tools import FAMILIES, need_compiler
from sensorkiln.verification.chips import CHIPS


@pytest.fixture(params=["host", *CHIPS])
def chip(request):
    """Each chip, and None for the host. Narrow it by parametrizing names with `indirect=True`."""
    return None if request.param == "host" else CHIPS[request.param]


@pytest.fixture(params=FAMILIES)
def compiler(request, chip):
    """Each family's compiler for `chip`. It can be narrowed in the same way."""
    return need_compiler(request.param, chip)
