"""The whole plan, from counts to counts."""

import numpy as np

from sensorkiln.arithmetic.integers import MISSING
from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Array, Ints
from sensorkiln.plan.fixed.gates import CMeans, Gaussian, Nearest, Residual, Type2
from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.reference.fixed import gates
from sensorkiln.reference.fixed.arithmetic import apply
from sensorkiln.reference.fixed.experts import expert_outputs
from sensorkiln.reference.fixed.functions import log2
from sensorkiln.reference.fixed.trim import changes
from sensorkiln.reference.terms import add_changes
from sensorkiln.reference.tracker import Tracker


def evaluate(
    tables: FixedTables, counts: Array, tracker: Tracker, trims: Ints | None
) -> tuple[Array, Array]:
    """Return the outputs, as (outputs, samples), and each sample's status."""
    inputs, outputs = tables.inputs, tables.outputs
    valid = tables.valid(counts)
    is_valid = valid.all(axis=0)
    outside = (valid & _beyond(counts, inputs.trusted)).any(axis=0)
    held = np.clip(counts, inputs.saturation[:, :1], inputs.saturation[:, 1:])
    z = ((held - inputs.centres[:, None]) * inputs.gains[:, None]) >> inputs.shifts[:, None]
    if tables.trim and trims is not None:
        added = changes(tables.trim, trims, z)
        add_changes(z, tables.trim.targets, added)
        z = np.clip(z, -tables.trim.clamps[:, None], tables.trim.clamps[:, None])
    if logs := tables.logs:
        shifted = np.maximum(z[logs.inputs] + logs.biases[:, None], logs.floors[:, None])
        z[logs.inputs] = (log2(shifted, tables.experts.word) - logs.centres[:, None]) >> logs.shift
    if tables.projection:
        projected, clamps = apply(tables.projection.linear, z), tables.projection.clamps[:, None]
        z = np.clip(projected, -clamps, clamps)
        outside |= is_valid & (z != projected).any(axis=0)

    y = _combine(tables, z, tracker)
    if tables.trim and trims is not None:
        add_changes(y, tables.trim.targets - len(counts), added)
    first, last = outputs.y_range[:, :1], outputs.y_range[:, 1:]
    within = outputs.bases[:, None] + (y - first) * outputs.multipliers[:, None]
    out = np.where(
        y < first, outputs.limits[:, :1], np.where(y > last, outputs.limits[:, 1:], within)
    )
    limited = is_valid & _beyond(y, outputs.y_range).any(axis=0)
    status = (
        ~is_valid * np.uint8(Status.INVALID_INPUT)
        | outside * np.uint8(Status.OUTSIDE_TRAINING)
        | limited * np.uint8(Status.OUTPUT_LIMITED)
    )
    return np.where(is_valid, out, MISSING), np.asarray(status)


def _beyond(values: Array, ranges: Ints) -> Array:
    return (values < ranges[:, :1]) | (values > ranges[:, 1:])


def _combine(tables: FixedTables, z: Ints, tracker: Tracker) -> Ints:
    gate, word = tables.gate, tables.experts.word
    z, measured = np.split(z, [tables.experts.affine.factors.shape[-1]])
    local = expert_outputs(tables.experts, z)
    match gate:
        case None:
            return local[0, ...]
        case Nearest():
            return gates.select_nearest(gate, z, local)
        case Residual():
            return gates.select_by_residual(gate, measured, local, tracker)
        case Gaussian():
            distances, bits = gates.gaussian_distances(gate, z), gate.fraction_bits
        case Type2():
            distances, bits = gates.type2_distances(gate, z, word), gate.fraction_bits
        case CMeans() if tables.divides:
            return gates.blend_by_division(gate, z, local, tables.weight_bits)
        case CMeans():
            distances, bits = gates.cmeans_distances(gate, z, word), word.log_bits
    ends = np.cumsum(tables.members)[:-1]
    members = zip(np.split(distances, ends), np.split(local, ends), strict=True)
    blends = [gates.blend(own, bits, theirs, tables.weight_bits, word) for own, theirs in members]
    return np.sum(blends, axis=0)
