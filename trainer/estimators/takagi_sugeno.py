"""The first-order Takagi-Sugeno fuzzy model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.projection import supervised_projection, with_bends_first
from sensorkiln.algorithms.rule_refinement import Refinement
from sensorkiln.algorithms.rules import Rules, kmeans_centres, project
from sensorkiln.algorithms.selection import Search
from sensorkiln.arrays import Floats
from sensorkiln.errors import InputError
from sensorkiln.estimators.base import PlanRegressor, Problem, Solution
from sensorkiln.estimators.rule_plans import gaussian_plan, report_rule_count
from sensorkiln.estimators.settings import real_number, whole_number
from sensorkiln.messages import progress
from sensorkiln.plan.plan import Plan, Scaling

SEARCH_ROWS = 8000
RULE_COUNTS = (1, 2, 3, 5, 8, 12, 18)
SHRINKAGES = (1000.0, 100.0, 10.0, 1.0)
"""Fits pass through these in turn, each starting where the one before ended."""
STEPS_PER_SHRINKAGE = 16
STEPS_ON_ALL_ROWS = 3
PATIENCE = 2
MAX_TRIED_PARAMETERS = 320
MAX_PARAMETERS = 5000
"""The normal equations grow with the square of this."""
NARROW_INPUTS = 12
WIDE_INPUTS = 32
DIRECTIONS = 20
"""A projection is trained within this many supervised directions."""


class _Candidate(NamedTuple):
    n_features: int
    n_rules: int
    shrinkage: float


class TakagiSugenoRegressor(PlanRegressor[Rules]):
    """Gaussian memberships and affine consequents. See `PlanRegressor` for what all methods share.

    Rules start at k-means centres and are refined by regularised Levenberg-Marquardt.

    Parameters
    ----------
    n_rules : int or None
        None tunes it.
    shrinkage : float or None
        How firmly memberships are held at their start, and consequents at a shared linear model,
        relative to the mean squared error. None tunes it.
    n_features : int or None
        How many features the rules read. Fewer than the inputs means a supervised projection.
        None keeps up to 12 inputs as they are, and tunes it for more.

    Examples
    --------
    >>> x = np.linspace(-2, 2, 50)[:, None]
    >>> TakagiSugenoRegressor(n_rules=2).fit(x, abs(x[:, 0])).predict([[1.0]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        n_rules: int | None = None,
        *,
        shrinkage: float | None = None,
        n_features: int | None = None,
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.n_rules = n_rules
        self.shrinkage = shrinkage
        self.n_features = n_features
        self.cv = cv
        self.random_state = random_state

    def _solve(self, problem: Problem) -> Solution[Rules]:
        series = {
            count: self.rule_counts(problem.targets, count)
            for count in self._feature_counts(problem)
        }
        given = None if self.shrinkage is None else real_number("shrinkage", self.shrinkage)
        shrinkages = SHRINKAGES if given is None else (given,)
        candidates = [
            _Candidate(n_features, n_rules, shrinkage)
            for n_features, rule_counts in series.items()
            for n_rules in rule_counts
            for shrinkage in shrinkages
        ]
        search, best = None, candidates[0]
        if len(candidates) > 1:
            search = problem.search(SEARCH_ROWS)
            for n_features, rule_counts in series.items():
                _try_series(search, n_features, rule_counts, shrinkages, problem.seed)
            best = search.best

        rules = _fit_all_rows(problem, best)
        n_rules, n_features = report_rule_count(rules.centres, self.n_rules), rules.centres.shape[1]
        chosen = {"n_rules": n_rules, "shrinkage": best.shrinkage, "n_features": n_features}
        return Solution(rules, chosen, search)

    def _feature_counts(self, problem: Problem) -> list[int]:
        n_inputs = problem.inputs.shape[1]
        if self.n_features is not None:
            return [min(whole_number("n_features", self.n_features), n_inputs)]
        if n_inputs <= NARROW_INPUTS:
            return [n_inputs]
        # There is always room for each target's linear direction.
        n_targets = problem.targets.shape[1]
        counts = (n_targets + 2, n_inputs if n_inputs <= WIDE_INPUTS else n_targets + 5)
        return sorted({min(count, n_inputs) for count in counts})

    def rule_counts(self, targets: Floats, n_features: int) -> list[int]:
        """Return the numbers of rules to try on data of this size."""
        n_rows, n_targets = targets.shape
        if self.n_rules is None:
            # Each rule needs rows to fix its consequent, and the search must stay quick.
            most = min(
                n_rows // (n_features + 1), MAX_TRIED_PARAMETERS // _rule_size(n_features, 1)
            )
            return [count for count in RULE_COUNTS if count <= max(most, 2)]
        n_rules = whole_number("n_rules", self.n_rules)
        most = max(MAX_PARAMETERS // _rule_size(n_features, n_targets), 1)
        if n_rules > most:
            raise InputError(f"n_rules can be at most {most} with {n_features} features")
        return [n_rules]

    def _lower(self, scale: Scaling, unscale: Scaling) -> Plan:
        return gaussian_plan(self.model_, scale, unscale)


def _rule_size(n_features: int, n_targets: int) -> int:
    return 2 * n_features + n_targets * (n_features + 1)


def _directions(inputs: Floats, targets: Floats, n_features: int) -> Floats | None:
    if n_features == inputs.shape[1]:
        return None
    directions = supervised_projection(inputs, targets, max(DIRECTIONS, n_features))
    return with_bends_first(directions, inputs, targets)


def _start(inputs: Floats, targets: Floats, n_features: int, n_rules: int, seed: int) -> Refinement:
    centres = kmeans_centres(inputs[:, :n_features], n_rules, seed)
    return Refinement(centres, inputs.shape[1], targets.shape[1])


def _relax(
    refinement: Refinement, inputs: Floats, targets: Floats, shrinkages: tuple[float, ...]
) -> list[Rules]:
    """Return the rules at each of the falling shrinkages, after the usual stronger ones."""
    stages = (*(usual for usual in SHRINKAGES if usual > shrinkages[0]), *shrinkages)
    path = []
    for shrinkage in stages:
        refinement.refine(inputs, targets, shrinkage, STEPS_PER_SHRINKAGE)
        path.append(refinement.model)
    return path[-len(shrinkages) :]


def _on_inputs(rules: Rules, directions: Floats | None) -> Rules:
    """Make rules that were fitted along these directions read the inputs themselves."""
    if directions is None:
        return rules
    mixed = directions if rules.projection is None else rules.projection @ directions
    return replace(rules, projection=mixed)


def _try_series(
    search: Search[_Candidate],
    n_features: int,
    rule_counts: list[int],
    shrinkages: tuple[float, ...],
    seed: int,
) -> None:
    """Enter ever more rules, with every shrinkage, until more rules no longer help."""
    inputs, targets = search.inputs, search.targets
    by_fold = [_directions(inputs[train], targets[train], n_features) for train, _ in search.folds]
    search.start_series()
    for n_rules in rule_counts:
        progress.info("ts: trying %d rules on %d features", n_rules, n_features)
        predictions, noise = [], []
        for (train, test), directions in zip(search.folds, by_fold, strict=True):
            data = project(inputs[train], directions), targets[train]
            refinement = _start(*data, n_features, n_rules, seed)
            path = [
                _on_inputs(rules, directions) for rules in _relax(refinement, *data, shrinkages)
            ]
            predictions.append(np.stack([rules.predict(inputs[test]) for rules in path]))
            noise.append(np.stack([rules.rounding_noise() for rules in path]))
        size = n_rules * _rule_size(n_features, targets.shape[1])
        size += 0 if by_fold[0] is None else n_features * inputs.shape[1]
        candidates = (_Candidate(n_features, n_rules, shrinkage) for shrinkage in shrinkages)
        search.add_path(candidates, predictions, size, noise)
        if not search.end_round(PATIENCE):
            return


def _fit_all_rows(problem: Problem, best: _Candidate) -> Rules:
    """Find the rules on a sample as large as the search's, then polish them on all rows."""
    progress.info("ts: fitting %d rules to all rows", best.n_rules)
    directions = _directions(problem.inputs, problem.targets, best.n_features)
    inputs, targets = project(problem.inputs, directions), problem.targets
    rows = sample_rows(len(inputs), SEARCH_ROWS, problem.seed)
    refinement = _start(inputs[rows], targets[rows], best.n_features, best.n_rules, problem.seed)
    _relax(refinement, inputs[rows], targets[rows], (best.shrinkage,))
    if len(rows) < len(inputs):
        refinement.refine(inputs, targets, best.shrinkage, STEPS_ON_ALL_ROWS)
    return _on_inputs(refinement.model, directions)
