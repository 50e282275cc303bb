"""Regularised Levenberg-Marquardt, for models that are linear in each target's own parameters.

The objective is

    |errors|^2 + shrinkage * MSE * (parameters - start)' penalty (parameters - start)

Being relative to the MSE reached so far, one shrinkage suits both clean and noisy data.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from sensorkiln.algorithms.blocks import row_blocks
from sensorkiln.arrays import Floats, Predictor

LEAST_MSE = 1e-7
"""Keeps a floor under the penalty on noise-free data."""
LEAST_GAIN = 3e-4
"""Refinement stops when a step lowers the objective by less than this share."""
MAX_RETRIES = 12
START_DAMPING = 1e-3
LEAST_DAMPING = 0.1
CONSEQUENT_DAMPING = 0.1
"""Relative to that of the premises: the model is linear in the consequents."""

Model = TypeVar("Model", bound=Predictor)


class Marquardt(ABC, Generic[Model]):
    """A model under training, for standardised inputs and targets.

    The parameters are the premises, which all targets share, then each target's consequents.
    Those start at zero, and the penalty starts as the identity.
    """

    def __init__(self, premises: Floats, n_consequent: int, n_targets: int) -> None:
        self._n_premise, self._n_consequent = len(premises), n_consequent
        self._parameters = self._start = np.append(premises, np.zeros(n_targets * n_consequent))
        self._penalty = np.eye(len(self._start))
        self._damping = START_DAMPING

    @abstractmethod
    def _unpack(self, parameters: Floats) -> Model: ...

    @abstractmethod
    def _jacobians(self, model: Model, /, columns: Floats, targets: Floats) -> Iterator[Floats]:
        """Yield each target's derivatives by the premises and its own consequents, a row each.

        The errors ride along as the last row, so that one product gives both J'J and J'errors.
        """

    @property
    def model(self) -> Model:
        return self._unpack(self._parameters)

    def refine(self, inputs: Floats, targets: Floats, shrinkage: float, max_steps: int) -> None:
        """Take up to `max_steps` steps from where the last call ended."""
        columns = np.ascontiguousarray(inputs.T)
        squares = self._squared_error(self._parameters, columns, targets)
        for _ in range(max_steps):
            pull = shrinkage * max(squares / targets.size, LEAST_MSE)
            penalty = pull * self._penalty
            # Damping far below the penalty does nothing, and retries would be spent raising it.
            self._damping = max(self._damping, LEAST_DAMPING * pull / len(targets))
            before = squares + self._cost(self._parameters, penalty)
            curvature, descent = self._normal_equations(columns, targets)
            curvature += penalty
            descent -= penalty @ (self._parameters - self._start)
            for _ in range(MAX_RETRIES):
                moved = self._step(curvature, descent, self._damping * len(targets))
                moved_squares = self._squared_error(moved, columns, targets)
                after = moved_squares + self._cost(moved, penalty)
                if after < before:
                    break
                self._damping *= 4
            else:
                self._damping = START_DAMPING
                return
            self._parameters, squares = moved, moved_squares
            self._damping /= 5
            if after > (1 - LEAST_GAIN) * before:
                return

    def _cost(self, parameters: Floats, penalty: Floats) -> float:
        moved = parameters - self._start
        return float(moved @ penalty @ moved)

    def _squared_error(self, parameters: Floats, columns: Floats, targets: Floats) -> float:
        model = self._unpack(parameters)
        return sum(
            float(((model.predict(columns[:, rows].T) - targets[rows]) ** 2).sum())
            for rows in row_blocks(len(targets), self._n_premise)
        )

    def _step(self, curvature: Floats, descent: Floats, damping: float) -> Floats:
        """Return the parameters after a damped step; unchanged, if it needs more damping."""
        damped = curvature.copy()
        diagonal = np.einsum("ii->i", damped)
        diagonal[: self._n_premise] += damping
        diagonal[self._n_premise :] += damping * CONSEQUENT_DAMPING
        try:
            return self._moved(damped, descent)
        except LinAlgError:
            return self._parameters

    def _moved(self, damped: Floats, descent: Floats) -> Floats:
        return self._parameters + solve_positive(damped, descent)

    def _normal_equations(self, columns: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Return J'J and J'errors over all targets."""
        model = self.model
        n_premise, width = self._n_premise, self._n_premise + self._n_consequent
        products = np.zeros((targets.shape[1], width + 1, width + 1))
        for rows in row_blocks(len(targets), width):
            jacobians = self._jacobians(model, columns[:, rows], targets[rows])
            for product, jacobian in zip(products, jacobians, strict=True):
                product += jacobian @ jacobian.T

        curvature, descent = np.zeros_like(self._penalty), np.zeros_like(self._start)
        premise = slice(n_premise)
        for target, product in enumerate(products):
            first = n_premise + target * self._n_consequent
            own = slice(first, first + self._n_consequent)
            pairs = ((premise, premise), (own, slice(n_premise, width)))
            for into_rows, from_rows in pairs:
                descent[into_rows] += product[from_rows, -1]
                for into_columns, from_columns in pairs:
                    curvature[into_rows, into_columns] += product[from_rows, from_columns]
        return curvature, descent


def solve_positive(matrix: Floats, right: Floats) -> Floats:
    """Solve a positive definite system, and overwrite its matrix."""
    factor = cho_factor(matrix, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False)
