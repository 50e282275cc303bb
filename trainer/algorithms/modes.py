"""Finding the modes of a switched system: cluster its rows, then merge what one model fits."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy
from sklearn.cluster import affinity_propagation
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.kernels import GaussianKernel, pivoted_cholesky
from sensorkiln.arrays import Floats, Ints

AFFINITY_ROWS = 300
"""Affinity propagation takes quadratic time and memory."""
STEADY_ROUNDS = 10
START_MODES = 10
CURVE_VECTORS = 32
SLOPE_VARIANCE = 10.0
"""The prior on a standardised slope. That of a curve's weights is 1."""
LEAST_VARIANCE = 1e-6
"""Standardised noise counts as at least this, so that exact fits compare by their size."""
REASSIGNMENTS = 20
SETTLED = 1e-3


@dataclass(frozen=True)
class Partition:
    modes: Ints
    cost: float
    """In nats: what it takes to state the models, each row's mode and its residual."""


def affinity_clusters(points: Floats, seed: int, max_rounds: int = 300) -> Ints:
    """Label each point by its nearest exemplar, with the median similarity as the preference."""
    sample = points[sample_rows(len(points), AFFINITY_ROWS, seed)]
    # Repeated points tie as exemplars, and the messages would swing between them for ever.
    sample = sample[np.sort(np.unique(sample.round(6), axis=0, return_index=True)[1])]
    if len(sample) < 3:
        return np.zeros(len(points), np.int64)
    similarity = -euclidean_distances(sample, squared=True)
    for damping in (0.7, 0.9):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exemplars, _, n_rounds = affinity_propagation(
                similarity,
                convergence_iter=STEADY_ROUNDS,
                max_iter=max_rounds,
                damping=damping,
                return_n_iter=True,
                random_state=seed,
            )
        if n_rounds < max_rounds:
            break
    else:
        message = f"affinity propagation did not converge in {max_rounds} rounds"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    if not len(exemplars):
        return np.zeros(len(points), np.int64)
    return np.asarray(pairwise_distances_argmin(points, sample[exemplars]), np.int64)


def coding_cost(modes: Ints, mean_square: float, n_targets: int) -> float:
    """Return the nats that state each row's mode and residuals, up to a constant.

    Splitting mere noise in two saves 0.5 a row on the residuals and spends 0.69 on the modes.
    """
    counts = np.bincount(modes)
    residuals = len(modes) * n_targets / 2 * np.log(mean_square + LEAST_VARIANCE)
    return float(residuals - xlogy(counts, counts / len(modes)).sum())


def partitions(inputs: Floats, targets: Floats, n_wanted: int, seed: int) -> dict[int, Partition]:
    """Return the cheapest partition of standardised rows for each count of modes that was met.

    Merging starts from at least `n_wanted` clusters, if there are as many. It runs twice, since
    affine models part crossing modes more surely, and only smooth curves can follow a bent one.
    """
    n_rows, n_inputs = inputs.shape
    clusters = affinity_clusters(np.hstack([inputs, targets]), seed)
    n_start = max(n_wanted, min(START_MODES, n_rows // (2 * n_inputs + 2)))
    largest = np.argsort(-np.bincount(clusters), kind="stable")[:n_start]
    start = (clusters == largest[:, None]).astype(float)

    affine = np.column_stack([np.ones(n_rows), inputs]) * np.sqrt(SLOPE_VARIANCE)
    kernel = GaussianKernel(np.full(n_inputs, 1.5 * np.sqrt(max(inputs.var(axis=0).sum(), 1))))
    _, curves = pivoted_cholesky(kernel, inputs, CURVE_VECTORS, seed)
    best: dict[int, Partition] = {}
    for features in (affine, np.hstack([affine, curves])):
        for found in _merging(_Mixture(features, targets, start)):
            count = int(found.modes.max()) + 1
            if count not in best or found.cost < best[count].cost:
                best[count] = found
    return best


def in_rising_order(modes: Ints, targets: Floats) -> Ints:
    """Number the modes that have rows from 0, by their mean of the first target."""
    _, dense, counts = np.unique(modes, return_inverse=True, return_counts=True)
    means = np.bincount(dense, targets[:, 0]) / counts
    return np.argsort(np.argsort(means, kind="stable"))[dense]


class _Mixture:
    """Ridge regressions that share the rows, with one noise level and a unit prior on weights."""

    def __init__(self, features: Floats, targets: Floats, shares: Floats) -> None:
        self.features, self.targets = features, targets
        self.shares = shares
        """(modes, rows)."""
        self.variance = 0.01

    def settle(self) -> Partition:
        """Fit the modes and reassign the rows by residual, in turn."""
        n_targets = self.targets.shape[1]
        for _ in range(REASSIGNMENTS):
            grams, crosses = self._moments()
            weights = self._solved(grams, crosses)
            squares = ((self.features @ weights - self.targets) ** 2).sum(axis=2)
            mean_square = (self.shares * squares).sum() / self.shares.sum() / n_targets
            self.variance = mean_square + LEAST_VARIANCE
            odds = np.exp(np.maximum((squares.min(axis=0) - squares) / (2 * self.variance), -50))
            odds *= self.shares.sum(axis=1, keepdims=True) + 1
            before, self.shares = self.shares, odds / odds.sum(axis=0)
            if np.abs(self.shares - before).sum(axis=0).mean() < SETTLED:
                break
        modes = self.shares.argmax(axis=0)
        own = squares[modes, np.arange(len(modes))].mean() / n_targets
        _, volumes = np.linalg.slogdet(np.eye(grams.shape[1]) + grams / self.variance)
        models = (n_targets * volumes.sum() + (weights**2).sum()) / 2
        cost = coding_cost(modes, own, n_targets) + models
        return Partition(in_rising_order(modes, self.targets), cost)

    def merge(self) -> None:
        """Join the two modes whose squared error rises least under one model."""
        grams, crosses = self._moments()
        first, second = np.triu_indices(len(grams), 1)
        alone = self._explained(grams, crosses)
        joined = self._explained(grams[first] + grams[second], crosses[first] + crosses[second])
        pair = np.argmin(alone[first] + alone[second] - joined)
        shares = self.shares.copy()
        shares[first[pair]] += shares[second[pair]]
        self.shares = np.delete(shares, second[pair], axis=0)

    def _moments(self) -> tuple[Floats, Floats]:
        weighted = self.shares[:, None] * self.features.T
        return weighted @ self.features, weighted @ self.targets

    def _solved(self, grams: Floats, crosses: Floats) -> Floats:
        return np.linalg.solve(grams + self.variance * np.eye(grams.shape[1]), crosses).astype(
            float
        )

    def _explained(self, grams: Floats, crosses: Floats) -> Floats:
        return (self._solved(grams, crosses) * crosses).sum(axis=(1, 2))


def _merging(mixture: _Mixture) -> Iterator[Partition]:
    yield mixture.settle()
    while len(mixture.shares) > 1:
        mixture.merge()
        yield mixture.settle()
