"""The mode with the least recent residual."""

from collections.abc import Iterable

import numpy as np

from sensorkiln.arrays import Array
from sensorkiln.plan.gates import LEAST_DISTANCE, ResidualGate
from sensorkiln.reference.tracker import Tracker


def select(
    gate: ResidualGate, measured: Array, experts: Iterable[Array], tracker: Tracker
) -> Array:
    def errors_of(predicted: Array) -> Array:
        gaps = np.abs(measured - predicted).swapaxes(0, 1)
        return sum(gaps, start=np.array(LEAST_DISTANCE, gaps.dtype))

    predictions = np.stack(list(experts))
    return tracker.select(predictions, errors_of, lambda misfits: misfits * gate.forgetting)
