"""The plan: what a fitted estimator computes from one row, in a form that both executors run.

    x -> scale -> trim -> logs -> projection -> z -> gate and experts -> blend -> unscale -> y

Lower so that scaled inputs and the experts' outputs are centred and of order one. Rounding and
the integer formats rely on it.
"""

import numpy as np

from sensorkiln.arrays import Floats, Ints
from sensorkiln.plan.experts import Expert, SigmoidSum
from sensorkiln.plan.gates import Gate, GaussianGate, NearestGate, ResidualGate
from sensorkiln.plan.record import Record, require, require_table
from sensorkiln.plan.trim import Trim

MAX_VECTORS = 65_535
MAX_EXPERTS = 4_096


class Scaling(Record, frozen=True):
    """Inputs become (x - offset) * gain. Outputs become offset + gain * y."""

    offset: Floats
    gain: Floats

    def __post_init__(self) -> None:
        require_table("a scaling's offset", self.offset, None)
        require_table("a scaling's gain", self.gain, len(self.offset))
        require((self.gain > 0).all(), "a scaling's gain must be positive")


class Logs(Record, frozen=True):
    """Some scaled inputs s become offset + gain * log2(max(s - origin, floor))."""

    inputs: Ints
    origins: Floats
    floors: Floats
    offsets: Floats
    gains: Floats

    def __post_init__(self) -> None:
        require_table("the inputs with a logarithm", self.inputs, None)
        for name in ("origins", "floors", "offsets", "gains"):
            require_table(f"the logarithms' {name}", getattr(self, name), len(self.inputs))
        require(self.inputs[0] >= 0 and (np.diff(self.inputs) > 0).all(), "logarithms out of order")
        require(self.floors.min() >= 1e-6 and self.gains.min() > 0, "a logarithm is out of range")

    def apply(self, scaled: Floats) -> Floats:
        """Transform (rows, inputs) in plain float64, for fitting."""
        result = scaled.copy()
        shifted = np.maximum(scaled[:, self.inputs] - self.origins, self.floors)
        result[:, self.inputs] = self.offsets + self.gains * np.log2(shifted)
        return result


class Plan(Record, frozen=True, kw_only=True):
    """A regression in fixed slots. Without a gate there is exactly one expert."""

    scale: Scaling
    trim: Trim | None = None
    logs: Logs | None = None
    projection: Floats | None = None
    """(features, inputs): z = projection @ scaled inputs."""
    gate: Gate | None = None
    experts: tuple[Expert, ...]
    unscale: Scaling

    def __post_init__(self) -> None:
        if self.projection is not None:
            require(not self.tracks_modes, "a plan that tracks modes cannot have a projection")
            require_table("the projection", self.projection, None, self.n_inputs)
        if self.trim:
            self.trim.require_shape(self.n_inputs, self.n_outputs)
        if self.logs:
            require(not self.tracks_modes, "a plan that tracks modes cannot have logarithms")
            require(self.logs.inputs[-1] < self.n_inputs, "a logarithm has no input")
        require(len(self.experts) <= MAX_EXPERTS, f"there are over {MAX_EXPERTS} rules")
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
    def members(self) -> list[slice]:
        """The experts of each model in an average; for a single model, all of them."""
        sizes = self.gate.members if isinstance(self.gate, GaussianGate) else None
        ends = [len(self.experts)] if sizes is None else np.cumsum(sizes).tolist()
        return list(map(slice, [0, *ends], ends))

    @property
    def n_vectors(self) -> int:
        """Of all kernel sums, so with the neurons."""
        return sum(len(expert.kernel.vectors) for expert in self.experts if expert.kernel)

    @property
    def n_neurons(self) -> int:
        kernels = (expert.kernel for expert in self.experts)
        return sum(len(kernel.vectors) for kernel in kernels if isinstance(kernel, SigmoidSum))

    @property
    def size(self) -> str:
        """How large the plan is, in words."""
        counts = {
            "input": self.n_inputs,
            "averaged model": len(self.members) * (len(self.members) > 1),
            "mode" if isinstance(self.gate, NearestGate | ResidualGate) else "rule": sum(
                rules.stop - rules.start for rules in self.members if rules.stop > rules.start + 1
            ),
            "kernel vector": self.n_vectors - self.n_neurons,
            "neuron": self.n_neurons,
        }
        return ", ".join(f"{n} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)
