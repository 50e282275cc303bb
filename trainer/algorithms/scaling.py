"""Taking units and offsets out of columns."""

import numpy as np

from sensorkiln.arrays import Floats


def standardise(columns: Floats) -> tuple[Floats, Floats, Floats]:
    """Return (columns - mean) / spread, the means and the spreads.

    A column that varies only in its last bits counts as constant, and becomes exactly zero.
    """
    low, high = columns.min(axis=0), columns.max(axis=0)
    magnitude = np.maximum(np.abs(low), np.abs(high))
    span = high - low
    constant = span <= np.maximum(4 * np.spacing(magnitude), np.finfo(float).tiny)
    span[constant] = np.maximum(magnitude[constant], 1.0)

    # Moments are taken on [0, 1], where no offset cancels and no square overflows.
    scaled = columns - low
    scaled /= span
    scaled[:, constant] = 0.0
    mean = scaled.mean(axis=0)
    scaled -= mean
    spread = np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / len(scaled))
    spread[constant] = 1.0
    scaled /= spread
    return scaled, low + mean * span, spread * span
