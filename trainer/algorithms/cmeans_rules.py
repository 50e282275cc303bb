"""Takagi-Sugeno rules that are weighted by c-means memberships, and a fitness for their centres."""

from dataclasses import dataclass

import numpy as np

from sensorkiln.algorithms.blocks import BLOCK_VALUES, row_blocks
from sensorkiln.algorithms.cmeans import LEAST_SQUARE, lifted_rows, memberships
from sensorkiln.algorithms.marquardt import LEAST_MSE
from sensorkiln.algorithms.recursive import RecursiveLeastSquares
from sensorkiln.algorithms.ridge import PENALTY_FLOOR
from sensorkiln.algorithms.rounding import sum_noise
from sensorkiln.algorithms.rule_refinement import SHARED_PULL
from sensorkiln.algorithms.rules import project
from sensorkiln.arrays import Floats

NOISE_ROUNDS = 8


@dataclass(frozen=True)
class CMeansRules:
    """(rules, features) centres, and affine consequents that go on learning."""

    centres: Floats
    solver: RecursiveLeastSquares
    projection: Floats | None

    @property
    def consequents(self) -> Floats:
        """(rules, features + 1, targets), with each rule's intercept last."""
        return self.solver.weights.reshape(len(self.centres), self.centres.shape[1] + 1, -1)

    def predict(self, inputs: Floats) -> Floats:
        return regressors(project(inputs, self.projection), self.centres) @ self.solver.weights

    def learn(self, inputs: Floats, targets: Floats, forgetting: float = 1.0) -> None:
        """Update the consequents with further rows."""
        for rows in row_blocks(len(inputs), len(self.solver.weights)):
            features = project(inputs[rows], self.projection)
            self.solver.update(regressors(features, self.centres), targets[rows], forgetting)

    def rounding_noise(self) -> Floats:
        """Estimate each target's RMS float32 error, for standardised inputs."""
        gains = np.ones(self.centres.shape[1] + 1)
        if self.projection is not None:
            gains[:-1] += np.linalg.norm(self.projection, axis=1)
        return sum_noise(self.consequents, gains).max(axis=0)


def regressors(features: Floats, centres: Floats) -> Floats:
    """Return each membership times (features, 1): the output is linear in these."""
    affine = np.column_stack([features, np.ones(len(features))])
    products = memberships(features, centres)[:, :, None] * affine[:, None]
    return products.reshape(len(affine), -1)


def consequent_penalty(
    features: Floats, targets: Floats, centres: Floats, shrinkage: float
) -> Floats:
    """Return the matrix that pulls consequents towards their mean by shrinkage x noise variance.

    The variance is the residual per degree of freedom left, and depends on the penalty in turn.
    """
    n_rules, n_features = centres.shape
    shape = np.kron(np.eye(n_rules) - (1 - SHARED_PULL) / n_rules, np.eye(n_features + 1))
    design = regressors(features, centres)
    gram, cross = design.T @ design, design.T @ targets
    least, strength = PENALTY_FLOOR * np.trace(gram) / SHARED_PULL, shrinkage
    for _ in range(NOISE_ROUNDS):
        inverse = np.linalg.inv(gram + max(strength, least) * shape)
        squares = ((design @ (inverse @ cross) - targets) ** 2).sum() / targets.shape[1]
        n_free = max(len(targets) - np.vdot(inverse, gram), 1e-3)
        strength = shrinkage * np.clip(squares / n_free, LEAST_MSE, 1.0)
    return max(strength, least) * shape


class CentreFitness:
    """J_m + error_weight x MSE for many sets of centres, each term over its value at `start`.

    The MSE is that of the best consequents, their penalty included.
    """

    def __init__(
        self, features: Floats, targets: Floats, start: Floats, penalty: Floats, error_weight: float
    ) -> None:
        self._shape, self._penalty = start.shape, penalty
        self._lifted = lifted_rows(features)
        self._targets, self._total = targets, (targets**2).sum()
        # Reused: fresh arrays of this size cost more in page faults than in arithmetic.
        n_sets = max(BLOCK_VALUES // (len(penalty) * len(features)), 1)
        self._shares = np.empty((n_sets, len(start), len(features)))
        self._design = np.empty((n_sets, len(start), start.shape[1] + 1, len(features)))
        self._weights = np.array([1, error_weight]) / self._terms(start[None])[0]

    def __call__(self, points: Floats) -> Floats:
        """Score (points, rules x features) flattened centres."""
        centres = points.reshape(len(points), *self._shape)
        step = len(self._design)
        terms = [self._terms(centres[at : at + step]) for at in range(0, len(points), step)]
        return np.concatenate(terms) @ self._weights

    def _terms(self, centres: Floats) -> Floats:
        """Return J_m and the MSE as (sets, 2), for (sets, rules, features) centres."""
        lengths = (centres**2).sum(axis=2, keepdims=True)
        lifted = np.concatenate([-2 * centres, lengths, np.ones_like(lengths)], axis=2)
        shares = np.matmul(lifted, self._lifted, out=self._shares[: len(centres)])
        np.reciprocal(np.maximum(shares, LEAST_SQUARE, out=shares), out=shares)
        # With fuzzifier 2, a row's sum of u^2 d^2 is 1 / sum(1 / d^2).
        scatter = 1 / shares.sum(axis=1)
        shares *= scatter[:, None]
        design = np.multiply(shares[:, :, None], self._lifted[:-1], out=self._design[: len(shares)])
        design = design.reshape(len(centres), -1, len(self._targets))
        cross = design @ self._targets
        weights = np.linalg.solve(design @ design.swapaxes(1, 2) + self._penalty, cross)
        mse = (self._total - (weights * cross).sum(axis=(1, 2))) / self._targets.size
        return np.column_stack([scatter.sum(axis=1), np.maximum(mse, LEAST_MSE / 100)])
