"""Levenberg-Marquardt on the error of rules that are fed their own outputs.

An output depends on the parameters directly, and through the earlier outputs that it reads:

    S[t] = direct[t] + sum over fed inputs of slope[t, input] * S[t - lag]

That recursion is a sparse triangular system. An output at its limit has no sensitivity.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csc_array, identity
from scipy.sparse.linalg import spsolve_triangular

from sensorkiln.algorithms.rule_refinement import Refinement
from sensorkiln.algorithms.rules import Rules, fire
from sensorkiln.algorithms.runs import Runs
from sensorkiln.arrays import Floats

START_DAMPING = 10.0
"""Bold first steps tend to land on an unstable loop."""
MAX_SENSITIVITY = 1e6
"""Keeps the normal equations finite where the loop is unstable for a stretch."""


class RunRefinement(Refinement):
    """Rules that read standardised runs through a fixed, square projection."""

    def __init__(self, start: Rules, runs: Runs, limits: Floats) -> None:
        assert start.projection is not None
        super().__init__(start.centres, start.centres.shape[1], len(start.consequents))
        self._start[start.centres.size : self._n_gate] = np.log(start.widths).ravel()
        self._parameters = np.append(self._start[: self._n_gate], start.consequents)
        self._projection, self._limits = start.projection, limits
        self._runs = runs
        self._latest: tuple[Floats, Floats, Floats] | None = None
        self._damping = START_DAMPING
        self._penalty[self._n_gate :, self._n_gate :] += self._deviation_penalty()

    @property
    def model(self) -> Rules:
        return replace(super().model, projection=self._projection)

    def relax(self, shrinkage: float, max_steps: int) -> Rules:
        """Take up to `max_steps` steps from where the last call ended."""
        rows = self._runs.labelled
        self.refine(self._runs.inputs[rows], self._runs.targets[rows], shrinkage, max_steps)
        return self.model

    def _deviation_penalty(self) -> Floats:
        """Charge a rule's deviation by how far it would move the run, were all rules to share it.

        A slow loop turns a small change of a coefficient into a large one of the output.
        """
        targets = self._runs.targets[self._runs.labelled]
        n_rules, n_features = self._shape
        curvature = self._normal_equations(targets, targets)[0][self._n_gate :, self._n_gate :]
        shape = (targets.shape[1], n_rules, n_features + 1)
        shared = curvature.reshape(shape * 2).sum(axis=(1, 4)) / len(targets)
        penalty = np.einsum("aibj,rs->aribsj", shared, np.eye(n_rules) - 1 / n_rules)
        return penalty.reshape(curvature.shape)

    def _simulated(self, parameters: Floats) -> tuple[Floats, Floats]:
        if self._latest is None or self._latest[0] is not parameters:
            rules = replace(self._unpack(parameters), projection=self._projection)
            self._latest = parameters, *self._runs.simulate(Stepper(rules), self._limits)
        return self._latest[1:]

    def _squared_error(self, parameters: Floats, columns: Floats, targets: Floats) -> float:
        return float(((self._simulated(parameters)[0][self._runs.labelled] - targets) ** 2).sum())

    def _normal_equations(self, columns: Floats, targets: Floats) -> tuple[Floats, Floats]:
        runs, rules = self._runs, self._unpack(self._parameters)
        outputs, inputs = self._simulated(self._parameters)
        features = self._projection @ inputs.T
        strengths, _ = fire(features, rules.centres, rules.widths)
        direct = np.zeros((*outputs.shape, len(self._start)))
        slopes = np.empty((*outputs.shape, len(runs.loops)))
        for target, jacobian in enumerate(self._jacobians(rules, features, outputs)):
            first = self._n_gate + target * self._n_consequent
            direct[:, target, : self._n_gate] = jacobian[: self._n_gate].T
            direct[:, target, first : first + self._n_consequent] = jacobian[self._n_gate : -1].T
            by_centre = jacobian[: self._n_gate // 2].reshape(*self._shape, -1)
            by_feature = rules.consequents[target, :, :-1].T @ strengths - by_centre.sum(axis=0)
            slopes[:, target] = by_feature.T @ self._projection[:, runs.loops[:, 0]]
        is_free = ((outputs > self._limits[0]) & (outputs < self._limits[1]))[:, :, None]
        total = _through_loop(runs, direct * is_free, slopes * is_free)[runs.labelled]
        total = total.reshape(targets.size, -1)
        return total.T @ total, total.T @ (targets - outputs[runs.labelled]).ravel()


class Stepper:
    """Predicts as the rules do, in as few NumPy calls as may be: a run makes one call per step."""

    def __init__(self, rules: Rules) -> None:
        n_targets, n_rules, _ = rules.consequents.shape
        n_features = rules.centres.shape[1]
        slopes = np.sqrt(0.5) / rules.widths
        by_gate = (slopes[:, :, None] * np.eye(n_features)).reshape(-1, n_features)
        by_local = rules.consequents.reshape(-1, n_features + 1)
        weights = np.vstack([by_gate, by_local[:, :-1]])
        self._weights = (weights if rules.projection is None else weights @ rules.projection).T
        self._offsets = np.append(-slopes * rules.centres, by_local[:, -1])
        self._n_gate = slopes.size
        self._by_rule = np.tile(np.repeat(-np.eye(n_rules), n_features, axis=0), n_targets)
        self._by_target = np.repeat(np.eye(n_targets), n_rules, axis=0)
        self._lone = None
        if n_rules == 1:
            self._lone = self._weights[:, self._n_gate :], self._offsets[self._n_gate :]

    def __call__(self, inputs: Floats) -> Floats:
        if self._lone:
            return inputs.dot(self._lone[0]) + self._lone[1]
        terms = inputs.dot(self._weights) + self._offsets
        exponents = np.square(terms[:, : self._n_gate]).dot(self._by_rule)
        strengths = np.exp(exponents - np.maximum.reduce(exponents, axis=1, keepdims=True))
        blend = (strengths * terms[:, self._n_gate :]).dot(self._by_target)
        blend /= strengths.dot(self._by_target)
        return blend


def _through_loop(runs: Runs, direct: Floats, slopes: Floats) -> Floats:
    """Return (steps, targets, parameters) sensitivities, given the slopes by the fed inputs."""
    n_steps, n_targets, _ = direct.shape
    size = n_steps * n_targets
    step, target, loop = np.nonzero((runs.sources >= 0)[:, None] & (slopes != 0))
    places = step * n_targets + target, runs.sources[step, loop] * n_targets + runs.loops[loop, 1]
    system = identity(size, format="csc") - csc_array(
        (slopes[step, target, loop], places), shape=(size, size)
    )
    total = spsolve_triangular(system, direct.reshape(size, -1), unit_diagonal=True)
    bounded = np.nan_to_num(total).clip(-MAX_SENSITIVITY, MAX_SENSITIVITY)
    return bounded.reshape(direct.shape)
