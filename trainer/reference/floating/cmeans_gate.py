"""Fuzzy c-means memberships, plain or under the multiquadric kernel."""

from collections.abc import Iterable

from sensorkiln.arithmetic.floats import FloatFormat
from sensorkiln.arithmetic.square_root import root_constants
from sensorkiln.arrays import Array
from sensorkiln.plan.gates import LEAST_DISTANCE, CMeansGate
from sensorkiln.reference.floating.arithmetic import squared_distances


def blend(gate: CMeansGate, z: Array, experts: Iterable[Array], number: FloatFormat) -> Array:
    squared = squared_distances(gate.centres, z) + LEAST_DISTANCE
    b = gate.softness
    strengths = (square_root(squared + b * b, number) + b if b else 1) / squared
    total = weighted = number.cast(0)
    for strength, local in zip(strengths, experts, strict=True):
        total = total + strength
        weighted = weighted + local * strength
    return weighted * (1 / total)


def square_root(x: Array, number: FloatFormat) -> Array:
    constants = root_constants(number)
    root: Array = ((x.view(number.unsigned) >> 1) + constants.half_one).view(number.real)
    for _ in range(constants.n_steps):
        root = (root + x / root) * 0.5
    return root
