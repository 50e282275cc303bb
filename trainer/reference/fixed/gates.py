"""Each gate's way from the experts' outputs to y."""

import numpy as np

from sensorkiln.arithmetic.integers import Word
from sensorkiln.arrays import Ints
from sensorkiln.plan.fixed.gates import FORGETTING_BITS, CMeans, Gaussian, Nearest, Residual, Type2
from sensorkiln.reference.fixed.arithmetic import apply, rescaled, squared_distances
from sensorkiln.reference.fixed.functions import exp2_minus, log2
from sensorkiln.reference.tracker import Tracker


def blend(distances: Ints, fraction_bits: int, local: Ints, weight_bits: int, word: Word) -> Ints:
    """Return the mean of the experts, weighted by 2^-distance."""
    excess = distances - distances.min(axis=0)
    return _weighted_mean(exp2_minus(excess, fraction_bits, weight_bits, word), local)


def blend_by_division(gate: CMeans, z: Ints, local: Ints, weight_bits: int) -> Ints:
    """Return the mean of the experts, weighted by 1 / distance in 32 unsigned bits."""
    distances = _centre_distances(gate, z)
    _, dropped = np.frexp(distances.min(axis=0) >> (32 - weight_bits))
    divisors = distances >> dropped
    return _weighted_mean((divisors.min(axis=0) << weight_bits) // divisors, local)


def _weighted_mean(weights: Ints, local: Ints) -> Ints:
    """Round half away from zero."""
    total, weighted = weights.sum(axis=0), np.einsum("rs,ros->os", weights, local)
    return np.sign(weighted) * ((np.abs(weighted) + (total >> 1)) // total)


def gaussian_distances(gate: Gaussian, z: Ints, least_membership: bool = False) -> Ints:
    combine = np.max if least_membership else np.sum
    rules = range(len(gate.gaps.biases))
    return np.array([combine(apply(gate.gaps, z, rule) ** 2, axis=0) for rule in rules])


def type2_distances(gate: Type2, z: Ints, word: Word) -> Ints:
    bits, density_bits = gate.fraction_bits, min(gate.density_bits, word.kernel_bits)
    squares = [
        (apply(gate.whitening, z, rule) ** 2).sum(axis=0) for rule in range(len(gate.floors))
    ]
    mixture = gate.floors[:, None] + np.array(squares)
    mixture -= mixture.min(axis=0)
    total = exp2_minus(mixture, bits, density_bits, word).sum(axis=0)
    log_total = np.maximum(log2(total, word) - (density_bits << word.log_bits), 0)
    secondary = mixture + rescaled(log_total, word.log_bits, bits) + gate.log_weights[:, None]
    return np.maximum(gaussian_distances(gate.primary, z, gate.least_primary), secondary)


def _centre_distances(gate: CMeans, z: Ints) -> Ints:
    return squared_distances(gate.centres, apply(gate.centres.stretch, z, 0)) + 1


def cmeans_distances(gate: CMeans, z: Ints, word: Word) -> Ints:
    squared = _centre_distances(gate, z)
    distances = log2(squared, word)
    if gate.b_squared:
        log_s = log2(squared + gate.b_squared, word) >> 1
        log_b = log2(np.array([gate.b_squared]), word) >> 1
        ratio = exp2_minus(np.maximum(log_s - log_b, 0), word.log_bits, word.log_bits, word)
        distances -= log_s + log2(ratio + (1 << word.log_bits), word)
    return distances


def select_nearest(gate: Nearest, z: Ints, local: Ints) -> Ints:
    distances = squared_distances(gate.exemplars, apply(gate.exemplars.stretch, z, 0))
    modes = gate.modes[distances.argmin(axis=0)]
    return np.take_along_axis(local, modes[None, None], axis=0)[0, ...]


def select_by_residual(gate: Residual, measured: Ints, local: Ints, tracker: Tracker) -> Ints:
    in_y = apply(gate.measured, measured)
    return tracker.select(
        local,
        lambda predicted: np.abs(in_y - predicted).sum(axis=1),
        lambda misfits: (misfits * gate.forgetting) >> FORGETTING_BITS,
    )
