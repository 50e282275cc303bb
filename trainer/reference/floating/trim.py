"""One unit's trim."""

from sensorkiln.arithmetic.floats import FloatFormat
from sensorkiln.arrays import Array, Ints
from sensorkiln.plan.trim import CONSTANT, FULL_SCALE, Trim


def changes(trim: Trim, coefficients: Ints, scaled: Array, number: FloatFormat) -> Array:
    """Return what each term adds to its target, for (terms, samples) of coefficients."""
    result: Array = number.cast(coefficients) * (trim.reaches / FULL_SCALE)[:, None]
    has_source = trim.sources != CONSTANT
    result[has_source] *= scaled[trim.sources[has_source]]
    return result
