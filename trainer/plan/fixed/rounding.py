"""Rounds a plan to integers, in given word sizes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sensorkiln.arithmetic.integers import NARROW, WIDE, Word
from sensorkiln.arrays import Floats
from sensorkiln.plan.fixed.experts import ExpertRounder
from sensorkiln.plan.fixed.gates import round_gate, round_residual
from sensorkiln.plan.fixed.linear import Quantity, round_linear
from sensorkiln.plan.fixed.logs import round_logs
from sensorkiln.plan.fixed.proof import Proof, finest
from sensorkiln.plan.fixed.signals import resolution_of, round_inputs, round_outputs
from sensorkiln.plan.fixed.tables import FixedTables, Projection
from sensorkiln.plan.fixed.trim import round_trim
from sensorkiln.plan.gates import NearestGate, ResidualGate
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.plan import Plan

LEAST_FEATURE_CLAMP = 12.0
LEAST_EXPERT_CLAMP = 16.0
"""Both count in scaled units, in which the training data's deviation is about 1."""
TRIMMED_BITS = 25
"""Leaves a scaled input room in 32 bits for what a trim adds to it."""


@dataclass(frozen=True)
class Words:
    front: Word
    """For the scaled inputs and the projection."""
    gate: Word
    experts: Word

    @property
    def features(self) -> Word:
        """Features are wide only if every block that multiplies them is."""
        return WIDE if self.front is self.gate is self.experts is WIDE else NARROW


def words_to_try(plan: Plan) -> Iterator[Words]:
    """Yield the sensible choices of word sizes, about from the cheapest to the most precise."""
    projections = (NARROW, WIDE) if plan.projection is not None else (NARROW,)
    own_gate = plan.gate is not None and not plan.tracks_modes
    for experts in (NARROW, WIDE):
        for gate in (NARROW, WIDE) if own_gate else (experts,):
            for front in projections:
                # With two wide blocks, wide features cost nothing more.
                if not experts is gate is WIDE:
                    yield Words(front, gate, experts)
    yield Words(WIDE, WIDE, WIDE)


def round_to_fixed(plan: Plan, interface: Interface, probes: Floats, words: Words) -> FixedTables:
    """Return the finest tables that cannot overflow in these words, or raise Overflow."""
    outputs = list(interface.outputs)
    output_resolutions = np.array([resolution_of(signal, words.features) for signal in outputs])
    # A target's past comes in as it went out.
    of_targets = dict(zip([signal.name for signal in outputs], output_resolutions, strict=True))
    input_resolutions = np.array(
        [of_targets.get(s.name) or resolution_of(s, words.front) for s in interface.inputs]
    )
    tap_resolutions = input_resolutions[[tap.signal for tap in interface.taps]]
    bits = min(words.front.value_bits, TRIMMED_BITS) if plan.trim else words.front.value_bits
    inputs, z = round_inputs(interface.tap_signals, tap_resolutions, plan.scale, bits)
    logs = projection = None
    scaled = z
    scaled_probes = (probes - plan.scale.offset) * plan.scale.gain
    if plan.logs:
        logs, z = round_logs(plan.logs, z, words.experts, words.front)
        scaled_probes = plan.logs.apply(scaled_probes)
    if plan.projection is not None:
        projection, z = _round_projection(plan.projection, z, scaled_probes, words)
    z, measured = z[: plan.n_features], z[plan.n_features :]

    gate = None
    if plan.gate and not isinstance(plan.gate, ResidualGate):
        gate = round_gate(plan.gate, z, words.gate)
    round_experts = ExpertRounder(plan, z, words.experts)
    needs_clamp = plan.n_vectors and plan.gate and not isinstance(plan.gate, NearestGate)
    # A target with rare peaks goes many deviations from its mean, and the experts must follow.
    extremes = np.array([(signal.low, signal.high) for signal in outputs]).T
    peak = np.abs((extremes - plan.unscale.offset) / plan.unscale.gain).max()
    reach = max(LEAST_EXPERT_CLAMP, 3 * float(peak))
    # Weights get about as many of the blend's bits as the experts' outputs, less one.
    members = np.array([rules.stop - rules.start for rules in plan.members])
    spare_bits = words.experts.product_bits - 1 - (int(members.max()) - 1).bit_length()
    weight_bits = min(words.experts.kernel_bits, (spare_bits - 1) // 2)

    def with_unit(least_unit: float) -> FixedTables:
        rounded_outputs, origin, unit = round_outputs(
            outputs, output_resolutions, plan.unscale, least_unit
        )
        clamp = min(math.ceil(reach / unit.min()), 2**31 - 1) if needs_clamp else None
        tables = FixedTables(
            input_resolutions,
            output_resolutions,
            inputs,
            logs,
            projection,
            round_residual(plan.gate, measured, origin, unit, words.experts)
            if isinstance(plan.gate, ResidualGate)
            else gate,
            round_experts(origin / len(members), unit, clamp),
            members,
            weight_bits,
            rounded_outputs,
            round_trim(plan.trim, scaled, unit, words.front) if plan.trim else None,
        )
        tables.prove(plan, interface)
        return tables

    one_count = float((output_resolutions / plan.unscale.gain).min())
    return finest([one_count * math.sqrt(2**step) for step in range(60)], with_unit)


def _round_projection(
    matrix: Floats, scaled: Quantity, scaled_probes: Floats, words: Words
) -> tuple[Projection, Quantity]:
    corners = (np.abs(matrix) * (np.abs(scaled.origin) + scaled.unit * scaled.bound)).sum(axis=1)
    typical = np.abs((scaled_probes[:, None] * matrix).sum(axis=2)).max(axis=0)
    reach = np.minimum(corners, np.maximum(3 * typical, LEAST_FEATURE_CLAMP)) + 1e-30
    clamps = np.full(len(matrix), (1 << words.features.value_bits) - 1)
    unit, origin = reach / clamps, np.zeros(len(matrix))
    linear = round_linear("projection", origin, matrix / unit[:, None], scaled, words.front)
    projection = Projection(linear, clamps)
    return projection, Quantity(origin, unit, projection.prove(Proof(), scaled.bound, len(matrix)))
