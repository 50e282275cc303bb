"""Estimates flash and instructions from a plan's shape, quickly enough to steer a search."""

import numpy as np

from sensorkiln.codegen.sources import PARTIAL_UNROLL, UNROLLED_FEATURES, UNROLLED_TAPS
from sensorkiln.plan.budget import Price
from sensorkiln.plan.plan import Plan
from sensorkiln.verification.rates import FLASH, INSTRUCTIONS

ALIKE = {"cortex-m33": "cortex-m4f", "cortex-m7": "cortex-m4f", "rv32imfc": "rv32imac"}
"""Where a chip has no rates of its own for an arithmetic, it has this one's."""


def estimate(plan: Plan, has_state: bool, chip: str, arithmetic: str) -> Price:
    """Price rules, neurons, Gaussian kernels and averages. `fixed` is taken to have 16 bits."""
    key = f"{chip} {arithmetic}"
    key = key if key in FLASH else f"{ALIKE[chip]} {arithmetic}"
    flash = np.dot(FLASH[key], flash_terms(plan, has_state))
    instructions = np.dot(INSTRUCTIONS[key], instruction_terms(plan, has_state))
    return Price(chip, round(flash), round(instructions), measured=False)


def flash_terms(plan: Plan, has_state: bool) -> list[int]:
    """Count the blocks of code, the copies made by unrolling, and the entries of the tables."""
    features, rules = plan.n_features, len(plan.experts)
    gated, layer = plan.gate is not None, plan.n_neurons > 0
    kernel = plan.n_vectors > plan.n_neurons
    unrolled = features if features <= UNROLLED_FEATURES else PARTIAL_UNROLL
    return [
        *(1, has_state, plan.logs is not None, plan.projection is not None),
        *(gated, kernel, layer, gated or kernel, len(plan.members) > 1),
        *(unrolled, plan.n_inputs * (plan.n_inputs <= UNROLLED_TAPS)),
        *(gated * unrolled, kernel * unrolled, layer * unrolled),
        *(plan.n_inputs, _projected(plan), gated * rules * features),
        rules * plan.n_outputs * (features + 1),
        plan.n_vectors * (features + plan.n_outputs) + kernel * rules * features,
        plan.n_neurons,
    ]


def instruction_terms(plan: Plan, has_state: bool) -> list[int]:
    """Count the turns of each loop."""
    features, rules, neurons = plan.n_features, len(plan.experts), plan.n_neurons
    vectors = plan.n_vectors - neurons
    gated = rules * (plan.gate is not None)
    is_rolled = features > UNROLLED_FEATURES
    divisions = (plan.gate is not None) * len(plan.members) * plan.n_outputs
    return [
        *(1, plan.n_inputs, has_state * plan.n_inputs),
        *(len(plan.logs.inputs) if plan.logs else 0, _projected(plan)),
        *(gated, gated * features, rules * features * plan.n_outputs),
        *(vectors, vectors * features, neurons, neurons * features),
        plan.n_vectors * (plan.n_outputs - 1),
        is_rolled * features * (plan.n_vectors + gated + rules),
        *(divisions, plan.n_inputs * (plan.n_inputs > UNROLLED_TAPS)),
    ]


def _projected(plan: Plan) -> int:
    return 0 if plan.projection is None else plan.projection.size
