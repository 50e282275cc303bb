"""2^-t and log2, by interpolation in tables."""

import numpy as np

from sensorkiln.arithmetic.integers import Word
from sensorkiln.arrays import Ints
from sensorkiln.reference.fixed.arithmetic import rescaled


def interpolate(table: Ints, fraction: Ints, word: Word) -> Ints:
    """Return a falling, convex function of the low `log_bits` of `fraction`, in `fine_bits`."""
    index = (fraction >> word.step_bits) & ((1 << word.index_bits) - 1)
    step = fraction & ((1 << word.step_bits) - 1)
    entries: Ints = table.take(index)
    drops: Ints = (-np.diff(table)).take(index)
    if word.bits == 16:
        return (entries << word.step_bits) - drops * step
    bends: Ints = np.diff(table, 2).take(index)
    slopes = drops + ((bends * ((1 << word.step_bits) - step)) >> (word.step_bits + 1))
    return entries - ((slopes * step) >> word.step_bits)


def exp2_minus(t: Ints, t_bits: int, result_bits: int, word: Word) -> Ints:
    """Return 2^-t for t >= 0, which is 0 from t = result_bits on."""
    is_near = (t >> t_bits) < result_bits
    t = rescaled(t * is_near, t_bits, word.log_bits)
    octaves = (t >> word.log_bits) + (word.fine_bits - result_bits)
    return (interpolate(word.exp2_table, t, word) >> octaves) * is_near


def log2(x: Ints, word: Word) -> Ints:
    """Return log2(x) for x >= 1, in `log_bits`."""
    exponent = np.frexp(x)[1].astype(np.int64) - 1
    exponent -= (x >> exponent) == 0  # Beyond 2^53, the float may have been rounded up.
    fraction = (x << (62 - exponent)) >> (62 - word.log_bits)
    fall = interpolate(word.log2_table, fraction, word) >> (word.fine_bits - word.log_bits)
    return ((exponent + 1) << word.log_bits) - fall
