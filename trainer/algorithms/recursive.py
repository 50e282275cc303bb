"""Recursive least squares that does not wind up at steady state."""

import numpy as np

from sensorkiln.algorithms.ridge import PENALTY_FLOOR
from sensorkiln.arrays import Floats


class RecursiveLeastSquares:
    """(features, targets) `weights` that minimise |errors|^2 + weights' penalty weights so far.

    The state is the information matrix, not its inverse. Forgetting lets it decay towards the
    penalty rather than zero, so the gain stays bounded in directions that no row excites.
    """

    def __init__(self, penalty: Floats, n_targets: int) -> None:
        self.weights = np.zeros((len(penalty), n_targets))
        self._penalty = penalty
        self._gram = np.zeros_like(penalty)

    def update(self, features: Floats, targets: Floats, forgetting: float = 1.0) -> None:
        """Take in rows, oldest first. Each multiplies the say of earlier ones by `forgetting`."""
        aged = features.T * forgetting ** np.arange(len(features) - 1, -1, -1)
        self._gram = forgetting ** len(features) * self._gram + aged @ features
        information = self._gram + self._penalty
        # After very many like rows, the penalty alone would be lost in the matrix's rounding.
        information += PENALTY_FLOOR * np.trace(information) * np.eye(len(information))
        errors = targets - features @ self.weights
        self.weights = self.weights + np.linalg.solve(information, aged @ errors)
