"""The types that the whole package passes around, and two helpers on arrays."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

Array = NDArray[Any]
"""An array whose element type depends on the arithmetic."""

Folds = list[tuple[Ints, Ints]]
"""Row indices to train on and to hold out. A row near a boundary may be in neither."""


class Predictor(Protocol):
    def predict(self, inputs: Floats, /) -> Floats: ...


def rms(differences: Array) -> Floats:
    """Return the root mean square of each column."""
    return np.sqrt(np.mean(np.square(differences, dtype=np.float64), axis=0))


def complete_rows(table: Array) -> Mask:
    """Mark the rows whose values are all finite."""
    return np.logical_and.reduce(np.isfinite(table), axis=1)
