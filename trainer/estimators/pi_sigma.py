"""The pi-sigma fuzzy neural network."""

from functools import partial
from typing import Any

from sensorkiln.algorithms.pi_sigma import fit_pi_sigma
from sensorkiln.algorithms.rules import Rules
from sensorkiln.estimators.base import PlanRegressor, Problem, Solution
from sensorkiln.estimators.clustered_rules import feature_count, grow_rules
from sensorkiln.estimators.rule_plans import gaussian_plan, report_rule_count
from sensorkiln.estimators.settings import real_number, whole_number
from sensorkiln.plan.plan import Plan, Scaling

RULE_COUNTS = (1, 3, 6, 10, 16)
PATIENCE = 2
MAX_TRIED_CONSEQUENTS = 160
MAX_CONSEQUENTS = 2000
"""Refinement's normal equations grow with the square of this."""


class PiSigmaRegressor(PlanRegressor[Rules]):
    """Round Gaussian rules at k-means centres. See `PlanRegressor` for what all methods share.

    The consequents are solved in one step, and then start a refinement of all parameters.

    Parameters
    ----------
    n_rules : int or None
        None tunes it.
    overlap : float
        A rule's first width, as a multiple of the distance to the nearest other centre.
    max_steps : int
        The most steps of refinement. 0 keeps the direct weights.
    shrinkage : float or None
        How firmly premises are held at their start, and consequents at a shared linear model,
        relative to the mean squared error. None tunes it.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(-2, 2, 50)[:, None]
    >>> PiSigmaRegressor(n_rules=4).fit(x, x[:, 0] ** 2).predict([[1.0]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        n_rules: int | None = None,
        *,
        overlap: float = 2.0,
        max_steps: int = 20,
        shrinkage: float | None = None,
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.n_rules = n_rules
        self.overlap = overlap
        self.max_steps = max_steps
        self.shrinkage = shrinkage
        self.cv = cv
        self.random_state = random_state

    def _solve(self, problem: Problem) -> Solution[Rules]:
        fit_path = partial(
            fit_pi_sigma,
            overlap=real_number("overlap", self.overlap, 0.1, 10),
            max_steps=whole_number("max_steps", self.max_steps, 0),
            seed=problem.seed,
        )
        rules, _, shrinkage, search = grow_rules(
            "pi-sigma", problem, fit_path, self._rule_counts(problem), self.shrinkage, PATIENCE
        )
        n_rules = report_rule_count(rules.centres, self.n_rules)
        return Solution(rules, {"n_rules": n_rules, "shrinkage": shrinkage}, search)

    def _rule_counts(self, problem: Problem) -> list[int]:
        n_rows, n_targets = problem.targets.shape
        n_terms = feature_count(problem.inputs, problem.targets) + 1
        if self.n_rules is not None:
            most = max(MAX_CONSEQUENTS // (n_terms * n_targets), 1)
            return [whole_number("n_rules", self.n_rules, 1, most)]
        most = min(n_rows, MAX_TRIED_CONSEQUENTS) // n_terms
        return [count for count in RULE_COUNTS if count <= max(most, 3)]

    def _lower(self, scale: Scaling, unscale: Scaling) -> Plan:
        return gaussian_plan(self.model_, scale, unscale)
