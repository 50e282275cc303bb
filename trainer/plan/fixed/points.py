"""Squared distances to the points of a table: kernel vectors, centres or exemplars."""

import math

import numpy as np

from sensorkiln.arithmetic.integers import Word
from sensorkiln.arrays import Floats, Ints
from sensorkiln.plan.fixed.linear import Linear, Quantity, round_linear
from sensorkiln.plan.fixed.proof import Proof, finest, integers, require_shift, require_words
from sensorkiln.plan.record import Record, require, require_table


class Points(Record, frozen=True):
    """distance = sum over features of (stretch(z) - position)^2 >> term_shift.

    The points come in groups, one after the other, each with its own stretch. The stretch also
    moves the origin, so that no position is negative.
    """

    stretch: Linear
    counts: Ints
    positions: Ints
    term_shift: int
    fraction_bits: int

    @property
    def word(self) -> Word:
        return self.stretch.word

    def prove(self, proof: Proof, name: str, bound: Floats, n_groups: int) -> float:
        """Return a bound on the distances."""
        require_counts(self.counts, n_groups, len(self.positions))
        require_words(f"{name} positions", self.positions, self.word, None, len(bound))
        require_shift(self.term_shift, self.word)
        require_shift(self.fraction_bits, self.word)
        shape = (n_groups, len(bound))
        stretched = self.stretch.prove(proof, f"{name} stretch", bound, shape, summed=False)
        gaps = np.abs(np.repeat(stretched, self.counts, axis=1) - self.positions).max(axis=0)
        proof.fits(f"{name} gap", max(np.abs(stretched).max(), gaps.max()), 32)
        proof.fits(f"{name} square", gaps**2, self.word.product_bits)
        distance = float(np.ldexp(gaps**2, -self.term_shift).sum(axis=1).max())
        proof.fits(f"{name} distance", distance + 1, self.word.product_bits)
        return distance + 1


def require_counts(counts: Ints, n_groups: int, n_rows: int) -> None:
    require_table("the counts of vectors", counts, n_groups)
    is_partition = 0 <= counts.min() <= counts.max() <= n_rows == counts.sum() < 2**16
    require(is_partition, "the counts of vectors do not add up")


def root_of_power_of_two(bits: int) -> float:
    """Return 2^(bits / 2), the same on every machine."""
    return math.sqrt(math.ldexp(1, bits))


def round_points(
    name: str,
    groups: list[tuple[Floats, Floats]],
    z: Quantity,
    word: Word,
    least_square: float = 0,
) -> Points:
    """Round groups of (stretch, stretched positions). A distance plus `least_square` must fit."""
    stretches = np.array([stretch for stretch, _ in groups])
    corners = np.array([rows.min(axis=0) if len(rows) else 0 * stretch for stretch, rows in groups])
    counts = np.array([len(rows) for _, rows in groups])
    positions = np.concatenate([rows for _, rows in groups]) - np.repeat(corners, counts, axis=0)

    def with_square_bits(square_bits: int) -> Points:
        scale = root_of_power_of_two(square_bits)
        rounded = integers(f"{name} positions", positions * scale)
        require_words(f"{name} positions", rounded, word, None, None)
        stretch = round_linear(f"{name} stretch", -corners * scale, stretches * scale, z, word)

        def with_term_shift(term_shift: int) -> Points:
            points = Points(stretch, counts, rounded, term_shift, square_bits - term_shift)
            distance = points.prove(Proof(), name, z.bound, len(groups))
            least = math.ldexp(least_square, points.fraction_bits)
            Proof().fits(f"{name} distance", distance + least + 1, word.product_bits)
            return points

        spare_bits = min(square_bits, len(z.bound).bit_length() + 1)
        return finest(range(spare_bits + 1), with_term_shift)

    return finest(range(word.product_bits - 2, -1, -1), with_square_bits)
