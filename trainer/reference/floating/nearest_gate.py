"""The mode of the nearest exemplar."""

from collections.abc import Iterable

import numpy as np

from sensorkiln.arrays import Array
from sensorkiln.plan.gates import NearestGate
from sensorkiln.reference.floating.arithmetic import squared_distances


def select(gate: NearestGate, z: Array, experts: Iterable[Array]) -> Array:
    nearest = squared_distances(gate.exemplars, z * gate.stretch[:, None]).argmin(axis=0)
    modes = gate.modes[nearest]
    return np.take_along_axis(np.stack(list(experts)), modes[None, None], axis=0)[0, ...]
