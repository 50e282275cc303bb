"""Experts are the local models: an affine part and, optionally, a kernel sum."""

from typing import Self

from sensorkiln.arrays import Floats
from sensorkiln.plan.gates import OCTAVES_PER_SIGMA
from sensorkiln.plan.record import Record, require, require_table

MAX_DEGREE = 16


class GaussianSum(Record, frozen=True, tag="gaussian"):
    """sum_i weights[i] 2^-|stretch * z - vectors[i]|^2, with one column of weights per output."""

    stretch: Floats
    vectors: Floats
    weights: Floats

    def __post_init__(self) -> None:
        require_table("the kernel's stretch", self.stretch, None)
        require_table("the kernel's vectors", self.vectors, None, len(self.stretch))
        require_table("the kernel's weights", self.weights, len(self.vectors), None)

    @classmethod
    def from_widths(cls, vectors: Floats, widths: Floats, weights: Floats) -> Self:
        """Make the sum over kernels exp(-|(z - vector) / widths|^2 / 2), a width per feature."""
        stretch = OCTAVES_PER_SIGMA / widths
        return cls(stretch, vectors * stretch, weights)


class DotProductSum(Record, frozen=True):
    """sum_i weights[i] f(offsets[i] + vectors[i] . z), for the f of a subclass."""

    offsets: Floats
    vectors: Floats
    weights: Floats

    def __post_init__(self) -> None:
        require_table("the kernel's vectors", self.vectors, None, None)
        require_table("the kernel's offsets", self.offsets, len(self.vectors))
        require_table("the kernel's weights", self.weights, len(self.vectors), None)


class PolynomialSum(DotProductSum, frozen=True, tag="polynomial"):
    """f(t) = t^degree."""

    degree: int

    def __post_init__(self) -> None:
        require(2 <= self.degree <= MAX_DEGREE, f"the degree must be from 2 to {MAX_DEGREE}")
        super().__post_init__()


class SigmoidSum(DotProductSum, frozen=True, tag="sigmoid"):
    """A layer of neurons: f(t) = t (3 - t^2) for t from -1 to 1, and level beyond."""


KernelSum = GaussianSum | PolynomialSum | SigmoidSum


class Expert(Record, frozen=True):
    """intercepts + slopes @ z + kernel(z). Only an expert with a kernel may go without slopes."""

    intercepts: Floats
    slopes: Floats | None = None
    kernel: KernelSum | None = None

    def __post_init__(self) -> None:
        require_table("an expert's intercepts", self.intercepts, None)
        require(self.slopes is not None or self.kernel, "an expert has neither slopes nor kernel")
        if self.slopes is not None:
            require_table("an expert's slopes", self.slopes, len(self.intercepts), None)

    def require_shape(self, n_features: int, n_outputs: int) -> None:
        """Refuse an expert that does not fit between its neighbours in the plan."""
        require_table("an expert's intercepts", self.intercepts, n_outputs)
        if self.slopes is not None:
            require_table("an expert's slopes", self.slopes, n_outputs, n_features)
        if self.kernel:
            require_table("the kernel's vectors", self.kernel.vectors, None, n_features)
            require_table("the kernel's weights", self.kernel.weights, None, n_outputs)
