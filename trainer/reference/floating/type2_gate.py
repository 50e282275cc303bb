"""Type-2 memberships, as distances in octaves."""

import numpy as np

from sensorkiln.arithmetic.floats import FloatFormat
from sensorkiln.arrays import Array
from sensorkiln.plan.gates import Type2Gate
from sensorkiln.reference.floating import gaussian_gate
from sensorkiln.reference.floating.arithmetic import add_products
from sensorkiln.reference.floating.exp2 import exp2_minus
from sensorkiln.reference.floating.log2 import log2


def distances(gate: Type2Gate, z: Array, number: FloatFormat) -> Array:
    """Return minus log2 of each rule's strength, as (rules, samples)."""
    mixture = gate.floors[:, None]
    for row in range(len(z)):
        gap = add_products(gate.shifts[:, row], gate.whitening[:, row], z[: row + 1])
        mixture = mixture + gap * gap
    mixture -= mixture.min(axis=0)
    total = sum(exp2_minus(mixture, number), start=number.cast(0))
    secondary = (mixture + log2(total, number)) + gate.log_weights[:, None]
    primary = gaussian_gate.distances(gate.primary, z, np.maximum if gate.least_primary else np.add)
    return np.where(secondary > primary, secondary, primary)
