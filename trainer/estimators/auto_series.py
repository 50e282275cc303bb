"""What `auto` tries on a table of a given shape. Work is counted in operations, never timed."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sensorkiln.arrays import Floats
from sensorkiln.estimators.averaged_plans import identity
from sensorkiln.estimators.member_fits import SHRINKAGES, Path, halvings, skew_logs
from sensorkiln.estimators.recipes import MOST_VECTORS, Member
from sensorkiln.estimators.takagi_sugeno import DIRECTIONS, WIDE_INPUTS
from sensorkiln.plan.experts import Expert, GaussianSum
from sensorkiln.plan.plan import Plan

Series = list[list[Path]]
"""Rounds of ever larger models."""

SIZES = {"ts": (2, 3, 5, 8, 12, 18, 27, 40), "network": (4, 8, 16, 32, 64)}
WIDE_NEURON_COUNTS = (2, 3, 4, 6, 9)
"""On wide inputs, a neuron costs as much as a linear model."""
PENALTIES = tuple(float(f"1e{power}") for power in range(2, -11, -1))
ROBUST_PENALTIES = (1e-2, 1e-5)
PROJECTED_INPUTS = 10
"""From this many inputs on, a projection is tried too."""
RULE_WORK = 1.1e9
"""What one round of rules may spend per fold and step at effort 1, with and without logarithms."""
PROJECTED_WORK = 5e8
NETWORK_WORK = 1.1e9
KERNEL_WORK = 8e8
KERNEL_SHARE = 0.8
"""Of the budget that a linear model leaves, so that rules can still join the largest kernel."""
STEP_OVERHEAD = 4e6
SEEDS = 3
ROWS_PER_VECTOR = 3


@dataclass(frozen=True)
class _Shape:
    n_rows: int
    n_inputs: int
    n_targets: int
    effort: float
    cost: Callable[[Plan], float]


def all_series(
    inputs: Floats, n_targets: int, effort: float, cost: Callable[[Plan], float]
) -> list[Series]:
    """Return the series to try, the linear models first."""
    n_rows, n_inputs = inputs.shape
    shape = _Shape(n_rows, n_inputs, n_targets, effort, cost)
    is_wide = n_inputs > WIDE_INPUTS
    logs = (0, 1) if not is_wide and skew_logs(inputs) else (0,)
    rule_features, network_features, kernel_features = [0], 0, 0
    if is_wide:
        rule_features, kernel_features = [n_targets + 1, n_targets + 2], n_targets + 5
        network_features = WIDE_INPUTS
    elif n_inputs >= max(PROJECTED_INPUTS, n_targets + 3):
        rule_features.append(n_targets + 2)

    rules = [Member("ts", features=count, logs=log) for log in logs for count in rule_features]
    networks = [Member("network", features=network_features, logs=log) for log in logs]
    kernels = [Member("lssvm", features=kernel_features, logs=log) for log in logs]
    share = effort / len(logs)
    series = [
        *(_linear_series(Member("linear", logs=log)) for log in logs),
        *(
            _refined_series(base, shape, share * (PROJECTED_WORK if base.features else RULE_WORK))
            for base in rules
        ),
        *(_refined_series(base, shape, share * NETWORK_WORK) for base in networks),
        *(_kernel_series(base, shape, share * KERNEL_WORK) for base in kernels),
    ]
    return [rounds for rounds in series if rounds]


def _linear_series(base: Member) -> Series:
    plain = tuple(base._replace(shrinkage=penalty) for penalty in PENALTIES)
    robust = tuple(base._replace(shrinkage=penalty, robust=1) for penalty in ROBUST_PENALTIES)
    return [[plain, robust]]


def _refined_series(base: Member, shape: _Shape, allowance: float) -> Series:
    n_features = base.features or shape.n_inputs
    series: Series = []
    is_wide_network = base.family == "network" and base.features
    for size in WIDE_NEURON_COUNTS if is_wide_network else SIZES[base.family]:
        n_parameters = _count_parameters(base._replace(size=size), shape)
        work = shape.n_targets * shape.n_rows * n_parameters * (n_parameters + 200)
        work += (shape.n_targets * n_parameters) ** 3 // 2 + int(STEP_OVERHEAD)
        # Each rule or neuron needs rows to fix its slopes.
        if series and (work > allowance or size * (n_features + 1) > shape.n_rows):
            break
        seeds = int(np.clip(allowance / 3 / work, 1, max(SEEDS * shape.effort, 1)))
        starts = (
            base._replace(size=size, seed=seed, robust=int(seed % 3 == 2)) for seed in range(seeds)
        )
        shrinkages = SHRINKAGES[base.family]
        series.append(
            [tuple(start._replace(shrinkage=value) for value in shrinkages) for start in starts]
        )
    return series


def _count_parameters(member: Member, shape: _Shape) -> int:
    n_features = member.features or shape.n_inputs
    if member.family == "network":
        return (member.size + 1) * (n_features + 2)
    return member.size * (3 * n_features + 1) + member.features * min(DIRECTIONS, shape.n_inputs)


def _kernel_series(base: Member, shape: _Shape, allowance: float) -> Series:
    n_features = base.features or shape.n_inputs
    fixed_share = shape.cost(_blank_kernel(base, shape, 1))
    room = fixed_share + KERNEL_SHARE * (1 - fixed_share)

    def is_too_large(size: int) -> bool:
        work = shape.n_rows * size * (size + 4 * n_features) + size**3
        return work > allowance or shape.cost(_blank_kernel(base, shape, size)) > room

    counts = range(1, min(shape.n_rows // ROWS_PER_VECTOR, MOST_VECTORS) + 1)
    if not (most := bisect_right(counts, False, key=is_too_large)):
        return []
    # A round starts its path afresh, which costs little beside its two largest models.
    sizes = halvings(most)
    rounds = [sizes] if len(sizes) <= 4 else [sizes[:-2], sizes[-2:]]
    return [[tuple(base._replace(size=size) for size in own)] for own in rounds]


def _blank_kernel(base: Member, shape: _Shape, n_vectors: int) -> Plan:
    """Return a plan with the shape of a kernel model, to be priced."""
    n_features = base.features or shape.n_inputs
    kernel = GaussianSum(
        np.ones(n_features), np.ones((n_vectors, n_features)), np.ones((n_vectors, shape.n_targets))
    )
    return Plan(
        scale=identity(shape.n_inputs),
        projection=np.ones((n_features, shape.n_inputs)) if base.features else None,
        experts=(Expert(np.ones(shape.n_targets), np.ones((shape.n_targets, n_features)), kernel),),
        unscale=identity(shape.n_targets),
    )
