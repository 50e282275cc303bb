"""Sparse LS-SVMs of rising size, as plans."""

from collections.abc import Iterable, Iterator

import numpy as np

from sensorkiln.algorithms.kernels import GaussianKernel
from sensorkiln.algorithms.sparse_machine import STEPS, SparseMachine, sparse_machines
from sensorkiln.arrays import Floats
from sensorkiln.plan.experts import Expert, GaussianSum
from sensorkiln.plan.plan import Plan, Scaling


def sparse_plans(
    inputs: Floats,
    targets: Floats,
    sizes: Iterable[int],
    *,
    seed: int,
    robust: bool = False,
    n_steps: int = STEPS,
) -> Iterator[Plan]:
    """Yield a plan between standardised values for each of the rising vector counts.

    Each starts from the one before, so counts that about double work best. `robust` discounts
    outliers in the targets. Time grows in proportion to `n_steps`, the descent's steps per count.
    """
    scale, unscale = (
        Scaling(np.zeros(table.shape[1]), np.ones(table.shape[1])) for table in (inputs, targets)
    )
    machines = sparse_machines(inputs, targets, sizes, seed=seed, robust=robust, n_steps=n_steps)
    for machine in machines:
        yield Plan(scale=scale, experts=(sparse_expert(machine),), unscale=unscale)


def sparse_expert(machine: SparseMachine) -> Expert:
    """Lower a sparse machine."""
    total = machine.kernel_sum
    assert isinstance(total.kernel, GaussianKernel)
    weights = np.ascontiguousarray(total.weights)
    kernel = GaussianSum.from_widths(total.vectors, total.kernel.widths, weights)
    return Expert(total.intercepts, np.ascontiguousarray(machine.slopes.T), kernel)
