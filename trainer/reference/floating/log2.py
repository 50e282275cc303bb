"""log2 without libm."""

from sensorkiln.arithmetic.floats import FloatFormat
from sensorkiln.arithmetic.log2 import log2_constants
from sensorkiln.arrays import Array


def log2(x: Array, number: FloatFormat) -> Array:
    """Return log2(x) for a normal x > 0."""
    constants, bits = log2_constants(number), x.view(number.unsigned)
    biased = (bits + constants.carry) >> number.fraction_bits
    mantissa = (bits - (biased << number.fraction_bits) + number.bits(1)).view(number.real)
    s = (mantissa - 1) / (mantissa + 1)
    series = constants.coefficients[0]
    for coefficient in constants.coefficients[1:]:
        series = coefficient + series * (s * s)
    return number.cast(biased.view(number.signed) - constants.bias) + series * s
