"""Constants of the floating-point log2.

With x = 2^e m, m within a factor sqrt(2) of 1 and s = (m - 1) / (m + 1),
log2(x) = e + (2 / ln 2) (s + s^3 / 3 + s^5 / 5 + ...).
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sensorkiln.arithmetic.floats import FLOAT32, FloatFormat
from sensorkiln.arrays import Array

LN_2 = 0.6931471805599453


@dataclass(frozen=True)
class Log2:
    carry: np.unsignedinteger[Any]
    """Added to the bits, this raises the exponent exactly where the mantissa passes sqrt(2)."""
    bias: int
    coefficients: Array
    """Of the series over s, in powers of s^2, highest first."""


@cache
def log2_constants(number: FloatFormat) -> Log2:
    n_terms = 4 if number == FLOAT32 else 10
    return Log2(
        carry=number.unsigned(int(number.bits(1)) - int(number.bits(math.sqrt(0.5)))),
        bias=int(number.bits(1)) >> number.fraction_bits,
        coefficients=number.cast([2 / LN_2 / (2 * n + 1) for n in reversed(range(n_terms))]),
    )
