"""Finding the inputs that a logarithm would spread out more evenly."""

import numpy as np

from sensorkiln.arrays import Floats, Ints

LEAST_SKEW = 0.8
GAPS = np.geomspace(0.02, 2.0, 9)
"""How far below an input's least value its logarithm may start, in standard deviations."""


def log_origins(inputs: Floats) -> tuple[Ints, Floats]:
    """Return the standardised columns with a long upper tail, and the origins that cure it best."""
    columns, origins = [], []
    for index in np.flatnonzero(_skew(inputs) > LEAST_SKEW):
        column = inputs[:, index]
        tried = column.min() - GAPS
        skews = np.abs(_skew(np.log(column[:, None] - tried)))
        # Nothing changes the skew of a column with two levels.
        if skews.min() < 0.7 * _skew(column[:, None])[0]:
            columns.append(index)
            origins.append(tried[skews.argmin()])
    return np.array(columns, dtype=np.int64), np.array(origins)


def _skew(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    squares = centred * centred
    return (squares * centred).mean(axis=0) / (squares.mean(axis=0) + 1e-12) ** 1.5
