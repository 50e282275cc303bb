"""Regularised Levenberg-Marquardt on the centres, log-widths and consequents of rules.

Each consequent is a shared affine term plus the rule's own deviation. The objective is

    |errors|^2 + shrinkage * MSE * |parameters - start|^2

which leaves the shared term all but free. Strong shrinkage therefore gives the linear model,
and, being relative to the MSE reached so far, one value suits both clean and noisy data.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from sensorkiln.algorithms.blocks import row_blocks
from sensorkiln.algorithms.rules import Rules, fire, project
from sensorkiln.arrays import Floats, Ints

START_WIDTH = 1.5
SHARED_PULL = 1e-3
"""The shared term's share of the penalty: only enough to tame collinear inputs."""
LEAST_MSE = 1e-7
"""Keeps a floor under the penalty on noise-free data."""
LEAST_GAIN = 3e-4
"""Refinement stops when a step lowers the objective by less than this share."""
LOG_WIDTH_LIMIT = 4.0
MAX_RETRIES = 12
START_DAMPING = 1e-3
LEAST_DAMPING = 0.1
CONSEQUENT_DAMPING = 0.1
"""Relative to that of the premises: the model is linear in the consequents."""


class Refinement:
    """Rules under training, for standardised inputs and targets.

    With more inputs than the centres have features, the rules read a projection. It starts as the
    leading inputs and is trained too, so that it can turn to effects that are not linear.

    The parameters are the premises (centres, log-widths, projection), then each target's
    consequents. The shared term is not among them: at its best it is a multiple of their mean,
    which the penalty accounts for.
    """

    def __init__(self, centres: Floats, n_inputs: int, n_targets: int) -> None:
        n_rules, n_features = self._shape = centres.shape
        projection = np.eye(n_features, n_inputs if n_inputs > n_features else 0)
        self._n_gate = 2 * centres.size
        self._n_premise = self._n_gate + projection.size
        self._n_consequent = n_rules * (n_features + 1)
        log_widths = np.full(centres.size, np.log(START_WIDTH))
        consequents = np.zeros(n_targets * self._n_consequent)
        self._start = np.concatenate([centres.ravel(), log_widths, projection.ravel(), consequents])
        self._parameters = self._start
        self._damping = START_DAMPING
        self._move_of: Ints | None = None
        """Numbers the parameters in order. Those with the same number take the same step."""

        deviation = np.eye(n_rules) - 1 / (n_rules + SHARED_PULL)
        self._penalty = np.eye(len(self._start))
        self._penalty[self._n_premise :, self._n_premise :] = np.kron(
            np.eye(n_targets), np.kron(deviation, np.eye(n_features + 1))
        )

    @classmethod
    def with_tied_widths(cls, rules: Rules) -> Self:
        """Start at rules without a projection. All widths of a rule change by one factor."""
        n_rules, n_features = rules.centres.shape
        self = cls(rules.centres, n_features, len(rules.consequents))
        self._start[rules.centres.size : self._n_gate] = np.log(rules.widths).ravel()
        self._parameters = np.append(self._start[: self._n_gate], rules.consequents)
        sizes = np.ones(rules.centres.size + n_rules + rules.consequents.size, dtype=int)
        sizes[rules.centres.size : rules.centres.size + n_rules] = n_features
        self._move_of = np.repeat(np.arange(len(sizes)), sizes)
        return self

    @property
    def rules(self) -> Rules:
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

    def _unpack(self, parameters: Floats) -> Rules:
        n_rules, n_features = self._shape
        centres, log_widths = parameters[: self._n_gate].reshape(2, n_rules, n_features)
        projection = parameters[self._n_gate : self._n_premise].reshape(n_features, -1)
        consequents = parameters[self._n_premise :].reshape(-1, n_rules, n_features + 1)
        return Rules(
            centres, np.exp(log_widths), consequents, projection if projection.size else None
        )

    def _cost(self, parameters: Floats, penalty: Floats) -> float:
        moved = parameters - self._start
        return float(moved @ penalty @ moved)

    def _squared_error(self, parameters: Floats, columns: Floats, targets: Floats) -> float:
        rules = self._unpack(parameters)
        return sum(
            float(((rules.predict(columns[:, rows].T) - targets[rows]) ** 2).sum())
            for rows in row_blocks(len(targets), self._n_premise)
        )

    def _step(self, curvature: Floats, descent: Floats, damping: float) -> Floats:
        """Return the parameters after a damped step; unchanged, if it needs more damping."""
        damped = curvature.copy()
        diagonal = np.einsum("ii->i", damped)
        diagonal[: self._n_premise] += damping
        diagonal[self._n_premise :] += damping * CONSEQUENT_DAMPING
        if self._move_of is not None:
            firsts = np.flatnonzero(np.diff(self._move_of, prepend=-1))
            damped = np.add.reduceat(np.add.reduceat(damped, firsts), firsts, axis=1)
            descent = np.add.reduceat(descent, firsts)
        try:
            factor = cho_factor(damped, overwrite_a=True, check_finite=False)
        except LinAlgError:
            return self._parameters
        step = cho_solve(factor, descent, check_finite=False)
        moved: Floats = self._parameters + (step if self._move_of is None else step[self._move_of])
        log_widths = moved[self._n_gate // 2 : self._n_gate]
        np.clip(log_widths, -LOG_WIDTH_LIMIT, LOG_WIDTH_LIMIT, out=log_widths)
        return moved

    def _jacobians(self, rules: Rules, columns: Floats, targets: Floats) -> Iterator[Floats]:
        """Yield each target's derivatives by the premises and its own consequents, a row each.

        The errors ride along as the last row, so that one product gives both J'J and J'errors.
        """
        n_rules, n_features = self._shape
        features = project(columns.T, rules.projection).T
        strengths, distances = fire(features, rules.centres, rules.widths)
        jacobian = np.empty((self._n_premise + self._n_consequent + 1, len(targets)))
        by_centre, by_log_width = jacobian[: self._n_gate].reshape(2, n_rules, n_features, -1)
        by_consequent = jacobian[self._n_premise : -1].reshape(n_rules, n_features + 1, -1)
        np.multiply(strengths[:, None], features, out=by_consequent[:, :-1])
        by_consequent[:, -1] = strengths
        for target, consequents in zip(targets.T, rules.consequents, strict=True):
            local = consequents[:, :-1] @ features + consequents[:, -1:]
            output = np.einsum("rn,rn->n", strengths, local)
            np.multiply((strengths * (local - output))[:, None], distances, out=by_centre)
            np.multiply(by_centre, distances, out=by_log_width)
            by_centre *= 1 / rules.widths[:, :, None]
            if rules.projection is not None:
                by_feature = consequents[:, :-1].T @ strengths - by_centre.sum(axis=0)
                by_projection = (by_feature[:, None] * columns).reshape(-1, len(targets))
                jacobian[self._n_gate : self._n_premise] = by_projection
            jacobian[-1] = target - output
            yield jacobian

    def _normal_equations(self, columns: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Return J'J and J'errors over all targets."""
        rules = self.rules
        n_premise, width = self._n_premise, self._n_premise + self._n_consequent
        products = np.zeros((targets.shape[1], width + 1, width + 1))
        for rows in row_blocks(len(targets), width):
            jacobians = self._jacobians(rules, columns[:, rows], targets[rows])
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
