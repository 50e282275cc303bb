"""All the integers that the reference and the C compute with."""

from typing import ClassVar

import numpy as np

from sensorkiln.arithmetic.integers import MAX_COUNT, MISSING, NARROW
from sensorkiln.arrays import Array, Floats, Ints, Mask
from sensorkiln.plan.fixed.experts import Experts
from sensorkiln.plan.fixed.gates import CMeans, Gate, Nearest, Residual
from sensorkiln.plan.fixed.linear import Linear, magnitude
from sensorkiln.plan.fixed.logs import FixedLogs
from sensorkiln.plan.fixed.proof import Proof
from sensorkiln.plan.fixed.signals import Inputs, Outputs, to_counts
from sensorkiln.plan.fixed.trim import FixedTrim
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.plan import Plan
from sensorkiln.plan.record import Record, require, require_table


def encode(values: Floats, resolutions: Floats) -> Array:
    counts = to_counts(values, resolutions)
    # A log of counts may hold MISSING itself. Anything lower is only far out of range.
    is_present = np.isfinite(values) & (counts != MISSING)
    return np.where(is_present, counts.clip(-MAX_COUNT, MAX_COUNT), MISSING).astype(np.int32)


class Projection(Record, frozen=True):
    """Features are held within `clamps`, as correlated inputs never reach the corners' bounds."""

    linear: Linear
    clamps: Ints

    def prove(self, proof: Proof, bound: Floats, n_features: int) -> Floats:
        require_table("the features' clamps", self.clamps, n_features)
        require(self.clamps.min() > 0, "a feature's clamp is not positive")
        features = self.linear.prove(proof, "projection", bound, (n_features,), summed=True)
        proof.fits("feature", self.clamps, 32)
        return np.minimum(magnitude(features), self.clamps)


class FixedTables(Record, frozen=True):
    input_resolutions: Floats
    """Of the C's `in[]`."""
    output_resolutions: Floats
    inputs: Inputs
    logs: FixedLogs | None
    projection: Projection | None
    gate: Gate | None
    experts: Experts
    members: Ints
    """The number of rules of each model in an average."""
    weight_bits: int
    """The fraction bits of a rule's weight in the blend."""
    outputs: Outputs
    trim: FixedTrim | None = None

    c_type: ClassVar[str] = "int32_t"
    missing: ClassVar[np.int32] = np.int32(MISSING)

    @property
    def n_outputs(self) -> int:
        return len(self.output_resolutions)

    @property
    def blends(self) -> bool:
        return self.gate is not None and not isinstance(self.gate, Nearest | Residual)

    @property
    def divides(self) -> bool:
        """Whether a rule's weight is a quotient. In 64 bits, that costs more than logarithms do."""
        if not isinstance(self.gate, CMeans) or self.gate.b_squared:
            return False
        return self.gate.word is self.experts.word is NARROW

    @property
    def words(self) -> dict[str, int]:
        """The word size of each block."""
        blocks = {
            "projection": self.projection and self.projection.linear,
            "gate": self.gate,
            "experts": self.experts,
        }
        return {name: block.word.bits for name, block in blocks.items() if block}

    def encode(self, values: Floats, signals: list[int] | slice = slice(None)) -> Array:
        """Return counts for columns of the given inputs. NaN and infinities are missing."""
        return encode(values, self.input_resolutions[signals])

    def encode_outputs(self, values: Floats) -> Array:
        return encode(values, self.output_resolutions)

    def decode(self, outputs: Array) -> Array:
        return np.where(self.valid(outputs), outputs * self.output_resolutions, np.nan)

    def valid(self, values: Array) -> Mask:
        return values != MISSING

    def prove(self, plan: Plan, interface: Interface) -> Proof:
        """Show that no intermediate overflows for any int32_t input, or raise InputError."""
        proof, n_rules = Proof(), len(plan.experts)
        require_table("the inputs' resolutions", self.input_resolutions, len(interface.inputs))
        require_table("the outputs' resolutions", self.output_resolutions, plan.n_outputs)
        resolutions = np.append(self.input_resolutions, self.output_resolutions)
        require(resolutions.min() > 0, "a resolution is not positive")
        tags = [gate and gate.__struct_config__.tag for gate in (self.gate, plan.gate)]
        same_blocks = tags[0] == tags[1] and (self.projection is None) == (plan.projection is None)
        same_blocks &= (self.logs is None) == (plan.logs is None)
        same_blocks &= self.members.tolist() == [own.stop - own.start for own in plan.members]
        same_blocks &= (self.trim is None) == (plan.trim is None)
        require(same_blocks, "the rounded tables are not those of the plan")

        scaled = untrimmed = self.inputs.prove(proof, plan.n_inputs)
        # The C checks a stored sample against the range of its first tap alone.
        first_taps = np.array(interface.first_taps)[[tap.signal for tap in interface.taps]]
        is_shared = (self.inputs.trusted == self.inputs.trusted[first_taps]).all()
        require(is_shared, "the lags of an input differ in their training range")
        if self.logs:
            scaled = self.logs.prove(proof, scaled, self.experts.word)
        z = self.projection.prove(proof, scaled, plan.n_features) if self.projection else scaled
        z, measured = z[: plan.n_features], z[plan.n_features :]
        y = self.experts.prove(proof, z, n_rules, plan.n_outputs)
        if isinstance(self.gate, Residual):
            self.gate.prove(proof, measured, y)
        elif self.gate:
            self.gate.prove(proof, z, n_rules)
        if self.blends:
            word = self.experts.word
            require(0 < self.weight_bits <= word.kernel_bits, "the weights' bits are out of range")
            proof.fits(
                "blended sum",
                (int(self.members.max()) << self.weight_bits) * (y + 1),
                word.product_bits,
            )
            proof.fits("sum of members", len(self.members) * y, 32)
        if self.trim and plan.trim:
            self.trim.prove(proof, plan.trim, untrimmed, len(self.members) * y)
        self.outputs.prove(proof, plan.n_outputs)
        return proof
