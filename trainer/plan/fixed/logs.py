"""Logarithms of skewed inputs, in integers."""

import numpy as np

from sensorkiln.arithmetic.integers import Word
from sensorkiln.arrays import Floats, Ints
from sensorkiln.plan.fixed.linear import Quantity
from sensorkiln.plan.fixed.proof import Proof, integers
from sensorkiln.plan.plan import Logs
from sensorkiln.plan.record import Record, require, require_table

TOLERANCE = 1e-3
"""In octaves. It is many times the error of the integer log2."""


class FixedLogs(Record, frozen=True):
    """A scaled input s becomes (log2(max(s + bias, floor)) - centre) >> shift."""

    inputs: Ints
    biases: Ints
    floors: Ints
    centres: Ints
    shift: int

    def prove(self, proof: Proof, bound: Floats, word: Word) -> Floats:
        """Return the bound on all scaled inputs afterwards. `word` is that of log2."""
        for name in ("inputs", "biases", "floors", "centres"):
            require_table(f"the logarithms' {name}", getattr(self, name), len(self.inputs))
        in_order = (np.diff(self.inputs, prepend=-1, append=len(bound)) > 0).all()
        require(in_order and self.floors.min() > 0 and 0 <= self.shift < 31, "a logarithm is wrong")
        reach = bound[self.inputs]
        proof.fits("logarithm's argument", [reach + np.abs(self.biases), self.floors], 32)
        low, high = _octaves(self.floors, self.biases + reach, word)
        ends = np.maximum(np.abs(low - self.centres), np.abs(high - self.centres))
        proof.fits("logarithm", [ends, self.centres], 32)
        result = bound.copy()
        result[self.inputs] = np.ceil(np.ldexp(ends, -self.shift)) + 1
        return result


def round_logs(
    logs: Logs, scaled: Quantity, word: Word, result: Word
) -> tuple[FixedLogs, Quantity]:
    """Return tables whose results fit `result.value_bits`, and what all inputs then stand for."""
    steps = scaled.unit[logs.inputs]
    biases = integers("logarithm's origin", (scaled.origin[logs.inputs] - logs.origins) / steps)
    floors = integers("logarithm's floor", logs.floors / steps).clip(1)
    low, high = _octaves(floors, biases + scaled.bound[logs.inputs], word)
    centres = integers("logarithm", (low + high) / 2)
    shift = max(0, int((high - low).max() * 0.51).bit_length() - result.value_bits)
    rounded = FixedLogs(logs.inputs, biases, floors, centres, shift)
    origin, unit = scaled.origin.copy(), scaled.unit.copy()
    middles = np.ldexp(centres + ((1 << shift) - 1) / 2, -word.log_bits)
    origin[logs.inputs] = logs.offsets + logs.gains * (middles + np.log2(steps))
    unit[logs.inputs] = np.ldexp(logs.gains, shift - word.log_bits)
    return rounded, Quantity(origin, unit, rounded.prove(Proof(), scaled.bound, word))


def _octaves(floors: Ints, largest: Floats, word: Word) -> tuple[Floats, Floats]:
    """Return the least and the greatest that log2 can give."""
    low, high = np.log2(floors) - TOLERANCE, np.log2(np.maximum(largest, floors)) + TOLERANCE
    return np.floor(np.ldexp(low, word.log_bits)), np.ceil(np.ldexp(high, word.log_bits))
