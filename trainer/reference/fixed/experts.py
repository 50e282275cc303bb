"""The local models."""

from collections.abc import Callable

import numpy as np

from sensorkiln.arrays import Ints
from sensorkiln.plan.fixed.experts import Experts, Powers, Sigmoids, Weights
from sensorkiln.plan.fixed.points import Points
from sensorkiln.reference.fixed.arithmetic import apply, squared_distances
from sensorkiln.reference.fixed.functions import exp2_minus

CACHE_ELEMENTS = 1 << 14

Kernel = Callable[[slice], Ints]


def expert_outputs(experts: Experts, z: Ints) -> Ints:
    """Return all experts' outputs, as (experts, outputs, samples)."""
    y = apply(experts.affine, z)
    for expert, outputs in enumerate(y):
        if experts.gaussian:
            points, weights = experts.gaussian
            _add_sum(outputs, weights, points.counts, expert, _gaussian(points, expert, z))
        if experts.polynomial:
            powers, weights = experts.polynomial
            _add_sum(outputs, weights, powers.counts, expert, _polynomial(powers, expert, z))
        if experts.sigmoid:
            sigmoids, weights = experts.sigmoid
            _add_sum(outputs, weights, sigmoids.counts, expert, _sigmoid(sigmoids, z))
    return np.clip(y, -experts.clamp, experts.clamp) if experts.clamp else y


def _gaussian(points: Points, expert: int, z: Ints) -> Kernel:
    stretched, word = apply(points.stretch, z, expert), points.word
    return lambda rows: exp2_minus(
        squared_distances(points, stretched, rows), points.fraction_bits, word.kernel_bits, word
    )


def _polynomial(powers: Powers, expert: int, z: Ints) -> Kernel:
    def kernel(rows: slice) -> Ints:
        power = base = apply(powers.bases, z, rows)
        for _ in range(1, powers.degrees[expert]):
            power = (power * base) >> powers.fraction_bits
        return power

    return kernel


def _sigmoid(sigmoids: Sigmoids, z: Ints) -> Kernel:
    bits = sigmoids.fraction_bits

    def kernel(rows: slice) -> Ints:
        held = np.clip(apply(sigmoids.bases, z, rows), -1 << bits, 1 << bits)
        return (held * ((3 << bits) - ((held * held) >> bits))) >> bits

    return kernel


def _add_sum(outputs: Ints, weights: Weights, counts: Ints, expert: int, kernel: Kernel) -> None:
    end = int(counts[: expert + 1].sum())
    block_size = max(1, CACHE_ELEMENTS // outputs.shape[1])
    total = np.zeros_like(outputs)
    for first in range(end - counts[expert], end, block_size):
        rows = slice(first, min(first + block_size, end))
        terms = weights.table[rows, :, None] * kernel(rows)[:, None]
        total += (terms >> weights.term_shift).sum(axis=0)
    outputs += total >> weights.shift
