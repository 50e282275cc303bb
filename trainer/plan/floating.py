"""Rounds a plan for float32 or float64, and shows that nothing in it can overflow."""

from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np

from sensorkiln.arithmetic.floats import FloatFormat
from sensorkiln.arrays import Array, Floats, Mask
from sensorkiln.errors import CheckFailed
from sensorkiln.plan.experts import Expert, GaussianSum, SigmoidSum
from sensorkiln.plan.gates import LEAST_DISTANCE, MAX_FORGETTING, CMeansGate
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.plan import Plan, Scaling
from sensorkiln.plan.record import Record

REACHES = (1024.0, 32.0, 1.0)
"""How many training spans beyond its range an input may go. The first that is safe is used."""

Part = TypeVar("Part")


@dataclass(frozen=True)
class FloatTables:
    """Every number that the reference and the C compute with, in their format."""

    number: FloatFormat
    plan: Plan
    trusted: Array
    """(plan inputs, 2): the ranks between which an input raises no flag."""
    saturation: Array
    """(plan inputs, 2): the values beyond which an input is held."""
    limits: Array | None
    """(outputs, 2), or None if no output is limited."""

    @property
    def c_type(self) -> str:
        return self.number.c_type

    @property
    def missing(self) -> np.floating[Any]:
        return self.number.real(np.nan)

    @property
    def n_outputs(self) -> int:
        return self.plan.n_outputs

    def encode(self, values: Floats, signals: list[int] | slice = slice(None)) -> Array:
        return self.number.cast(values)

    def encode_outputs(self, values: Floats) -> Array:
        return self.number.cast(values)

    def decode(self, outputs: Array) -> Array:
        return outputs

    def valid(self, values: Array) -> Mask:
        return np.isfinite(values)


def round_to_float(plan: Plan, interface: Interface, number: FloatFormat) -> FloatTables:
    signals = interface.tap_signals
    for reach in REACHES:
        saturation = np.array([signal.widened(reach) for signal in signals])
        if _fits(plan, saturation, number):
            break
    else:
        raise CheckFailed(
            f"the model's numbers are too large or too small for {number.name}; "
            "use --arithmetic float64, or units that bring the signals nearer to 1"
        )
    trained = np.array([(signal.low, signal.high) for signal in signals])
    trusted = np.clip(trained, saturation[:, :1], saturation[:, 1:])
    no_limits = (-number.ceiling, number.ceiling)
    limits = np.clip([signal.limits or no_limits for signal in interface.outputs], *no_limits)
    absorbing = msgspec.structs.replace(
        plan,
        scale=_absorbing(plan.scale, 1 / plan.scale.gain, number),
        unscale=_absorbing(plan.unscale, plan.unscale.gain, number),
    )
    return FloatTables(
        number=number,
        plan=_rounded(absorbing, number),
        trusted=number.rank(number.cast(trusted)),
        saturation=_rounded(saturation, number),
        limits=_rounded(limits, number) if any(s.limits for s in interface.outputs) else None,
    )


def _absorbing(scaling: Scaling, spread: Floats, number: FloatFormat) -> Scaling:
    """Move offsets away from zero, by less than the format resolves within the signal's spread.

    A subnormal that meets such an offset vanishes in the sum, whether or not the chip flushes
    it to zero first. The sum is also never -0.
    """
    least = np.ldexp(spread, -number.fraction_bits - 4)
    return Scaling(np.where(np.abs(scaling.offset) < least, least, scaling.offset), scaling.gain)


def _rounded(part: Part, number: FloatFormat) -> Part:
    """Round every table inside a record. Subnormals become zero, as some chips would read them."""
    result: Any = part
    if isinstance(part, Record):
        result = type(part)(
            **{key: _rounded(field, number) for key, field in msgspec.structs.asdict(part).items()}
        )
    elif isinstance(part, tuple):
        result = tuple(_rounded(member, number) for member in part)
    elif isinstance(part, np.ndarray) and part.dtype.kind == "f":
        result = number.cast(np.where(np.abs(part) < np.finfo(number.real).tiny, 0.0, part))
    elif isinstance(part, float):
        result = number.real(part)
    rounded: Part = result
    return rounded


def _fits(plan: Plan, saturation: Floats, number: FloatFormat) -> bool:
    """Tell whether all intermediates stay below the format's ceiling for saturated inputs."""
    gains = np.concatenate([plan.scale.gain, plan.unscale.gain])
    with np.errstate(over="ignore", invalid="ignore"):
        # Every bound is at least 1, so that it also covers the tables that it multiplies.
        z = 1 + np.abs(saturation.T - plan.scale.offset).max(axis=0) * plan.scale.gain
        bounds = [np.abs(saturation), np.abs(plan.scale.offset), z.copy(), gains**2, gains**-2]
        trimmed = np.zeros(plan.n_inputs + plan.n_outputs)
        if trim := plan.trim:
            np.add.at(trimmed, trim.targets, trim.reaches * np.append(z, 1)[trim.sources])
            z += trimmed[: plan.n_inputs]
            bounds.append(z.copy())
        if logs := plan.logs:
            shifted = z[logs.inputs] + np.abs(logs.origins) + logs.floors
            bounds.append(shifted)
            octaves = np.maximum(np.log2(shifted), -np.log2(logs.floors))
            z[logs.inputs] = 1 + np.abs(logs.offsets) + logs.gains * (1 + octaves)
        if plan.projection is not None:
            z = 1 + np.abs(plan.projection) @ z
        if plan.gate:
            bounds.append(2 * plan.gate.largest_distance(z))
        features = z[: plan.n_features]
        y = 1 + sum(_largest_output(expert, features, bounds) for expert in plan.experts)
        if isinstance(plan.gate, CMeansGate):
            bounds.append(y * (1 + 2 * (plan.gate.softness or 0)) / LEAST_DISTANCE)
        if plan.tracks_modes:
            bounds.append((y + z[plan.n_features :]) * plan.n_outputs / (1 - MAX_FORGETTING))
        y = y + trimmed[plan.n_inputs :]
        bounds += [z, y, np.abs(plan.unscale.offset) + plan.unscale.gain * y]
        return all((bound < number.ceiling).all() for bound in bounds)


def _largest_output(expert: Expert, z: Floats, bounds: list[Floats]) -> Floats:
    """Bound an expert's outputs for features up to z, and add its intermediates to `bounds`."""
    largest = np.abs(expert.intercepts)
    if expert.slopes is not None:
        largest = largest + np.abs(expert.slopes) @ z
    if kernel := expert.kernel:
        if isinstance(kernel, GaussianSum):
            bounds.append(((np.abs(kernel.stretch) * z + np.abs(kernel.vectors)) ** 2).sum(axis=1))
            values = np.ones(len(kernel.vectors))
        else:
            values = np.maximum(np.abs(kernel.offsets) + np.abs(kernel.vectors) @ z, 1)
            if isinstance(kernel, SigmoidSum):
                bounds.append(values)
                values = np.full(len(values), 2.0)
            else:
                values **= kernel.degree
                bounds.append(values)
        largest = largest + values @ np.abs(kernel.weights)
    return largest
