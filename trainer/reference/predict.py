"""Runs a plan on rows of its inputs, in blocks that stay in the processor's cache."""

import numpy as np

from sensorkiln.arrays import Array, Ints
from sensorkiln.plan.floating import FloatTables
from sensorkiln.plan.tables import Tables
from sensorkiln.reference.fixed.evaluate import evaluate as evaluate_counts
from sensorkiln.reference.floating.evaluate import evaluate as evaluate_floats
from sensorkiln.reference.tracker import Tracker

BLOCK_ROWS = 8192


def predict(
    tables: Tables, rows: Array, tracker: Tracker | None = None, trims: Ints | None = None
) -> tuple[Array, Array]:
    """Return the outputs, as (rows, outputs), and each row's status.

    Only a plan that tracks modes looks at earlier rows. Without a tracker, they follow each other.
    `trims` are the coefficients of each row's unit.
    """
    tracker = tracker or Tracker.over(np.arange(len(rows)), np.arange(len(rows)))
    outputs = np.empty((len(rows), tables.n_outputs), rows.dtype)
    status = np.empty(len(rows), np.uint8)
    for first in range(0, len(rows), BLOCK_ROWS):
        block = slice(first, first + BLOCK_ROWS)
        inputs = np.ascontiguousarray(rows[block].T)
        own = None if trims is None else trims[block].T
        outputs.T[:, block], status[block] = (
            evaluate_floats(tables, inputs, tracker, own)
            if isinstance(tables, FloatTables)
            else evaluate_counts(tables, inputs, tracker, own)
        )
    return outputs, status
