"""Sums in the C's order. `np.sum` and `@` add in another one, which rounds differently."""

import numpy as np

from sensorkiln.arrays import Array


def add_products(start: Array, factors: Array, z: Array) -> Array:
    """Return start[i] + sum_j factors[i, j] z[j], as (len(start), samples)."""
    total: Array = start[:, None] + factors[:, :1] * z[0]
    for feature in range(1, len(z)):
        total += factors[:, feature, None] * z[feature]
    return total


def squared_distances(points: Array, z: Array) -> Array:
    """Return |z - points[i]|^2, as (len(points), samples)."""
    total: Array = (z[0] - points[:, :1]) ** 2
    gap = np.empty_like(total)
    for feature in range(1, len(z)):
        np.subtract(z[feature], points[:, feature, None], out=gap)
        gap *= gap
        total += gap
    return total
