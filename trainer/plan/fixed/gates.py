"""The gates in integers. Those that blend give each rule a distance: minus log2 of its strength."""

import math

import numpy as np

from sensorkiln.arithmetic.integers import Word
from sensorkiln.arrays import Floats, Ints
from sensorkiln.plan.fixed.linear import Linear, Quantity, magnitude, round_linear
from sensorkiln.plan.fixed.points import Points, root_of_power_of_two, round_points
from sensorkiln.plan.fixed.proof import Proof, finest, integers, require_shift
from sensorkiln.plan.gates import CMeansGate, GaussianGate, NearestGate, ResidualGate, Type2Gate
from sensorkiln.plan.record import Record, require, require_table

FORGETTING_BITS = 12


class Gaussian(Record, frozen=True, tag="gaussian"):
    """distance = sum over features of gaps(z)^2."""

    gaps: Linear
    fraction_bits: int

    @property
    def word(self) -> Word:
        return self.gaps.word

    def prove(self, proof: Proof, bound: Floats, n_rules: int) -> float:
        require_shift(self.fraction_bits, self.word)
        gaps = self.gaps.prove(proof, "membership", bound, (n_rules, len(bound)), summed=False)
        return _sum_of_squares(proof, "rule", magnitude(gaps), 0, self.word)


class Type2(Record, frozen=True, tag="type2"):
    """See Type2Gate. All distances have the primary's fraction bits."""

    primary: Gaussian
    least_primary: bool
    whitening: Linear
    floors: Ints
    log_weights: Ints

    @property
    def word(self) -> Word:
        return self.primary.word

    @property
    def fraction_bits(self) -> int:
        return self.primary.fraction_bits

    @property
    def density_bits(self) -> int:
        """The fraction bits of the densities, whose sum must fit 31 bits."""
        return 31 - len(self.floors).bit_length()

    def prove(self, proof: Proof, bound: Floats, n_rules: int) -> None:
        self.primary.prove(proof, bound, n_rules)
        require_table("the mixture's floors", self.floors, n_rules)
        require_table("the mixture's weights", self.log_weights, n_rules)
        require(self.floors.min() >= 0 and self.whitening.word is self.word, "the mixture is wrong")
        gaps = self.whitening.prove(proof, "whitening", bound, (n_rules, len(bound)), summed=True)
        require(not np.triu(self.whitening.factors, 1).any(), "the whitening is not triangular")
        logarithms = math.ldexp(n_rules.bit_length(), self.fraction_bits)
        offsets = self.floors + np.abs(self.log_weights.astype(float)) + logarithms
        _sum_of_squares(proof, "mixture", magnitude(gaps), offsets, self.word)


class CMeans(Record, frozen=True, tag="cmeans"):
    """distance = log2(d + 1) for the squared distance d, less log2(sqrt(d + b^2) + b) if b > 0.

    Where `FixedTables.divides`, the blend takes d + 1 itself.
    """

    centres: Points
    b_squared: int

    @property
    def word(self) -> Word:
        return self.centres.word

    def prove(self, proof: Proof, bound: Floats, n_rules: int) -> None:
        require(len(self.centres.positions) == n_rules, "the centres do not match the experts")
        require(0 <= self.b_squared < 2**63, "the gate's softness is out of range")
        distance = self.centres.prove(proof, "centre", bound, n_groups=1)
        proof.fits("centre distance", distance + self.b_squared, self.word.product_bits)


class Nearest(Record, frozen=True, tag="nearest"):
    exemplars: Points
    modes: Ints

    @property
    def word(self) -> Word:
        return self.exemplars.word

    def prove(self, proof: Proof, bound: Floats, n_rules: int) -> None:
        self.exemplars.prove(proof, "exemplar", bound, n_groups=1)
        require_table("the exemplars' modes", self.modes, len(self.exemplars.positions))
        require(0 <= self.modes.min() <= self.modes.max() < n_rules, "a mode has no expert")


class Residual(Record, frozen=True, tag="residual"):
    """See ResidualGate. `measured` brings the previous measurements into the unit of y."""

    measured: Linear
    forgetting: int

    @property
    def word(self) -> Word:
        return self.measured.word

    def prove(self, proof: Proof, bound: Floats, y: float) -> None:
        one = 1 << FORGETTING_BITS
        require(0 <= self.forgetting < one, "the forgetting factor is out of range")
        measured = self.measured.prove(proof, "measurement", bound, bound.shape, summed=False)
        proof.fits("misfit", (magnitude(measured) + y).sum() * one / (one - self.forgetting), 32)


Gate = Gaussian | Type2 | CMeans | Nearest | Residual


def round_gate(
    gate: GaussianGate | Type2Gate | CMeansGate | NearestGate, z: Quantity, word: Word
) -> Gate:
    if isinstance(gate, NearestGate):
        return Nearest(
            round_points("exemplar", [(gate.stretch, gate.exemplars)], z, word), gate.modes
        )
    if isinstance(gate, CMeansGate):
        b_squared = (gate.softness or 0) ** 2
        centres = round_points(
            "centre", [(np.ones(gate.n_features), gate.centres)], z, word, b_squared
        )
        return CMeans(centres, math.ceil(math.ldexp(b_squared, centres.fraction_bits)))

    def attempt(bits: int) -> Gate:
        scale = root_of_power_of_two(bits)
        premises = gate.primary if isinstance(gate, Type2Gate) else gate
        gaps = round_linear("membership", premises.shifts * scale, premises.slopes * scale, z, word)
        rounded: Gaussian | Type2 = Gaussian(gaps, bits)
        if isinstance(gate, Type2Gate):
            whitening = np.tril(gate.whitening) * scale
            rounded = Type2(
                Gaussian(gaps, bits),
                gate.least_primary,
                round_linear("whitening", gate.shifts * scale, whitening, z, word),
                integers("mixture's floors", np.ldexp(gate.floors, bits)),
                integers("mixture's weights", np.ldexp(gate.log_weights, bits)),
            )
        rounded.prove(Proof(), z.bound, gate.n_experts)
        return rounded

    return finest(range(word.product_bits - 2, -1, -1), attempt)


def round_residual(
    gate: ResidualGate, measured: Quantity, origin: Floats, unit: Floats, word: Word
) -> Residual:
    into_y = round_linear("measurement", -origin / unit, 1 / unit, measured, word)
    return Residual(into_y, round(math.ldexp(gate.forgetting, FORGETTING_BITS)))


def _sum_of_squares(
    proof: Proof, name: str, gaps: Floats, offsets: Floats | float, word: Word
) -> float:
    proof.fits(f"{name} gap", gaps, 32)
    # A distance stays below the largest product, which stands for "no distance yet".
    distance = float(np.max(offsets + (gaps**2).sum(axis=1))) + 1
    proof.fits(f"{name} distance", distance, word.product_bits)
    return distance
