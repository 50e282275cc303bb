"""Ridge regression with a free intercept, for many penalties at the price of one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sensorkiln.algorithms.blocks import row_blocks
from sensorkiln.arrays import Floats

PENALTY_FLOOR = 1e-12
"""Relative to the Gram matrix's trace. Below it, the matrix's own rounding would be fitted."""


@dataclass(frozen=True)
class Affine:
    """features @ weights + intercepts, with weights as (features, targets)."""

    weights: Floats
    intercepts: Floats

    def predict(self, features: Floats) -> Floats:
        return features @ self.weights + self.intercepts


@dataclass(frozen=True)
class Moments:
    """All that ridge regression needs to know of the rows: means and centred products."""

    n_rows: float
    feature_means: Floats
    target_means: Floats
    gram: Floats
    cross: Floats

    @classmethod
    def of(
        cls, inputs: Floats, targets: Floats, expand: Callable[[Floats], Floats] = np.asarray
    ) -> Self:
        """Sum over blocks of rows. `expand` turns a block of inputs into features of order one."""
        n_rows, n_features = len(inputs), expand(inputs[:1]).shape[1]
        target_means = targets.mean(axis=0)
        total = np.zeros(n_features)
        gram = np.zeros((n_features, n_features))
        cross = np.zeros((n_features, targets.shape[1]))
        for rows in row_blocks(n_rows, n_features):
            features = expand(inputs[rows])
            total += features.sum(axis=0)
            gram += features.T @ features
            cross += features.T @ (targets[rows] - target_means)
        means = total / n_rows
        return cls(n_rows, means, target_means, gram - np.outer(total, means), cross)

    @classmethod
    def weighted(
        cls,
        inputs: Floats,
        targets: Floats,
        weights: Floats,
        expand: Callable[[Floats], Floats] = np.asarray,
    ) -> Self:
        """Like `of`, with each row counting `weights` times. The targets must be of order one."""
        n_features = expand(inputs[:1]).shape[1]
        products = np.zeros((1 + n_features + targets.shape[1],) * 2)
        for rows in row_blocks(len(inputs), n_features):
            block = np.column_stack(
                [np.ones_like(weights[rows]), expand(inputs[rows]), targets[rows]]
            )
            block *= np.sqrt(weights[rows, None])
            products += block.T @ block
        count, totals = float(products[0, 0]), products[0, 1:]
        means = totals / count if count else totals
        centred = products[1:, 1:][:n_features] - np.outer(totals[:n_features], means)
        feature_means, target_means = np.split(means, [n_features])
        return cls(count, feature_means, target_means, *np.hsplit(centred, [n_features]))

    def leading(self, count: int) -> "Moments":
        """Return the moments of the first `count` features."""
        return Moments(
            self.n_rows,
            self.feature_means[:count],
            self.target_means,
            self.gram[:count, :count],
            self.cross[:count],
        )

    @property
    def least_penalty(self) -> float:
        trace = np.trace(self.gram) + self.n_rows * self.feature_means @ self.feature_means
        return PENALTY_FLOOR * max(float(trace), 1.0)


def ridge_path(moments: Moments, penalties: Floats) -> list[Affine]:
    """Minimise |errors|^2 + penalty |weights|^2 for each penalty, by one eigendecomposition."""
    values, vectors = np.linalg.eigh(moments.gram)
    floored = np.maximum(penalties, moments.least_penalty)
    gains = 1 / (np.maximum(values, 0) + floored[:, None])
    weights = vectors @ (gains[:, :, None] * (vectors.T @ moments.cross))
    intercepts = moments.target_means - moments.feature_means @ weights
    return [Affine(*fit) for fit in zip(weights, intercepts, strict=True)]


def predict_path(path: list[Affine], features: Floats) -> Floats:
    """Return every fit's predictions as (fits, rows, targets), from one matrix product."""
    flat = features @ np.hstack([fit.weights for fit in path])
    flat += np.concatenate([fit.intercepts for fit in path])
    return flat.reshape(len(features), len(path), -1).swapaxes(0, 1)


def penalty_grid(n_rows: float) -> Floats:
    """Return rising penalties that run from no effect to a flat fit, for standardised inputs."""
    return n_rows * np.logspace(-10, 2, 37)
