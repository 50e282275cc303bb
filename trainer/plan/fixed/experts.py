"""The experts in integers: an affine part plus kernel sums, each shifted to the unit of y."""

from collections.abc import Sequence

import numpy as np

from sensorkiln.arithmetic.integers import Word
from sensorkiln.arrays import Floats, Ints
from sensorkiln.plan.experts import (
    MAX_DEGREE,
    DotProductSum,
    GaussianSum,
    PolynomialSum,
    SigmoidSum,
)
from sensorkiln.plan.fixed.linear import (
    Linear,
    Quantity,
    magnitude,
    most_fraction_bits,
    round_linear,
)
from sensorkiln.plan.fixed.points import Points, require_counts, round_points
from sensorkiln.plan.fixed.proof import Proof, finest, integers, require_shift, require_words
from sensorkiln.plan.plan import Plan
from sensorkiln.plan.record import Record, require, require_table


class Weights(Record, frozen=True):
    """(sum over vectors of (weight * kernel) >> term_shift) >> shift."""

    table: Ints
    term_shift: int
    shift: int

    def prove(
        self, proof: Proof, name: str, counts: Ints, kernel: int, n_outputs: int, word: Word
    ) -> Floats:
        """Return a bound per expert and output, for kernel values of magnitude up to `kernel`."""
        require_words(f"{name} weights", self.table, word, int(counts.sum()), n_outputs)
        require_shift(self.term_shift, word)
        require_shift(self.shift, word)
        products = np.abs(self.table) * float(kernel)
        proof.fits(f"{name} term", products, word.product_bits)
        terms = np.ceil(np.ldexp(products, -self.term_shift))
        sums = np.array([group.sum(axis=0) for group in np.split(terms, np.cumsum(counts)[:-1])])
        proof.fits(f"{name} sum", sums, word.product_bits)
        return np.ceil(np.ldexp(sums, -self.shift))


class Powers(Record, frozen=True):
    """Polynomial kernels. A base is within 1, and so is its power."""

    bases: Linear
    counts: Ints
    degrees: Ints

    @property
    def fraction_bits(self) -> int:
        return self.bases.word.value_bits

    def prove(self, proof: Proof, bound: Floats, n_experts: int) -> None:
        n_vectors, one = len(self.bases.biases), 1 << self.fraction_bits
        require_counts(self.counts, n_experts, n_vectors)
        require_table("the degrees", self.degrees, n_experts)
        require(0 <= self.degrees.min() <= self.degrees.max() <= MAX_DEGREE, "a degree is too high")
        bases = self.bases.prove(proof, "polynomial base", bound, (n_vectors,), summed=True)
        proof.fits("polynomial power", bases, self.fraction_bits + 1)
        proof.fits("polynomial product", one * one, self.bases.word.product_bits)


class Sigmoids(Record, frozen=True):
    """Neurons. A base is held within 1, and its sigmoid is then within 2."""

    bases: Linear
    counts: Ints

    @property
    def fraction_bits(self) -> int:
        return self.bases.word.value_bits - 1

    def prove(self, proof: Proof, bound: Floats, n_experts: int) -> None:
        n_vectors, one = len(self.bases.biases), 1 << self.fraction_bits
        require_counts(self.counts, n_experts, n_vectors)
        self.bases.prove(proof, "sigmoid base", bound, (n_vectors,), summed=True)
        proof.fits("sigmoid product", 3 * one * one, self.bases.word.product_bits)


class Experts(Record, frozen=True):
    affine: Linear
    gaussian: tuple[Points, Weights] | None
    polynomial: tuple[Powers, Weights] | None
    clamp: int | None
    """The magnitude at which outputs are held, as the bounds of kernel sums are far too loose."""
    sigmoid: tuple[Sigmoids, Weights] | None = None

    @property
    def word(self) -> Word:
        return self.affine.word

    def prove(self, proof: Proof, bound: Floats, n_experts: int, n_outputs: int) -> float:
        """Return a bound on the outputs."""
        word, shape = self.word, (n_experts, n_outputs)
        y = magnitude(self.affine.prove(proof, "affine part", bound, shape, summed=True))
        if self.gaussian:
            points, weights = self.gaussian
            require(points.word is word, "the experts' words differ")
            points.prove(proof, "kernel", bound, n_experts)
            one = 1 << word.kernel_bits
            y += weights.prove(proof, "kernel", points.counts, one, n_outputs, word)
        if self.polynomial:
            powers, weights = self.polynomial
            require(powers.bases.word is word, "the experts' words differ")
            powers.prove(proof, bound, n_experts)
            one = 1 << powers.fraction_bits
            y += weights.prove(proof, "polynomial", powers.counts, one, n_outputs, word)
        if self.sigmoid:
            sigmoids, weights = self.sigmoid
            require(sigmoids.bases.word is word, "the experts' words differ")
            sigmoids.prove(proof, bound, n_experts)
            two = 2 << sigmoids.fraction_bits
            y += weights.prove(proof, "sigmoid", sigmoids.counts, two, n_outputs, word)
        proof.fits("expert's output", y, 32)
        require(self.clamp is None or 0 < self.clamp < 2**31, "the experts' clamp is out of range")
        return float(min(y.max(), self.clamp or np.inf))


class ExpertRounder:
    """Rounds the kernels once, and the rest for any unit of y."""

    def __init__(self, plan: Plan, z: Quantity, word: Word) -> None:
        self.z, self.word = z, word
        no_slopes = np.zeros((plan.n_outputs, plan.n_features))
        self.intercepts = np.array([expert.intercepts for expert in plan.experts])
        self.slopes = np.array([no_slopes if e.slopes is None else e.slopes for e in plan.experts])
        kernels = [expert.kernel for expert in plan.experts]
        self.has_kernel = np.array([kernel is not None for kernel in kernels])
        gaussians = [kernel if isinstance(kernel, GaussianSum) else None for kernel in kernels]
        self.gaussian = _round_gaussians(gaussians, z, word) if any(gaussians) else None
        polynomials = [kernel if isinstance(kernel, PolynomialSum) else None for kernel in kernels]
        self.polynomial = _round_polynomials(polynomials, z, word) if any(polynomials) else None
        sigmoids = [kernel if isinstance(kernel, SigmoidSum) else None for kernel in kernels]
        self.sigmoid = _round_sigmoids(sigmoids, z, word) if any(sigmoids) else None

    def __call__(self, origin: Floats, unit: Floats, clamp: int | None) -> Experts:
        """Return experts whose integer outputs stand for origin + unit * y."""
        # A kernel sum is rounded down, which half a step in the intercept makes up for.
        biases = (self.intercepts - origin) / unit + 0.5 * self.has_kernel[:, None]
        affine = round_linear("affine part", biases, self.slopes / unit[:, None], self.z, self.word)
        gaussian = polynomial = sigmoid = None
        if self.gaussian:
            points, weights = self.gaussian
            bits = self.word.kernel_bits
            gaussian = points, self._weights("kernel", weights / unit, points.counts, bits)
        if self.polynomial:
            powers, weights = self.polynomial
            bits = powers.fraction_bits
            polynomial = powers, self._weights("polynomial", weights / unit, powers.counts, bits)
        if self.sigmoid:
            sigmoids, weights = self.sigmoid
            # Half the sigmoid is within 1, and has a fraction bit more.
            bits = sigmoids.fraction_bits + 1
            sigmoid = sigmoids, self._weights("sigmoid", 2 * weights / unit, sigmoids.counts, bits)
        return Experts(affine, gaussian, polynomial, clamp, sigmoid)

    def _weights(self, name: str, weights: Floats, counts: Ints, kernel_bits: int) -> Weights:
        per_count = np.ldexp(weights, -kernel_bits)

        def with_bits(bits: int) -> Weights:
            table = integers(f"{name} weights", np.ldexp(per_count, bits))

            def with_term_shift(term_shift: int) -> Weights:
                rounded = Weights(table, term_shift, bits - term_shift)
                rounded.prove(Proof(), name, counts, 1 << kernel_bits, table.shape[1], self.word)
                return rounded

            return finest(range(min(bits, len(table).bit_length()) + 1), with_term_shift)

        most = most_fraction_bits(per_count, self.word)
        return finest(range(most, max(most - 2, -1), -1), with_bits)


def _round_gaussians(
    kernels: list[GaussianSum | None], z: Quantity, word: Word
) -> tuple[Points, Floats]:
    nothing = (np.zeros(len(z.bound)), np.zeros((0, len(z.bound))))
    groups = [(kernel.stretch, kernel.vectors) if kernel else nothing for kernel in kernels]
    weights = np.concatenate([kernel.weights for kernel in kernels if kernel])
    return round_points("kernel", groups, z, word), weights / word.exp2_gain


def _round_polynomials(
    kernels: list[PolynomialSum | None], z: Quantity, word: Word
) -> tuple[Powers, Floats]:
    counts, offsets, vectors, weights = _stacked(kernels)
    degrees = np.array([kernel.degree if kernel else 0 for kernel in kernels])
    # Each base is divided by its bound, with a little room for rounding, and its weight makes up.
    at_origin = np.abs(offsets + (vectors * z.origin).sum(axis=1))
    largest = 1.01 * (at_origin + (np.abs(vectors) * z.unit * z.bound).sum(axis=1)) + 1e-30
    scale = 2.0**word.value_bits / largest
    bases = round_linear("polynomial base", offsets * scale, vectors * scale[:, None], z, word)
    gains = largest ** np.repeat(degrees, counts)
    return Powers(bases, counts, degrees), weights * gains[:, None]


def _round_sigmoids(
    kernels: list[SigmoidSum | None], z: Quantity, word: Word
) -> tuple[Sigmoids, Floats]:
    counts, offsets, vectors, weights = _stacked(kernels)
    one = 2.0 ** (word.value_bits - 1)
    bases = round_linear("sigmoid base", offsets * one, vectors * one, z, word)
    return Sigmoids(bases, counts), weights


def _stacked(kernels: Sequence[DotProductSum | None]) -> tuple[Ints, Floats, Floats, Floats]:
    """Return each expert's count of vectors, then the offsets, vectors and weights of all."""
    counts = np.array([len(kernel.vectors) if kernel else 0 for kernel in kernels])
    offsets, vectors, weights = (
        np.concatenate([getattr(kernel, table) for kernel in kernels if kernel])
        for table in ("offsets", "vectors", "weights")
    )
    return counts, offsets, vectors, weights
