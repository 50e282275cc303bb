"""The plan: what a fitted estimator computes from one row, in a form that both executors run.

    x -> scale -> projection -> z -> gate and experts -> blend -> unscale -> y

Lower so that scaled inputs and the experts' outputs are centred and of order one. Rounding and
the integer formats rely on it.
"""

from sensorkiln.arrays import Floats
from sensorkiln.plan.experts import Expert
from sensorkiln.plan.gates import Gate, ResidualGate
from sensorkiln.plan.record import Record, require, require_table

MAX_VECTORS = 65_535


class Scaling(Record, frozen=True):
    """Inputs become (x - offset) * gain. Outputs become offset + gain * y."""

    offset: Floats
    gain: Floats

    def __post_init__(self) -> None:
        require_table("a scaling's offset", self.offset, None)
        require_table("a scaling's gain", self.gain, len(self.offset))
        require((self.gain > 0).all(), "a scaling's gain must be positive")


class Plan(Record, frozen=True, kw_only=True):
    """A regression in fixed slots. Without a gate there is exactly one expert."""

    scale: Scaling
    projection: Floats | None = None
    """(features, inputs): z = projection @ scaled inputs."""
    gate: Gate | None = None
    experts: tuple[Expert, ...]
    unscale: Scaling

    def __post_init__(self) -> None:
        if self.projection is not None:
            require(not self.tracks_modes, "a plan that tracks modes cannot have a projection")
            require_table("the projection", self.projection, None, self.n_inputs)
        n_experts = self.gate.n_experts if self.gate else 1
        require(len(self.experts) == n_experts, f"the plan needs {n_experts} experts")
        if self.gate:
            require(self.gate.n_features == self.n_features, "the gate has the wrong shape")
        require(self.n_vectors <= MAX_VECTORS, f"there are over {MAX_VECTORS} kernel vectors")
        for expert in self.experts:
            expert.require_shape(self.n_features, self.n_outputs)

    @property
    def n_inputs(self) -> int:
        return len(self.scale.offset)

    @property
    def n_features(self) -> int:
        if self.projection is not None:
            return len(self.projection)
        return self.n_inputs - self.n_outputs * self.tracks_modes

    @property
    def tracks_modes(self) -> bool:
        return isinstance(self.gate, ResidualGate)

    @property
    def n_outputs(self) -> int:
        return len(self.unscale.offset)

    @property
    def n_vectors(self) -> int:
        return sum(len(expert.kernel.vectors) for expert in self.experts if expert.kernel)

    @property
    def size(self) -> str:
        """How large the plan is, in words."""
        counts = {
            "input": self.n_inputs,
            "rule": len(self.experts) if self.gate else 0,
            "kernel vector": self.n_vectors,
        }
        return ", ".join(f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)
