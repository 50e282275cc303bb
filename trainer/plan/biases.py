"""A correction's constants, rounded for an arithmetic."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sensorkiln.arithmetic.integers import MAX_COUNT
from sensorkiln.arrays import Array, Ints
from sensorkiln.plan.correction import GAIN_BITS
from sensorkiln.plan.floating import FloatTables
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.tables import Tables


@dataclass(frozen=True)
class FloatBias:
    gain: np.floating[Any]
    largest: Array
    negligible: Array
    """A smaller bias becomes zero, so that a decaying one never turns subnormal."""
    limits: Array
    finite: Array
    """A lab value is held within this range first, so that nothing overflows."""


@dataclass(frozen=True)
class FixedBias:
    gain: int
    """In GAIN_BITS fraction bits."""
    largest: Ints
    limits: Ints


def round_bias(interface: Interface, tables: Tables) -> FloatBias | FixedBias:
    assert interface.correction
    spans = [signal.span for signal in interface.outputs]
    gain, largest = interface.correction.gain, interface.correction.largest_biases(spans)
    if not isinstance(tables, FloatTables):
        counts = np.rint(largest / tables.output_resolutions).clip(1, MAX_COUNT).astype(np.int64)
        return FixedBias(round(gain * 2**GAIN_BITS), counts, tables.outputs.limits)
    number = tables.number
    finite = number.cast([-4 * number.ceiling, 4 * number.ceiling])
    negligible = np.ldexp(spans, -number.fraction_bits - 8)
    return FloatBias(
        gain=number.real(gain),
        largest=number.cast(np.clip(largest, negligible, number.ceiling)),
        negligible=number.cast(negligible),
        limits=np.tile(finite, (len(spans), 1)) if tables.limits is None else tables.limits,
        finite=finite,
    )
