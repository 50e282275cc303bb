"""Fuzzy c-means, plain or under the multiquadric kernel, for rows scaled to about unit size.

The objective is sum u^m D over rows and clusters, for memberships u and fuzzifier m. D is the
squared distance d^2. With a `softness` b it is that of the kernel -s, where s = sqrt(d^2 + b^2):
D = 2 (s - b), which grows only linearly far away, so that outliers pull less.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus

from sensorkiln.algorithms.blocks import row_blocks
from sensorkiln.arrays import Floats
from sensorkiln.errors import InputError

LEAST_SQUARE = 2.0**-40
"""Added to d^2, as the deployed gate does, so that a row may lie on a centre."""
MAX_ROUNDS = 1000
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Clustering:
    """(clusters, features) centres, their objective, and how the iteration ended."""

    centres: Floats
    objective: float
    converged: bool
    n_rounds: int


def memberships(
    rows: Floats, centres: Floats, *, fuzzifier: float = 2.0, softness: float | None = None
) -> Floats:
    """Return (rows, clusters) memberships. Each row's add up to 1."""
    _check(fuzzifier, softness)
    distances, _ = _distances(cdist(centres, rows, "sqeuclidean") + LEAST_SQUARE, softness)
    return _shares(distances, fuzzifier).T


def fuzzy_cmeans(
    rows: Floats,
    centres: Floats,
    *,
    fuzzifier: float = 2.0,
    softness: float | None = None,
    max_rounds: int = MAX_ROUNDS,
    tolerance: float = TOLERANCE,
) -> Clustering:
    """Improve the centres until no coordinate moves by `tolerance` in a round.

    Warning of a result that has not `converged` is left to the caller.
    """
    _check(fuzzifier, softness)
    origin = rows.mean(axis=0)  # An offset would cancel in |x|^2 - 2 x.c + |c|^2.
    blocks = [
        lifted_rows(rows[block] - origin) for block in row_blocks(len(rows), 4 * len(centres))
    ]
    centres = centres - origin
    moved, objective = _round(blocks, centres, fuzzifier, softness)
    converged, n_rounds = False, 0
    while n_rounds < max_rounds and not converged:
        converged = bool(np.abs(moved - centres).max() < tolerance)
        centres, n_rounds = moved, n_rounds + 1
        moved, objective = _round(blocks, centres, fuzzifier, softness)
    return Clustering(centres + origin, objective, converged, n_rounds)


def restarted_cmeans(
    rows: Floats,
    n_clusters: int,
    *,
    n_starts: int,
    seed: int,
    softness: float | None = None,
    max_rounds: int = MAX_ROUNDS,
    tolerance: float = TOLERANCE,
) -> Clustering:
    """Return the best of several runs from k-means++ starts.

    There are fewer than `n_clusters` centres if there are fewer distinct rows.
    """
    # Readings often lie on a grid. Rounding keeps the last bits, and so the units, out of its ties.
    rounded = rows.round(6)
    random = np.random.RandomState(seed)
    runs = []
    for _ in range(n_starts):
        start, _ = kmeans_plusplus(rounded, min(n_clusters, len(rows)), random_state=random)
        runs.append(
            fuzzy_cmeans(
                rows,
                np.unique(start, axis=0),
                softness=softness,
                max_rounds=max_rounds,
                tolerance=tolerance,
            )
        )
    least = min(run.objective for run in runs)
    return next(run for run in runs if run.objective <= least * (1 + 1e-6))


def _check(fuzzifier: float, softness: float | None) -> None:
    if not fuzzifier > 1:
        raise InputError(f"the fuzzifier must be above 1, not {fuzzifier}")
    if softness is not None and not softness > 0:
        raise InputError(f"the softness must be above 0, not {softness}")


def lifted_rows(rows: Floats) -> Floats:
    """Return columns (x, 1, |x|^2): one product then gives all distances, and one all sums."""
    return np.ascontiguousarray(np.vstack([rows.T, np.ones(len(rows)), (rows**2).sum(axis=1)]))


def _round(
    blocks: list[Floats], centres: Floats, fuzzifier: float, softness: float | None
) -> tuple[Floats, float]:
    """Return the next centres, and the objective at the given ones."""
    lengths = (centres**2).sum(axis=1) + LEAST_SQUARE
    lifted = np.column_stack([-2 * centres, lengths, np.ones(len(centres))])
    sums = np.zeros((len(centres), centres.shape[1] + 1))
    objective = 0.0
    for block in blocks:
        squares = lifted @ block
        if squares.min() < LEAST_SQUARE:
            np.maximum(squares, LEAST_SQUARE, out=squares)
        distances, roots = _distances(squares, softness)
        weights = _shares(distances, fuzzifier)
        weights **= fuzzifier
        objective += float(np.vdot(weights, distances))
        if roots is not None:
            weights /= roots
        sums += weights @ block[:-1].T
    totals = sums[:, -1:]
    return np.divide(sums[:, :-1], totals, out=centres.copy(), where=totals > 0), objective


def _distances(squares: Floats, softness: float | None) -> tuple[Floats, Floats | None]:
    """Return D, and s under the kernel. 2 d^2 / (s + b) is 2 (s - b) without the cancellation."""
    if softness is None:
        return squares, None
    roots = np.sqrt(squares + softness**2)
    return 2 * squares / (roots + softness), roots


def _shares(distances: Floats, fuzzifier: float) -> Floats:
    """Turn (clusters, rows) distances into memberships."""
    if fuzzifier == 2:
        shares = 1 / distances
    else:  # Relative to the nearest centre, so that no power overflows.
        shares = (distances.min(axis=0) / distances) ** (1 / (fuzzifier - 1))
    shares *= 1 / shares.sum(axis=0)
    return shares
