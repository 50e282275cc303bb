"""The sparse LS-SVM: vectors are added greedily, then moved, on top of a linear term."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sensorkiln.algorithms.blocks import row_blocks
from sensorkiln.algorithms.kernel_evidence import TERM_NOISE, Evidence, Layout
from sensorkiln.algorithms.kernels import KernelSum
from sensorkiln.algorithms.outliers import robust_spread, student_weights
from sensorkiln.algorithms.ridge import Moments, ridge_path
from sensorkiln.algorithms.rounding import sum_noise
from sensorkiln.arrays import Floats, Mask

STEPS = 50
FEWEST_VECTORS = 4
ROWS_PER_VECTOR = 100
MOVING_ROWS = (2000, 8000)
"""The least and the most rows that place the vectors. All rows set the weights."""
SPARE_CANDIDATES = 64
GRID = 2.0**-12
"""Vectors are placed on rounded rows, as a descent amplifies the last bits, and so the units."""
REWEIGHTINGS = 3
NARROWING = 0.8


@dataclass(frozen=True)
class SparseMachine:
    """A kernel sum plus rows @ slopes, with slopes as (inputs, targets)."""

    kernel_sum: KernelSum
    slopes: Floats

    def predict(self, rows: Floats) -> Floats:
        blocks = (rows[block] for block in row_blocks(len(rows), len(self.kernel_sum.vectors)))
        return np.vstack([self.kernel_sum.predict(block) + block @ self.slopes for block in blocks])

    def rounding_noise(self) -> Floats:
        """Estimate each target's RMS float32 error, for standardised inputs."""
        return sum_noise(np.vstack([self.kernel_sum.weights, self.slopes]))


def doubling_sizes(most: int) -> list[int]:
    """Return the vector counts 4, 8, 16 and so on, ending at `most`."""
    powers = (1 << power for power in range((most - 1).bit_length()))
    return [*(size for size in powers if size >= FEWEST_VECTORS), most]


def sparse_machines(
    inputs: Floats,
    targets: Floats,
    sizes: Iterable[int],
    *,
    seed: int,
    robust: bool = False,
    n_steps: int = STEPS,
) -> Iterator[SparseMachine]:
    """Yield a machine for each of the rising vector counts, each grown from the one before.

    No machine has more vectors than there are rows.
    """
    random = np.random.default_rng(seed)
    order = random.permutation(len(inputs))[: MOVING_ROWS[1]]
    varies = np.ptp(inputs, axis=0) > 0
    rows, wanted = inputs[order][:, varies], targets[order]
    if robust:  # Wild values may have set the targets' scale, which the layout does not depend on.
        wanted = wanted - np.median(wanted, axis=0)
        wanted /= robust_spread(wanted)
    rows, wanted = (np.rint(table / GRID) * GRID for table in (rows, wanted))
    weights = student_weights(wanted) if robust else np.ones(len(rows))
    n_inputs, n_rounds = rows.shape[1], 2 if robust else 1
    layout = Layout(np.empty((0, n_inputs)), np.full(n_inputs, np.sqrt(n_inputs)), 0.1, 1.0)
    for size in sizes:
        n_rows = min(max(ROWS_PER_VECTOR * size, MOVING_ROWS[0]), len(rows))
        drawn = random.choice(n_rows, min(2 * size + SPARE_CANDIDATES, n_rows), replace=False)
        for turn in range(n_rounds):
            evidence = Evidence(rows[:n_rows], wanted[:n_rows], weights[:n_rows])
            if turn == 0:
                layout = _grow(evidence, _loosened(layout), rows[drawn], min(size, n_rows))
            layout = evidence.improve(layout, max(n_steps // n_rounds, 1))
            if robust:
                weights = _reweighted(layout, rows, wanted, weights)

        final, all_weights = _on_all_inputs(layout, varies), np.ones(len(inputs))
        if robust:
            start = _solve(final, inputs[order], targets[order], weights)
            all_weights = student_weights(targets - start.predict(inputs))
        yield _solve(final, inputs, targets, all_weights)


def _loosened(layout: Layout) -> Layout:
    """Undo what too few vectors settled for: wide kernels, or none at all."""
    widths = np.minimum(NARROWING * layout.widths, 3 * np.sqrt(len(layout.widths)))
    return replace(layout, widths=widths, kernel_penalty=min(layout.kernel_penalty, 1.0))


def _grow(evidence: Evidence, layout: Layout, candidates: Floats, size: int) -> Layout:
    """Add, one by one, the candidate that lowers the penalised squared error most."""
    pool = replace(layout, vectors=np.vstack([layout.vectors, candidates]))
    n_linear = len(evidence.linear)
    features = np.vstack([evidence.linear, evidence.kernel_values(pool)], dtype=float)
    normal, cross = features @ features.T, features @ evidence.targets.T
    normal[:n_linear, :n_linear] += np.diag(evidence.linear_penalties(layout))
    normal[n_linear:, n_linear:] += layout.kernel_penalty * pool.prior(evidence.n_rows)

    n_kept = n_linear + len(layout.vectors)
    columns = np.empty((n_linear + size, len(normal)))
    left = normal.diagonal().copy()
    pivots: list[int] = []
    for rank in range(len(columns)):
        gains = (cross**2).sum(axis=1) / left
        gains[pivots] = -1
        pivot = rank if rank < n_kept else int(gains.argmax())
        root = np.sqrt(left[pivot])
        columns[rank] = (normal[pivot] - columns[:rank, pivot] @ columns[:rank]) / root
        cross -= np.outer(columns[rank], cross[pivot] / root)
        left -= columns[rank] ** 2
        pivots.append(pivot)
        left[pivots] = np.inf
    return replace(pool, vectors=pool.vectors[np.array(pivots[n_linear:]) - n_linear])


def _on_all_inputs(layout: Layout, varies: Mask) -> Layout:
    """Give the constant inputs infinite widths."""
    vectors, widths = np.zeros((len(layout.vectors), len(varies))), np.full(len(varies), np.inf)
    vectors[:, varies], widths[varies] = layout.vectors, layout.widths
    return replace(layout, vectors=vectors, widths=widths)


def _solve(layout: Layout, inputs: Floats, targets: Floats, weights: Floats) -> SparseMachine:
    """Find the weights, slopes and intercepts in float64, a block of rows at a time."""
    basis = layout.basis(len(inputs))
    gain = np.sqrt(layout.kernel_penalty / (layout.slope_penalty + len(inputs) * TERM_NOISE**2))
    moments = Moments.weighted(
        inputs, targets, weights, lambda rows: np.hstack([basis.features(rows), gain * rows])
    )
    [fit] = ridge_path(moments, np.array([layout.kernel_penalty]))
    on_features, on_inputs = np.split(fit.weights, [len(basis.vectors)])
    total = KernelSum(
        basis.kernel, basis.vectors, basis.vector_weights(on_features), fit.intercepts
    )
    return SparseMachine(total, gain * on_inputs)


def _reweighted(layout: Layout, inputs: Floats, targets: Floats, weights: Floats) -> Floats:
    """Alternate between the machine's weights and the rows'."""
    for _ in range(REWEIGHTINGS):
        machine = _solve(layout, inputs, targets, weights)
        weights = student_weights(targets - machine.predict(inputs))
    return weights
