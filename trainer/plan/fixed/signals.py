"""Counts in and counts out: resolutions, ranges, and the first and last step of the plan."""

import math

import numpy as np

from sensorkiln.arithmetic.integers import MAX_COUNT, Word
from sensorkiln.arrays import Floats, Ints
from sensorkiln.plan.fixed.linear import Quantity
from sensorkiln.plan.fixed.proof import Overflow, Proof, integers
from sensorkiln.plan.interface import Signal
from sensorkiln.plan.plan import Scaling
from sensorkiln.plan.record import Record, require, require_table

INPUT_MARGIN = 1.0
"""Without a range from the user, an input saturates this many spans beyond its training range."""
OUTPUT_MARGIN = 8.0
COUNTS_PER_SPAN = {16: 3e4, 32: 1e7}
"""A default resolution is the largest power of ten that gives at least this many."""


class Inputs(Record, frozen=True):
    """scaled = ((count - centre) * gain) >> shift, for a count held within `saturation`."""

    trusted: Ints
    saturation: Ints
    centres: Ints
    gains: Ints
    shifts: Ints

    def prove(self, proof: Proof, n_inputs: int) -> Floats:
        """Return a bound on the scaled inputs, whatever int32_t comes in."""
        for name in ("trusted", "saturation"):
            require_table(f"the inputs' {name} range", getattr(self, name), n_inputs, 2)
        for name in ("centres", "gains", "shifts"):
            require_table(f"the inputs' {name}", getattr(self, name), n_inputs)
        nested = np.column_stack([self.saturation[:, 0], self.trusted, self.saturation[:, 1]])
        proof.fits("input", np.column_stack([nested, self.centres, self.gains]), 32)
        require((np.diff(nested) >= 0).all(), "an input's ranges are not nested")
        require(
            0 <= self.shifts.min() <= self.shifts.max() < 31, "an input's shift is out of range"
        )
        reach = np.abs(self.saturation.T - self.centres).max(axis=0) * np.abs(self.gains).clip(1)
        proof.fits("scaled input", reach, 32)
        return np.ceil(reach / 2.0**self.shifts)


class Outputs(Record, frozen=True):
    """count = base + (y - y_range[0]) * multiplier, or a limit for a y beyond `y_range`."""

    y_range: Ints
    bases: Ints
    multipliers: Ints
    limits: Ints

    def prove(self, proof: Proof, n_outputs: int) -> None:
        for name in ("y_range", "limits"):
            require_table(f"the outputs' {name}", getattr(self, name), n_outputs, 2)
        for name in ("bases", "multipliers"):
            require_table(f"the outputs' {name}", getattr(self, name), n_outputs)
        tables = np.column_stack([self.y_range, self.limits, self.bases, self.multipliers])
        proof.fits("output's tables", tables, 32)
        require(self.multipliers.min() > 0, "an output's multiplier is not positive")
        rise = (self.y_range[:, 1] - self.y_range[:, 0]) * self.multipliers.astype(float)
        proof.fits("output's rise", rise, 32)
        proof.fits("output", self.bases + rise, 32)
        floors, ceilings = self.limits.T
        is_within = (floors <= self.bases) & (self.bases + rise <= ceilings)
        require((is_within & (floors < ceilings)).all(), "an output can pass its limits")


def resolution_of(signal: Signal, word: Word) -> float:
    """Return the user's resolution, or a power of ten that is fine enough and leaves room."""
    if signal.resolution:
        return signal.resolution
    floor, ceiling = signal.widened(OUTPUT_MARGIN)
    finest = max(abs(floor), abs(ceiling), ceiling - floor) / MAX_COUNT
    span = min(signal.span, ceiling - floor)
    exponent = max(
        math.floor(math.log10(span / COUNTS_PER_SPAN[word.bits])), math.ceil(math.log10(finest))
    )
    return float(f"1e{exponent}")


def to_counts(values: Floats, resolutions: Floats | float) -> Floats:
    with np.errstate(over="ignore"):
        return np.rint(values / resolutions)


def round_inputs(
    signals: list[Signal], resolutions: Floats, scale: Scaling, bits: int
) -> tuple[Inputs, Quantity]:
    """Return the tables that bring counts within 2^bits, and what the results stand for."""
    saturation = _range_in_counts(signals, resolutions, INPUT_MARGIN)
    trained = to_counts(np.array([(s.low, s.high) for s in signals]), resolutions[:, None])
    trusted = np.clip(trained, saturation[:, :1], saturation[:, 1:]).astype(np.int64)
    centres = saturation.sum(axis=1) // 2
    reach, room = saturation[:, 1] - centres, (1 << bits) - 1
    gains = np.maximum(room // reach, 1)
    shifts = np.array([((int(counts) - 1) // room).bit_length() for counts in reach])
    inputs = Inputs(trusted, saturation, centres, gains, shifts)
    # The shift rounds down, so a result stands for the middle of the counts that give it.
    middles = (centres + (2.0**shifts - 1) / 2) * resolutions
    unit = resolutions * scale.gain * 2.0**shifts / gains
    origin = (middles - scale.offset) * scale.gain
    return inputs, Quantity(origin, unit, inputs.prove(Proof(), len(signals)))


def round_outputs(
    signals: list[Signal], resolutions: Floats, unscale: Scaling, least_unit: float
) -> tuple[Outputs, Floats, Floats]:
    """Return tables for a y whose step is a whole number of counts, with y's origin and unit."""
    limits = _range_in_counts(signals, resolutions, OUTPUT_MARGIN)
    for signal, (floor, ceiling) in zip(signals, limits, strict=True):
        if ceiling - floor > MAX_COUNT:
            raise Overflow(f"the range of {signal.name!r} is wider than {MAX_COUNT} counts")
    zero = integers("output's offset", unscale.offset / resolutions)
    multipliers = integers("output's step", least_unit * unscale.gain / resolutions).clip(1)
    first = -((zero - limits[:, 0]) // multipliers)
    last = (limits[:, 1] - zero) // multipliers
    outputs = Outputs(
        np.column_stack([first, last]), zero + first * multipliers, multipliers, limits
    )
    origin = (zero * resolutions - unscale.offset) / unscale.gain
    return outputs, origin, multipliers * resolutions / unscale.gain


def _range_in_counts(signals: list[Signal], resolutions: Floats, margin: float) -> Ints:
    """Return each signal's range, of which a default margin is cut to what int32_t holds."""
    ranges = []
    for signal, resolution in zip(signals, resolutions, strict=True):
        low, high = to_counts(np.array(signal.widened(0)), resolution)
        if max(-low, high) > MAX_COUNT:
            raise Overflow(
                f"{signal.name!r} does not fit int32_t at a resolution of {resolution:g}"
            )
        spare = (
            0
            if signal.limits
            else min(margin * signal.span / resolution, max(MAX_COUNT - (high - low), 0) / 2)
        )
        low, high = (
            max(low - math.floor(spare), -MAX_COUNT),
            min(high + math.floor(spare), MAX_COUNT),
        )
        if low == high:
            raise Overflow(f"{signal.name!r} does not move at a resolution of {resolution:g}")
        ranges.append((low, high))
    return np.array(ranges, np.int64)
