"""(bias + factors * values) >> shift, which most blocks are made of."""

import math
from dataclasses import dataclass

import numpy as np

from sensorkiln.arithmetic.integers import WORDS, Bits, Word
from sensorkiln.arrays import Floats, Ints
from sensorkiln.plan.fixed.proof import (
    Proof,
    finest,
    integers,
    largest_entry,
    require_shift,
    require_words,
)
from sensorkiln.plan.record import Record, require_table


@dataclass(frozen=True)
class Quantity:
    """Integers of magnitude up to `bound` that stand for origin + unit * integer."""

    origin: Floats
    unit: Floats
    bound: Floats

    def __getitem__(self, entries: slice) -> "Quantity":
        return Quantity(self.origin[entries], self.unit[entries], self.bound[entries])


class Linear(Record, frozen=True):
    """With a bias per factor, each product stands alone. Otherwise the last axis is summed."""

    bits: Bits
    biases: Ints
    factors: Ints
    shift: int

    @property
    def word(self) -> Word:
        return WORDS[self.bits]

    def prove(
        self, proof: Proof, name: str, bound: Floats, shape: tuple[int, ...], summed: bool
    ) -> Floats:
        """Return the least and the greatest results, for values of magnitude up to `bound`."""
        require_table(f"the {name}'s biases", self.biases, *shape)
        require_words(f"{name}'s factors", self.factors, self.word, *shape, *[len(bound)] * summed)
        require_shift(self.shift, self.word)
        reach = np.abs(self.factors) * bound
        reach = reach.sum(axis=-1) if summed else reach
        proof.fits(name, np.abs(self.biases.astype(float)) + reach, self.word.product_bits)
        ends = np.ldexp([self.biases - reach, self.biases + reach], -self.shift)
        return np.array([np.floor(ends[0]) - 1, np.ceil(ends[1]) + 1])


def magnitude(interval: Floats) -> Floats:
    return np.abs(interval).max(axis=0)


def round_linear(name: str, biases: Floats, factors: Floats, of: Quantity, word: Word) -> Linear:
    """Return the Linear whose results are nearest to biases + factors * the real values."""
    summed = factors.ndim > biases.ndim
    moved = factors * of.origin
    # The shift rounds down, so half a step is added.
    biases = biases + (moved.sum(axis=-1) if summed else moved)
    factors = factors * of.unit

    def attempt(shift: int) -> Linear:
        rounded_biases = integers(name, np.ldexp(biases, shift)) + ((1 << shift) >> 1)
        linear = Linear(word.bits, rounded_biases, integers(name, np.ldexp(factors, shift)), shift)
        linear.prove(Proof(), name, of.bound, biases.shape, summed)
        return linear

    return finest(range(most_fraction_bits(factors, word), -1, -1), attempt)


def most_fraction_bits(values: Floats, word: Word) -> int:
    """Return the largest shift to try for a table: with any more, it cannot fit its words."""
    largest = float(np.abs(values).max())
    room = math.frexp(largest_entry(values, word) / largest)[1] - 1 if largest > 1e-30 else 64
    return max(0, min(room, word.product_bits - 2))
