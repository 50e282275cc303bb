"""A Takagi-Sugeno model whose c-means premises are tuned by a two-mode particle swarm."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.cmeans import restarted_cmeans
from sensorkiln.algorithms.cmeans_rules import CentreFitness, CMeansRules, consequent_penalty
from sensorkiln.algorithms.projection import supervised_projection
from sensorkiln.algorithms.recursive import RecursiveLeastSquares
from sensorkiln.algorithms.rules import project
from sensorkiln.algorithms.selection import Search
from sensorkiln.algorithms.swarm import Optimiser, standard_swarm, two_mode_swarm
from sensorkiln.arrays import Floats
from sensorkiln.errors import InputError, unknown
from sensorkiln.estimators.base import PlanRegressor, Problem, Solution
from sensorkiln.estimators.rule_plans import report_rule_count
from sensorkiln.estimators.settings import real_number, whole_number
from sensorkiln.messages import progress
from sensorkiln.plan.experts import Expert
from sensorkiln.plan.gates import CMeansGate
from sensorkiln.plan.plan import Plan, Scaling

SWARMS: dict[str, Optimiser] = {"two-mode": two_mode_swarm, "standard": standard_swarm}
RULE_COUNTS = (1, 2, 4, 6, 9, 13)
PATIENCE = 2
SEARCH_ROWS = 8000
SWARM_ROWS = 2000
SEARCH_DISCOUNT = 8
"""While candidates are compared, one swarm runs, with this many times fewer evaluations."""
MAX_TRIED_CONSEQUENTS = 80
MAX_CONSEQUENTS = 1000
NARROW_INPUTS = 12
SPARE_FEATURES = 3
CLUSTER_STARTS = 2
CLUSTER_TOLERANCE = 1e-3
MARGIN = 0.5
"""Centres may leave the rows' range by this share of it."""


@dataclass(frozen=True)
class _Recipe:
    """The checked settings that every fit of one problem shares."""

    swarm: Optimiser
    n_swarms: int
    n_evaluations: int
    error_weight: float
    shrinkage: float
    seed: int


class _Size(NamedTuple):
    n_rules: int
    n_features: int


class SMPSOTakagiSugenoRegressor(PlanRegressor[CMeansRules]):
    """C-means memberships and affine consequents. See `PlanRegressor` for what all methods share.

    A swarm moves the c-means centres to lower J_m + error_weight x MSE. The consequents come from
    recursive least squares, which `partial_fit` continues.

    Parameters
    ----------
    n_rules : int or None
        None tunes it.
    swarm : "two-mode" or "standard"
    n_swarms : int
        The best of this many independent swarms counts: one often ends in a local minimum.
    n_evaluations : int
        How many sets of centres each swarm scores. 0 keeps those of c-means.
    error_weight : float
        The weight of the MSE against J_m, each relative to its value at the c-means centres.
    shrinkage : float
        How firmly consequents are held at their mean, relative to the noise variance.
    n_features : int or None
        How many features the rules read. Fewer than the inputs means a supervised projection.
        None keeps up to 12 inputs as they are, and projects more on 3 more features than targets.
        When `n_rules` is tuned, one feature per target is tried too.
    forgetting : float
        In `partial_fit`, each row multiplies the say of all earlier ones by this.

    Examples
    --------
    >>> x = np.linspace(-2, 2, 50)[:, None]
    >>> SMPSOTakagiSugenoRegressor(n_rules=3).fit(x, x[:, 0] ** 2).predict([[1.0]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        n_rules: int | None = None,
        *,
        swarm: str = "two-mode",
        n_swarms: int = 4,
        n_evaluations: int = 4000,
        error_weight: float = 100.0,
        shrinkage: float = 0.1,
        n_features: int | None = None,
        forgetting: float = 1.0,
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.n_rules = n_rules
        self.swarm = swarm
        self.n_swarms = n_swarms
        self.n_evaluations = n_evaluations
        self.error_weight = error_weight
        self.shrinkage = shrinkage
        self.n_features = n_features
        self.forgetting = forgetting
        self.cv = cv
        self.random_state = random_state

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Update the consequents with later rows; scaling and centres stay. At first, `fit`."""
        if not hasattr(self, "model_"):
            return self.fit(X, y)
        forgetting = self._forgetting()
        inputs, given = self._validated(X, y, multi_output=True, reset=False)
        targets = self._target_columns(given)
        n_given, n_fitted = targets.shape[1], len(self.target_mean_)
        if n_given != n_fitted:
            raise InputError(f"y has {n_given} targets, but the model has {n_fitted}")
        self.model_.learn(
            (inputs - self.input_mean_) / self.input_spread_,
            (targets - self.target_mean_) / self.target_spread_,
            forgetting,
        )
        self.held_out_ = None
        return self

    def _forgetting(self) -> float:
        return real_number("forgetting", self.forgetting, 0.5, 1)

    def _solve(self, problem: Problem) -> Solution[CMeansRules]:
        recipe = self._recipe(problem)
        series = [self._sizes(problem, count) for count in self._feature_counts(problem)]
        search, size = None, series[0][0]
        if sum(map(len, series)) > 1:
            search = problem.search(SEARCH_ROWS)
            for sizes in series:
                _try_series(search, sizes, recipe)
            size = search.best

        progress.info("smpso-ts: tuning the centres of %d rules", size.n_rules)
        rules, converged = _fit(problem.inputs, problem.targets, size, recipe)
        if not converged:
            warnings.warn("c-means did not converge; try fewer rules", ConvergenceWarning, 3)
        n_rules = report_rule_count(rules.centres, self.n_rules)
        return Solution(rules, {"n_rules": n_rules, "n_features": size.n_features}, search)

    def _feature_counts(self, problem: Problem) -> list[int]:
        n_inputs, n_targets = len(_distinct_inputs(problem.inputs)), problem.targets.shape[1]
        if self.n_features is not None:
            return [min(whole_number("n_features", self.n_features), n_inputs)]
        wide = n_inputs if n_inputs <= NARROW_INPUTS else n_targets + SPARE_FEATURES
        # Distances weigh all features alike, so a few that matter can beat all the inputs.
        counts = (n_targets, wide) if self.n_rules is None else (wide,)
        return sorted({min(count, n_inputs) for count in counts})

    def _sizes(self, problem: Problem, n_features: int) -> list[_Size]:
        if self.n_rules is not None:
            most = max(MAX_CONSEQUENTS // (n_features + 1), 1)
            return [_Size(whole_number("n_rules", self.n_rules, most=most), n_features)]
        most = min(len(problem.inputs) // 2, MAX_TRIED_CONSEQUENTS) // (n_features + 1)
        return [_Size(count, n_features) for count in RULE_COUNTS if count <= max(most, 2)]

    def _recipe(self, problem: Problem) -> _Recipe:
        self._forgetting()
        if not isinstance(self.swarm, str) or self.swarm not in SWARMS:
            raise unknown("swarm", str(self.swarm), list(SWARMS))
        return _Recipe(
            SWARMS[self.swarm],
            whole_number("n_swarms", self.n_swarms),
            whole_number("n_evaluations", self.n_evaluations, 0, 10**7),
            real_number("error_weight", self.error_weight, 0),
            real_number("shrinkage", self.shrinkage),
            problem.seed,
        )

    def _lower(self, scale: Scaling, unscale: Scaling) -> Plan:
        rules = self.model_
        experts = tuple(Expert(rule[-1].copy(), rule[:-1].T.copy()) for rule in rules.consequents)
        gate = CMeansGate(rules.centres) if len(experts) > 1 else None
        return Plan(
            scale=scale, projection=rules.projection, gate=gate, experts=experts, unscale=unscale
        )


def _distinct_inputs(inputs: Floats) -> Floats:
    """Return the projection that leaves out stuck and repeated inputs, which distort distances."""
    gram = inputs.T @ inputs
    lengths = np.sqrt(np.diag(gram))
    repeats = np.triu(np.abs(gram) > (1 - 1e-12) * np.outer(lengths, lengths), 1).any(axis=0)
    kept = (lengths > 0) & ~repeats
    return np.eye(len(gram))[kept] if kept.any() else np.zeros((1, len(gram)))


def _projection(inputs: Floats, targets: Floats, n_features: int) -> Floats | None:
    if n_features == inputs.shape[1] and inputs.any():
        return None
    distinct = _distinct_inputs(inputs)
    if n_features >= len(distinct):
        return distinct
    return supervised_projection(inputs, targets, n_features)


def _fit(inputs: Floats, targets: Floats, size: _Size, recipe: _Recipe) -> tuple[CMeansRules, bool]:
    """Find centres on a sample and consequents on all rows. Also say if c-means converged."""
    projection = _projection(inputs, targets, size.n_features)
    rows = sample_rows(len(inputs), SWARM_ROWS, recipe.seed)
    features = project(inputs[rows], projection)
    clustering = restarted_cmeans(
        features,
        size.n_rules,
        n_starts=CLUSTER_STARTS,
        seed=recipe.seed,
        tolerance=CLUSTER_TOLERANCE,
    )
    centres = clustering.centres
    penalty = consequent_penalty(features, targets[rows], centres, recipe.shrinkage)
    if len(centres) > 1 and recipe.n_evaluations:
        fitness = CentreFitness(features, targets[rows], centres, penalty, recipe.error_weight)
        centres = _swarmed(fitness, centres, features, recipe)
    rules = CMeansRules(centres, RecursiveLeastSquares(penalty, targets.shape[1]), projection)
    rules.learn(inputs, targets)
    return rules, clustering.converged


def _swarmed(fitness: CentreFitness, centres: Floats, features: Floats, recipe: _Recipe) -> Floats:
    margin = MARGIN * np.ptp(features, axis=0) + 1e-9
    low = np.tile(features.min(axis=0) - margin, len(centres))
    high = np.tile(features.max(axis=0) + margin, len(centres))
    start, budget = centres.ravel(), recipe.n_evaluations
    results = (
        recipe.swarm(fitness, start, (low, high), n_evaluations=budget, seed=int(seed))
        for seed in np.random.SeedSequence(recipe.seed).generate_state(recipe.n_swarms)
    )
    return min(results, key=lambda result: result.value).position.reshape(centres.shape)


def _try_series(search: Search[_Size], sizes: list[_Size], recipe: _Recipe) -> None:
    """Enter ever more rules, until more no longer help. Each fold runs its own, shorter, swarm."""
    inputs, targets = search.inputs, search.targets
    brief = replace(recipe, n_swarms=1, n_evaluations=recipe.n_evaluations // SEARCH_DISCOUNT)
    search.start_series()
    for size in sizes:
        progress.info("smpso-ts: trying %d rules on %d features", *size)
        predictions, noise = [], []
        for train, test in search.folds:
            rules, _ = _fit(inputs[train], targets[train], size, brief)
            predictions.append(rules.predict(inputs[test]))
            noise.append(rules.rounding_noise())
        cost = size.n_rules * (2 * size.n_features + 1)
        search.add(size, predictions, cost, np.mean(noise, axis=0))
        if not search.end_round(PATIENCE):
            return
