"""Sums in the C's order. `np.sum` and `@` add in another one, which rounds differently."""

from sensorkiln.arrays import Array


def add_products(start: Array, factors: Array, z: Array) -> Array:
    """Return start[i] + sum_j factors[i, j] z[j], as (len(start), samples)."""
    total: Array = start[:, None] + factors[:, :1] * z[0]
    for feature in range(1, len(z)):
        total += factors[:, feature, None] * z[feature]
    return total
