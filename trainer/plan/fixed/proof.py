"""Interval bounds on the intermediates of the integer C."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sensorkiln.arithmetic.integers import Word
from sensorkiln.arrays import Floats, Ints
from sensorkiln.errors import InputError
from sensorkiln.plan.record import require, require_table

OUTWARD = 1 + 2.0**-32
"""Bounds are summed in float64, which rounds beyond 2^53. This factor covers that many times."""

Format = TypeVar("Format")
Block = TypeVar("Block")


class Overflow(InputError):
    """A number may not fit its C type."""


class Proof:
    """Collects, by name, the largest magnitude of each intermediate and the bits of its type."""

    def __init__(self) -> None:
        self.bounds: dict[str, tuple[int, int]] = {}

    def fits(self, name: str, magnitude: ArrayLike, bits: int) -> None:
        """Record a bound on a signed integer, or raise Overflow."""
        largest = float(np.max(np.abs(np.asarray(magnitude, float))))
        if largest > 2**53:
            largest *= OUTWARD
        if not largest < 2 ** (bits - 1):
            raise Overflow(f"the {name} may not fit {bits} bits")
        self.bounds[name] = (math.ceil(largest), bits)


def finest(formats: Iterable[Format], attempt: Callable[[Format], Block]) -> Block:
    """Return the result for the first format in which nothing overflows."""
    *finer, coarsest = formats
    for candidate in finer:
        with suppress(Overflow):
            return attempt(candidate)
    return attempt(coarsest)


def integers(name: str, values: Floats) -> Ints:
    """Round to the nearest integers, which must at least fit 64 bits."""
    Proof().fits(name, values, 64)
    return np.rint(values).astype(np.int64)


def largest_entry(values: Floats | Ints, word: Word) -> int:
    """A narrow table without negative entries is unsigned, which gains it a bit."""
    return (1 << (word.bits - (word.bits == 32 or bool((values < 0).any())))) - 1


def require_words(name: str, table: Ints, word: Word, *shape: int | None) -> None:
    require_table(name, table, *shape)
    if np.abs(table.astype(float)).max() > largest_entry(table, word):
        raise Overflow(f"the {name} do not fit {word.bits} bits")


def require_shift(shift: int, word: Word) -> None:
    require(0 <= shift < word.product_bits - 1, f"a shift of {shift} bits is out of range")
