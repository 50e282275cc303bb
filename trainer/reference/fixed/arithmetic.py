"""Shifts, linear forms and squared distances."""

import numpy as np

from sensorkiln.arrays import Ints
from sensorkiln.plan.fixed.linear import Linear
from sensorkiln.plan.fixed.points import Points


def rescaled(values: Ints, from_bits: int, to_bits: int) -> Ints:
    """Change the number of fraction bits."""
    return (
        values >> (from_bits - to_bits) if from_bits > to_bits else values << (to_bits - from_bits)
    )


def apply(linear: Linear, values: Ints, rows: int | slice = slice(None)) -> Ints:
    """Return the results of some rows of a linear form, with a last axis of samples."""
    biases, factors = linear.biases[rows], linear.factors[rows]
    is_summed = factors.ndim > biases.ndim
    terms = (
        np.einsum("...j,js->...s", factors, values) if is_summed else factors[..., None] * values
    )
    return (biases[..., None] + terms) >> linear.shift


def squared_distances(points: Points, stretched: Ints, rows: slice = slice(None)) -> Ints:
    """Return the distances to some of the points, as (points, samples)."""
    positions = points.positions[rows]
    total = np.zeros((len(positions), stretched.shape[1]), np.int64)
    for feature, values in enumerate(stretched):
        gap = values - positions[:, feature, None]
        gap *= gap
        gap >>= points.term_shift
        total += gap
    return total
