"""The weighted mean of the experts."""

from collections.abc import Iterable

import numpy as np

from sensorkiln.arithmetic.floats import FloatFormat
from sensorkiln.arrays import Array
from sensorkiln.reference.floating.exp2 import exp2_minus


def blend(distances: Array, experts: Iterable[Array], number: FloatFormat) -> Array:
    """Weight each expert by 2^-distance, relative to the nearest rule met so far."""
    nearest = number.cast(number.ceiling)
    total = weighted = number.cast(0)
    for distance, local in zip(distances, experts, strict=True):
        gap = distance - nearest
        ratio = exp2_minus(np.abs(gap), number)
        is_nearer = gap < 0
        # Multiplying by 1 is exact, so these factors stand for the two branches of the C.
        keep, take = np.maximum(ratio, ~is_nearer), np.maximum(ratio, is_nearer)
        total = total * keep + take
        weighted = weighted * keep + local * take
        nearest = np.minimum(nearest, distance)
    return weighted * (1 / total)
