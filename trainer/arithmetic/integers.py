"""The integer formats, and the tables from which they take 2^-t and log2."""

from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import cached_property
from typing import Literal

import numpy as np

from sensorkiln.arithmetic.log2 import LN_2
from sensorkiln.arrays import Ints

MISSING = -(2**31)
"""The count that stands for no value, as NaN does among floats."""
MAX_COUNT = 2**31 - 1

Bits = Literal[16, 32]


@dataclass(frozen=True)
class Word:
    """A block's word size: its tables hold `bits`, and its products and sums twice as many."""

    bits: Bits
    index_bits: int
    """A function's table has 2^index_bits intervals."""
    log_bits: int
    """The fraction bits of a logarithm, which is what 2^-t takes and log2 gives."""
    one: int
    """What stands for 1 in a function's table."""
    fine_bits: int
    """The fraction bits of an interpolated entry."""
    kernel_bits: int
    """The fraction bits of a kernel's value."""

    @property
    def product_bits(self) -> int:
        return 2 * self.bits

    @property
    def largest_product(self) -> int:
        return (1 << (self.product_bits - 1)) - 1

    @property
    def value_bits(self) -> int:
        """Features and other signed factors stay within 2^value_bits."""
        return 15 if self.bits == 16 else 30

    @property
    def step_bits(self) -> int:
        """The bits of a logarithm's fraction that lie between two entries."""
        return self.log_bits - self.index_bits

    @cached_property
    def exp2_table(self) -> Ints:
        """2^-f for f from 0 to 1."""
        with localcontext(Context(prec=40)):
            return np.array([round(self.one * 2**-f) for f in self._fractions()])

    @cached_property
    def log2_table(self) -> Ints:
        """1 - log2(1 + f) for f from 0 to 1. Like 2^-f, it falls ever more slowly."""
        with localcontext(Context(prec=40)):
            ln_2 = Decimal(2).ln()
            return np.array(
                [round(self.one * (1 - (1 + f).ln() / ln_2)) for f in self._fractions()]
            )

    @property
    def exp2_gain(self) -> float:
        """What the integer 2^-t gives on average, over the true value. Chords lie above it."""
        step = LN_2 / (1 << self.index_bits)
        return 1.0 if self.bits == 32 else self.one / 2**16 * (1 + step * step / 12)

    def _fractions(self) -> list[Decimal]:
        # A parabola through three entries needs one past the last interval.
        steps = 1 << self.index_bits
        return [Decimal(step) / steps for step in range(steps + 1 + (self.bits == 32))]


NARROW = Word(bits=16, index_bits=6, log_bits=16, one=2**16 - 1, fine_bits=26, kernel_bits=16)
WIDE = Word(bits=32, index_bits=7, log_bits=24, one=2**31, fine_bits=31, kernel_bits=30)
WORDS: dict[Bits, Word] = {16: NARROW, 32: WIDE}
