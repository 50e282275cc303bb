"""Runs a plan on independent rows, in blocks that stay in the processor's cache."""

import numpy as np

from sensorkiln.arrays import Array
from sensorkiln.plan.floating import FloatTables
from sensorkiln.reference.floating.evaluate import evaluate

BLOCK_ROWS = 8192


def predict(tables: FloatTables, rows: Array) -> tuple[Array, Array]:
    """Return the outputs, as (rows, outputs), and each row's status."""
    outputs = np.empty((len(rows), tables.plan.n_outputs), rows.dtype)
    status = np.empty(len(rows), np.uint8)
    for first in range(0, len(rows), BLOCK_ROWS):
        block = slice(first, first + BLOCK_ROWS)
        outputs.T[:, block], status[block] = evaluate(tables, np.ascontiguousarray(rows[block].T))
    return outputs, status
