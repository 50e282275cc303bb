"""What `load_trim` and `predict_trimmed` return."""

from collections.abc import Sequence

import numpy as np

from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Array, Ints
from sensorkiln.plan.tables import Tables
from sensorkiln.plan.trim import Trim
from sensorkiln.reference.predict import predict


def predict_trimmed(
    trim: Trim, tables: Tables, rows: Array, images: Sequence[bytes], image_of_row: Ints
) -> tuple[Array, Array]:
    """Return each row's outputs and status. With a rejected image they are the shared model's."""
    loaded = [trim.coefficients(image) for image in images]
    is_rejected = np.array([coefficients is None for coefficients in loaded])
    none = np.zeros(len(trim.targets), np.int64)
    table = np.array([none if coefficients is None else coefficients for coefficients in loaded])
    outputs, status = predict(tables, rows, trims=table[image_of_row])
    return outputs, status | is_rejected[image_of_row] * np.uint8(Status.UNCALIBRATED)
