"""Gaussian memberships, as distances in octaves."""

import numpy as np

from sensorkiln.arrays import Array
from sensorkiln.plan.gates import GaussianGate


def distances(gate: GaussianGate, z: Array, combine: np.ufunc = np.add) -> Array:
    """Return minus log2 of each rule's strength, as (rules, samples).

    Adding over the features multiplies their memberships; np.maximum takes the least one.
    """
    total: Array = (gate.shifts[:, :1] + gate.slopes[:, :1] * z[0]) ** 2
    for feature in range(1, len(z)):
        gap = gate.shifts[:, feature, None] + gate.slopes[:, feature, None] * z[feature]
        combine(total, gap * gap, out=total)
    return total
