"""A trim's terms in integers, bounded for every coefficient that an image can hold."""

import numpy as np

from sensorkiln.arithmetic.integers import Word
from sensorkiln.arrays import Floats, Ints
from sensorkiln.plan.fixed.linear import Linear, Quantity, magnitude, round_linear
from sensorkiln.plan.fixed.proof import Proof
from sensorkiln.plan.record import Record, require, require_table
from sensorkiln.plan.trim import CONSTANT, Trim


class FixedTrim(Record, frozen=True):
    """A term's change at full scale. Loading scales its bias and factor by the coefficient."""

    terms: tuple[Linear, ...]
    targets: Ints
    sources: Ints
    """A constant term reads input 0, with a factor of zero."""
    clamps: Ints
    """Trimmed inputs are held within their old bounds, so that the proofs of later blocks stand."""

    @property
    def word(self) -> Word:
        return self.terms[0].word

    def prove(self, proof: Proof, trim: Trim, scaled: Floats, y: float) -> None:
        is_same = np.array_equal([self.targets, self.sources], [trim.targets, trim.sources.clip(0)])
        require(is_same and len(self.terms) == len(trim.targets), "the trim is not the plan's")
        require(all(term.word is self.word for term in self.terms), "the trim's words differ")
        require_table("the trimmed inputs' clamps", self.clamps, len(scaled))
        require((self.clamps == scaled).all(), "the trimmed inputs' clamps are not their bounds")
        changes = [
            magnitude(term.prove(proof, f"trim term {index}", scaled[[source]], (1,), summed=False))
            for index, (term, source) in enumerate(zip(self.terms, self.sources, strict=True))
        ]
        totals = np.bincount(self.targets, np.concatenate(changes), len(scaled) + 1)
        proof.fits("trimmed input", scaled + totals[: len(scaled)], 32)
        proof.fits("trimmed output", y + totals[len(scaled) :], 32)


def round_trim(trim: Trim, scaled: Quantity, y_unit: Floats, word: Word) -> FixedTrim:
    sizes = trim.reaches / np.append(scaled.unit, y_unit)[trim.targets]
    sources = trim.sources.clip(0)
    terms = tuple(
        round_linear(
            "trim term",
            np.array([size * is_constant]),
            np.array([size * (not is_constant)]),
            scaled[source : source + 1],
            word,
        )
        for size, source, is_constant in zip(sizes, sources, trim.sources == CONSTANT, strict=True)
    )
    return FixedTrim(terms, trim.targets, sources, scaled.bound.astype(np.int64))
