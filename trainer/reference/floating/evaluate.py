"""The whole plan, from raw inputs to engineering units."""

from functools import reduce
from itertools import islice

import numpy as np

from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Array, Ints
from sensorkiln.plan.floating import FloatTables
from sensorkiln.plan.gates import CMeansGate, GaussianGate, NearestGate, ResidualGate, Type2Gate
from sensorkiln.reference.floating import (
    cmeans_gate,
    gaussian_gate,
    nearest_gate,
    residual_gate,
    type2_gate,
)
from sensorkiln.reference.floating.arithmetic import add_products
from sensorkiln.reference.floating.blend import blend
from sensorkiln.reference.floating.experts import expert_outputs
from sensorkiln.reference.floating.guard import guard
from sensorkiln.reference.floating.log2 import log2
from sensorkiln.reference.floating.trim import changes
from sensorkiln.reference.terms import add_changes
from sensorkiln.reference.tracker import Tracker


def evaluate(
    tables: FloatTables, inputs: Array, tracker: Tracker, trims: Ints | None
) -> tuple[Array, Array]:
    """Return the outputs, as (outputs, samples), and each sample's status."""
    plan, number = tables.plan, tables.number
    z, status = guard(tables, inputs)
    if plan.trim and trims is not None:
        added = changes(plan.trim, trims, z, number)
        add_changes(z, plan.trim.targets, added)
    if logs := plan.logs:
        shifted = np.maximum(z[logs.inputs] - logs.origins[:, None], logs.floors[:, None])
        z[logs.inputs] = logs.offsets[:, None] + logs.gains[:, None] * log2(shifted, number)
    if plan.projection is not None:
        z = add_products(np.zeros(plan.n_features, number.real), plan.projection, z)
    z, measured = z[: plan.n_features], z[plan.n_features :]
    experts = (expert_outputs(expert, z, number) for expert in plan.experts)
    match plan.gate:
        case None:
            y = next(experts)
        case GaussianGate():
            distances = gaussian_gate.distances(plan.gate, z)
            members = (distances[rules] for rules in plan.members)
            y = reduce(np.add, (blend(own, islice(experts, len(own)), number) for own in members))
        case Type2Gate():
            y = blend(type2_gate.distances(plan.gate, z, number), experts, number)
        case CMeansGate():
            y = cmeans_gate.blend(plan.gate, z, experts, number)
        case NearestGate():
            y = nearest_gate.select(plan.gate, z, experts)
        case ResidualGate():
            y = residual_gate.select(plan.gate, measured, experts, tracker)
    if plan.trim and trims is not None:
        add_changes(y, plan.trim.targets - plan.n_inputs, added)
    outputs = plan.unscale.offset[:, None] + plan.unscale.gain[:, None] * y
    invalid = (status & np.uint8(Status.INVALID_INPUT)) != 0
    if tables.limits is not None:
        floor, ceiling = tables.limits[:, :1], tables.limits[:, 1:]
        limited = ((outputs < floor) | (outputs > ceiling)).any(axis=0)
        status |= (limited & ~invalid) * np.uint8(Status.OUTPUT_LIMITED)
        outputs = np.where(outputs < floor, floor, np.where(outputs > ceiling, ceiling, outputs))
    outputs[:, invalid] = np.nan
    return outputs, status
