"""Levenberg-Marquardt on the centres, log-widths and consequents of rules.

Each consequent is a shared affine term plus the rule's own deviation. The penalty leaves the shared
term all but free, so strong shrinkage gives the linear model.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np

from sensorkiln.algorithms.marquardt import Marquardt, solve_positive
from sensorkiln.algorithms.rules import Rules, fire, project
from sensorkiln.arrays import Floats, Ints

START_WIDTH = 1.5
SHARED_PULL = 1e-3
"""The shared term's share of the penalty: only enough to tame collinear inputs."""
LOG_WIDTH_LIMIT = 4.0


class Refinement(Marquardt[Rules]):
    """Rules under training.

    With more inputs than the centres have features, the rules read a projection. It starts as the
    leading inputs and is trained too, so that it can turn to effects that are not linear.

    The premises are the centres, log-widths and projection. The shared term is not among the
    parameters: at its best it is a multiple of the consequents' mean, as the penalty assumes.
    """

    def __init__(self, centres: Floats, n_inputs: int, n_targets: int) -> None:
        n_rules, n_features = self._shape = centres.shape
        projection = np.eye(n_features, n_inputs if n_inputs > n_features else 0)
        self._n_gate = 2 * centres.size
        log_widths = np.full(centres.size, np.log(START_WIDTH))
        premises = np.concatenate([centres.ravel(), log_widths, projection.ravel()])
        super().__init__(premises, n_rules * (n_features + 1), n_targets)
        self._move_of: Ints | None = None
        """Numbers the parameters in order. Those with the same number take the same step."""

        deviation = np.eye(n_rules) - 1 / (n_rules + SHARED_PULL)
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

    def _unpack(self, parameters: Floats) -> Rules:
        n_rules, n_features = self._shape
        centres, log_widths = parameters[: self._n_gate].reshape(2, n_rules, n_features)
        projection = parameters[self._n_gate : self._n_premise].reshape(n_features, -1)
        consequents = parameters[self._n_premise :].reshape(-1, n_rules, n_features + 1)
        return Rules(
            centres, np.exp(log_widths), consequents, projection if projection.size else None
        )

    def _moved(self, damped: Floats, descent: Floats) -> Floats:
        if self._move_of is None:
            moved = super()._moved(damped, descent)
        else:
            firsts = np.flatnonzero(np.diff(self._move_of, prepend=-1))
            damped = np.add.reduceat(np.add.reduceat(damped, firsts), firsts, axis=1)
            step = solve_positive(damped, np.add.reduceat(descent, firsts))
            moved = self._parameters + step[self._move_of]
        log_widths = moved[self._n_gate // 2 : self._n_gate]
        np.clip(log_widths, -LOG_WIDTH_LIMIT, LOG_WIDTH_LIMIT, out=log_widths)
        return moved

    def _jacobians(self, rules: Rules, /, columns: Floats, targets: Floats) -> Iterator[Floats]:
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
