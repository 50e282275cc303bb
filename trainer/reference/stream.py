"""What a sequence of calls to `reset`, `step` and `correct` returns."""

from typing import NamedTuple

import numpy as np

from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Array, Ints, Mask
from sensorkiln.plan.interface import MAX_LAG, Interface
from sensorkiln.plan.tables import Tables
from sensorkiln.reference.correction import Assays, correct
from sensorkiln.reference.free_run import free_run
from sensorkiln.reference.predict import BLOCK_ROWS, predict
from sensorkiln.reference.tracker import Tracker


class Replay(NamedTuple):
    outputs: Array
    status: Array
    verdicts: Array
    """The status of each call to `correct`."""


def run(interface: Interface, tables: Tables, rows: Array, restarts: Mask) -> tuple[Array, Array]:
    """Return the outputs and status of one call per row, reset at the start and at restarts."""
    if not interface.has_state:
        return predict(tables, rows)
    since_restart = _since_restart(restarts)
    invalid = ~tables.valid(rows)
    is_unread = (since_restart == 0) | (interface.feedback == "predicted")
    invalid[np.ix_(is_unread, interface.fed_back)] = False
    warming_up = since_restart < interface.warm_up
    for signal, depth in enumerate(interface.depths):
        warming_up[1:] |= _steps_since(invalid[:-1, signal]) < depth
    status = warming_up * np.uint8(Status.WARMING_UP)
    status |= invalid.any(axis=1) * np.uint8(Status.INVALID_INPUT)

    outputs = np.full((len(rows), len(interface.outputs)), tables.missing, rows.dtype)
    if interface.feedback == "predicted":
        free_run(interface, tables, rows, since_restart, status == 0, outputs, status)
        return outputs, status
    signals, ages = [tap.signal for tap in interface.taps], np.array(interface.ages)
    ready = np.flatnonzero(status == 0)
    tracker = Tracker.over(ready, since_restart[ready])
    for first in range(0, len(ready), BLOCK_ROWS):
        steps = ready[first : first + BLOCK_ROWS]
        windows = rows[steps[:, None] - ages, signals]
        outputs[steps], status[steps] = predict(tables, windows, tracker)
    return outputs, status


def replay(
    interface: Interface, tables: Tables, rows: Array, restarts: Mask, assays: Assays
) -> Replay:
    """As `run`, for a model with a correction, with calls to `correct` between the steps."""
    outputs, status = run(interface, tables, rows, restarts)
    outputs, flags, verdicts = correct(interface, tables, outputs, _since_restart(restarts), assays)
    return Replay(outputs, status | flags, verdicts)


def _since_restart(restarts: Mask) -> Ints:
    return _steps_since(restarts | (np.arange(len(restarts)) == 0))


def _steps_since(events: Mask) -> Ints:
    """Count the steps since the latest event, which is at least any lag if there was none."""
    steps = np.arange(len(events))
    return steps - np.maximum.accumulate(np.where(events, steps, -MAX_LAG))
