"""One unit's trim."""

import numpy as np

from sensorkiln.arrays import Ints
from sensorkiln.plan.fixed.trim import FixedTrim
from sensorkiln.plan.trim import FULL_SCALE


def changes(trim: FixedTrim, coefficients: Ints, scaled: Ints) -> Ints:
    """Return what each term adds to its target, for (terms, samples) of coefficients."""
    return np.array(
        [
            (
                _of_full_scale(term.biases) * own
                + _of_full_scale(term.factors * own) * scaled[source]
            )
            >> term.shift
            for term, source, own in zip(trim.terms, trim.sources, coefficients, strict=True)
        ]
    )


def _of_full_scale(values: Ints) -> Ints:
    """Divide as C does, toward zero."""
    return np.sign(values) * (np.abs(values) // FULL_SCALE)
