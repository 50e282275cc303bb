"""Constants of the floating-point 2^-t, from decimal arithmetic so that every machine agrees.

With t = k / 32 + r and |r| <= 1/64, 2^-t is a table entry with a lowered exponent, times a
short polynomial in r.
"""

import math
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import cache
from typing import Any

import numpy as np

from sensorkiln.arithmetic.floats import FLOAT32, FloatFormat
from sensorkiln.arrays import Array

INDEX_BITS = 5
STEPS = 1 << INDEX_BITS


@dataclass(frozen=True)
class Exp2:
    rounder: np.floating[Any]
    """Adding this rounds t to a multiple of 1/32, and leaves k in the low bits of the sum."""
    cutoff: int
    """From here on, the result is 0."""
    cutoff_bits: np.unsignedinteger[Any]
    shift: int
    """Moves k to where its whole octaves lie in the exponent field."""
    table: Array
    """The bits of 2^(-j/32), plus j << shift, which taking off k << shift removes again."""
    coefficients: Array
    """Of (2^-r - 1) / r, highest power first."""


@cache
def exp2_constants(number: FloatFormat) -> Exp2:
    degree, cutoff = (2, 40) if number == FLOAT32 else (6, 80)
    shift = number.fraction_bits - INDEX_BITS
    with localcontext(Context(prec=40)):
        powers = [float(2 ** (Decimal(-step) / STEPS)) for step in range(STEPS)]
        coefficients = [float(term) for term in _economised_series(degree)]
    steps = np.arange(STEPS, dtype=number.unsigned)
    return Exp2(
        rounder=number.real(2**shift),
        cutoff=cutoff,
        cutoff_bits=number.bits(2**shift + cutoff),
        shift=shift,
        table=number.cast(powers).view(number.unsigned) + (steps << shift),
        coefficients=number.cast(coefficients[::-1]),
    )


def _economised_series(degree: int) -> list[Decimal]:
    """Return the Taylor terms of 2^-r from r to r^degree, with the next one folded in.

    On [-h, h], Chebyshev's polynomial replaces r^n by (n/4) h^2 r^(n-2) and smaller terms.
    """
    terms = [(-Decimal(2).ln()) ** n / math.factorial(n) for n in range(1, degree + 2)]
    half_step = Decimal(1) / (2 * STEPS)
    dropped = terms.pop()
    terms[degree - 2] += dropped * (degree + 1) / 4 * half_step**2
    return terms
