"""2^-t without libm."""

import numpy as np

from sensorkiln.arithmetic.exp2 import STEPS, exp2_constants
from sensorkiln.arithmetic.floats import FloatFormat
from sensorkiln.arrays import Array


def exp2_minus(t: Array, number: FloatFormat) -> Array:
    """Return 2^-t for t >= 0."""
    constants = exp2_constants(number)
    t = np.minimum(t, constants.cutoff)
    rounded = t + constants.rounder
    steps = rounded.view(number.unsigned)
    remainder = t - (rounded - constants.rounder)
    entry = constants.table.take(steps.view(number.signed) & (STEPS - 1))
    coarse = (entry - (steps << constants.shift)).view(number.real)
    series = constants.coefficients[0] * remainder
    for coefficient in constants.coefficients[1:]:
        series += coefficient
        series *= remainder
    series *= coarse
    series += coarse
    series *= steps < constants.cutoff_bits
    return series
