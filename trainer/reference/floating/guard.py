"""Checks the inputs, holds them within the safe range and scales them."""

import numpy as np

from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Array
from sensorkiln.plan.floating import FloatTables


def guard(tables: FloatTables, inputs: Array) -> tuple[Array, Array]:
    """Return the scaled inputs and each sample's status."""
    valid = np.isfinite(inputs)
    rank = tables.number.rank(inputs)
    outside = valid & ((rank < tables.trusted[:, :1]) | (rank > tables.trusted[:, 1:]))
    status: Array = np.zeros(inputs.shape[1], np.uint8)
    status |= outside.any(axis=0) * np.uint8(Status.OUTSIDE_TRAINING)
    status |= ~valid.all(axis=0) * np.uint8(Status.INVALID_INPUT)
    floor, ceiling = tables.saturation[:, :1], tables.saturation[:, 1:]
    held = np.clip(np.where(valid, inputs, floor), floor, ceiling)
    scale = tables.plan.scale
    return (held - scale.offset[:, None]) * scale.gain[:, None], status
