"""Constants of the floating-point square root, which is Heron's method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorkiln.arithmetic.floats import FLOAT32, FloatFormat


@dataclass(frozen=True)
class SquareRoot:
    half_one: np.unsignedinteger[Any]
    """Half the bits of 1. Plus half the bits of x, it gives sqrt(x) to within 6.1 %."""
    n_steps: int
    """Each step squares the relative error and halves it: 2e-3, 2e-6, 1e-12, 1e-24."""


def root_constants(number: FloatFormat) -> SquareRoot:
    return SquareRoot(number.unsigned(int(number.bits(1)) >> 1), 3 if number == FLOAT32 else 4)
