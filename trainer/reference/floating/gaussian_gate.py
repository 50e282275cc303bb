"""Gaussian memberships, as distances in octaves."""

from sensorkiln.arrays import Array
from sensorkiln.plan.gates import GaussianGate


def distances(gate: GaussianGate, z: Array) -> Array:
    """Return minus log2 of each rule's strength, as (rules, samples)."""
    total: Array = (gate.shifts[:, :1] + gate.slopes[:, :1] * z[0]) ** 2
    for feature in range(1, len(z)):
        total += (gate.shifts[:, feature, None] + gate.slopes[:, feature, None] * z[feature]) ** 2
    return total
