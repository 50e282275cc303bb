"""What calls to `correct` do to the outputs of later steps."""

from dataclasses import dataclass

import numpy as np

from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Array, Ints
from sensorkiln.plan.biases import FixedBias, FloatBias, round_bias
from sensorkiln.plan.correction import GAIN_BITS
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.tables import Tables


@dataclass(frozen=True)
class Assays:
    """Calls to `correct`, in their order. Each follows the step in `steps`, whose age is 0."""

    steps: Ints
    ages: Ints
    values: Array
    """(calls, outputs) in the C's type, as `tables.encode_outputs` gives them."""


def correct(
    interface: Interface, tables: Tables, outputs: Array, since_restart: Ints, assays: Assays
) -> tuple[Array, Array, Array]:
    """Return the corrected outputs, the flags that each step gains, and each call's status."""
    assert interface.correction
    rule = round_bias(interface, tables)
    biases = np.zeros_like(outputs)
    verdicts = np.zeros(len(assays.steps), np.uint8)
    recordings = np.cumsum(since_restart == 0)
    ends = np.append(assays.steps[1:], len(outputs))
    bias, recording = np.zeros_like(outputs[0]), 0
    for call, (step, age, lab) in enumerate(
        zip(assays.steps, assays.ages, assays.values, strict=True)
    ):
        if recordings[step] != recording:
            bias, recording = np.zeros_like(bias), recordings[step]
        is_stored = age <= min(since_restart[step], interface.correction.max_age)
        predicted = outputs[step - age * is_stored]
        given = tables.valid(lab)
        usable = given & tables.valid(predicted) & is_stored
        moved, is_near = _move(rule, bias, np.where(usable, lab, 0), np.where(usable, predicted, 0))
        bias = np.where(usable & is_near, moved, bias).astype(outputs.dtype)
        verdicts[call] = Status.INVALID_INPUT * (not given.all())
        verdicts[call] |= np.uint8(
            Status.ASSAY_REJECTED * bool((given & ~(usable & is_near)).any())
        )
        later = slice(step + 1, ends[call] + 1)
        biases[later] = bias * (recordings[later] == recording)[:, None]

    valid = tables.valid(outputs)
    total = outputs + (biases if isinstance(rule, FloatBias) else biases.astype(np.int64))
    floor, ceiling = rule.limits.T
    limited = valid & ((total < floor) | (total > ceiling))
    held = np.where(limited, np.where(total < floor, floor, ceiling), total)
    flags = limited.any(axis=1) * np.uint8(Status.OUTPUT_LIMITED)
    return np.where(valid, held, outputs).astype(outputs.dtype), np.asarray(flags), verdicts


def _move(
    rule: FloatBias | FixedBias, bias: Array, lab: Array, predicted: Array
) -> tuple[Array, Array]:
    """Return the moved bias, and whether each lab value is near enough to move it."""
    if isinstance(rule, FloatBias):
        gap = np.clip(lab, *rule.finite) - predicted
        moved = bias + rule.gain * (gap - bias)
        moved = np.where(np.abs(moved) < rule.negligible, 0, moved)
    else:
        gap = lab.astype(np.int64) - predicted
        change = rule.gain * (gap - bias)
        moved = bias + np.sign(change) * (np.abs(change) >> GAIN_BITS)
    return moved, np.abs(gap) <= rule.largest
