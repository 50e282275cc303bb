"""Picks the columns that explain the targets best, each through a curve of its own."""

from functools import cache

import numpy as np

from sensorkiln.algorithms.scaling import standardise
from sensorkiln.arrays import Floats

MAX_PIECES = 5
ROWS_PER_TERM = 8
SPARE_PICKS = 4
MAX_EXCHANGE_PASSES = 3
RIDGE = 1e-9
"""Keeps the sums solvable when columns repeat each other, or have fewer levels than pieces."""


def select_columns(inputs: Floats, targets: Floats, count: int) -> list[int]:
    """Return `count` columns of (rows, candidates) for (rows, targets), in ascending order.

    The targets are fitted by a sum of piecewise linear curves, one per column. Columns are added
    greedily. The first pick among correlated ones is often a compromise, such as the lag between
    two true ones, so each pick is then exchanged for the best one given all the others. Two
    picks can be wrong together, so a larger set is also grown and pruned, and the better one wins.
    """
    if count >= inputs.shape[1]:
        return list(range(inputs.shape[1]))
    n_pieces = int(np.clip(len(inputs) // (ROWS_PER_TERM * count), 2, MAX_PIECES))
    fit = _AdditiveFit(_curves(inputs, n_pieces), standardise(targets)[0])
    order: list[int] = []
    for _ in range(min(count + SPARE_PICKS, inputs.shape[1])):
        order.append(fit.best_addition(order))
    pruned = _exchanged(fit, order)
    while len(pruned) > count:
        pruned.remove(fit.least_missed(pruned))
    return sorted(max(_exchanged(fit, order[:count]), _exchanged(fit, pruned), key=fit.explained))


def _exchanged(fit: "_AdditiveFit", chosen: list[int]) -> list[int]:
    for _ in range(MAX_EXCHANGE_PASSES):
        before = set(chosen)
        for _ in before:
            chosen = [*chosen[1:], fit.best_addition(chosen[1:])]
        if set(chosen) == before:
            break
    return chosen


def _curves(inputs: Floats, n_pieces: int) -> Floats:
    """Return (candidates, pieces, rows): centred ramps of unit length between quantiles."""
    columns = np.ascontiguousarray(standardise(inputs)[0].T)
    knots = np.quantile(columns, np.linspace(0, 1, n_pieces + 1), axis=1).T[:, :, None]
    ramps = np.clip(columns[:, None, :], knots[:, :-1], knots[:, 1:])
    ramps -= knots[:, :-1]
    ramps -= ramps.mean(axis=2, keepdims=True)
    lengths = np.sqrt(np.einsum("cpr,cpr->cp", ramps, ramps))
    ramps /= np.where(lengths > 0, lengths, 1)[:, :, None]
    return ramps


class _AdditiveFit:
    """Least squares on inner products, so that the rows are read once per chosen column."""

    def __init__(self, curves: Floats, targets: Floats) -> None:
        self._own = curves @ curves.transpose(0, 2, 1) + RIDGE * np.eye(curves.shape[1])
        self._with_targets = curves @ targets
        self._with_column = cache(lambda column: curves @ curves[column].T)

    def best_addition(self, chosen: list[int]) -> int:
        """Return the column that takes the most from the squared error that `chosen` leave."""
        own, with_errors = self._own, self._with_targets
        if chosen:
            shared = np.concatenate([self._with_column(column) for column in chosen], axis=2)
            whiten, projected = self._whitened(chosen)
            shared = (shared.reshape(-1, len(whiten)) @ whiten.T).reshape(shared.shape)
            own = own - shared @ shared.transpose(0, 2, 1)
            with_errors = with_errors - shared @ projected
        gains = _weighted_squares(with_errors, own)
        gains[chosen] = -np.inf
        return int(np.argmax(gains))

    def least_missed(self, chosen: list[int]) -> int:
        """Return the column whose removal adds the least to the squared error."""
        whiten, projected = self._whitened(chosen)
        by_column = whiten.T.reshape(len(chosen), -1, len(whiten))
        weights, spreads = by_column @ projected, by_column @ by_column.transpose(0, 2, 1)
        return chosen[int(np.argmin(_weighted_squares(weights, spreads)))]

    def explained(self, chosen: list[int]) -> float:
        return float(np.square(self._whitened(chosen)[1]).sum())

    def _whitened(self, chosen: list[int]) -> tuple[Floats, Floats]:
        """Return the matrix that makes the chosen curves orthonormal, and the targets on those."""
        size = len(chosen) * self._own.shape[1]
        among = np.hstack([self._with_column(one)[chosen].reshape(size, -1) for one in chosen])
        whiten = np.linalg.inv(np.linalg.cholesky(among + RIDGE * np.eye(size)))
        return whiten, whiten @ self._with_targets[chosen].reshape(size, -1)


def _weighted_squares(vectors: Floats, matrices: Floats) -> Floats:
    """Return v' inverse(M) v for each column's pair, summed over the targets."""
    return (vectors * np.linalg.solve(matrices, vectors)).sum(axis=(1, 2))
