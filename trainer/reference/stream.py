"""What a sequence of calls to `reset` and `step` returns."""

import numpy as np

from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Array, Ints, Mask
from sensorkiln.plan.interface import MAX_LAG, Interface
from sensorkiln.plan.tables import Tables
from sensorkiln.reference.predict import BLOCK_ROWS, predict
from sensorkiln.reference.tracker import Tracker


def run(interface: Interface, tables: Tables, rows: Array, restarts: Mask) -> tuple[Array, Array]:
    """Return the outputs and status of one call per row, reset at the start and at restarts."""
    if not interface.has_state:
        return predict(tables, rows)
    since_restart = _steps_since(restarts | (np.arange(len(rows)) == 0))
    invalid = ~tables.valid(rows)
    invalid[np.ix_(since_restart == 0, interface.fed_back)] = False
    warming_up = since_restart < interface.warm_up
    for signal, depth in enumerate(interface.depths):
        warming_up[1:] |= _steps_since(invalid[:-1, signal]) < depth
    status = warming_up * np.uint8(Status.WARMING_UP)
    status |= invalid.any(axis=1) * np.uint8(Status.INVALID_INPUT)

    outputs = np.full((len(rows), len(interface.outputs)), tables.missing, rows.dtype)
    signals, ages = [tap.signal for tap in interface.taps], np.array(interface.ages)
    ready = np.flatnonzero(status == 0)
    tracker = Tracker.over(ready, since_restart[ready])
    for first in range(0, len(ready), BLOCK_ROWS):
        steps = ready[first : first + BLOCK_ROWS]
        windows = rows[steps[:, None] - ages, signals]
        outputs[steps], status[steps] = predict(tables, windows, tracker)
    return outputs, status


def _steps_since(events: Mask) -> Ints:
    """Count the steps since the latest event, which is at least any lag if there was none."""
    steps = np.arange(len(events))
    return steps - np.maximum.accumulate(np.where(events, steps, -MAX_LAG))
