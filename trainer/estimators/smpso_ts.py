"""A Takagi-Sugeno model whose c-means premises are tuned by a two-mode particle swarm."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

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
from sensorkiln.estimators.settings import real_number, whole_number
from sensorkiln.messages import notes, progress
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
    n_features: int
    seed: int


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
        None keeps up to 12 inputs as they are, and projects more on 3 more than the targets.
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
        recipe, search = self._recipe(problem), None
        if self.n_rules is None:
            search = problem.search(SEARCH_ROWS)
            _try_rule_counts(search, recipe)
            n_rules = search.best
        else:
            most = max(MAX_CONSEQUENTS // (recipe.n_features + 1), 1)
            n_rules = whole_number("n_rules", self.n_rules, most=most)

        progress.info("smpso-ts: tuning the centres of %d rules", n_rules)
        rules, converged = _fit(problem.inputs, problem.targets, n_rules, recipe)
        if not converged:
            warnings.warn("c-means did not converge; try fewer rules", ConvergenceWarning, 3)
        n_found = len(rules.centres)
        if self.n_rules and n_found < n_rules:
            notes.warning("the rows are too alike for %d rules; using %d", n_rules, n_found)
        return Solution(rules, {"n_rules": n_found, "n_features": recipe.n_features}, search)

    def _recipe(self, problem: Problem) -> _Recipe:
        self._forgetting()
        if not isinstance(self.swarm, str) or self.swarm not in SWARMS:
            raise unknown("swarm", str(self.swarm), list(SWARMS))
        n_features = n_inputs = len(_distinct_inputs(problem.inputs))
        if self.n_features is not None:
            n_features = whole_number("n_features", self.n_features)
        elif n_inputs > NARROW_INPUTS:
            n_features = problem.targets.shape[1] + SPARE_FEATURES
        return _Recipe(
            SWARMS[self.swarm],
            whole_number("n_swarms", self.n_swarms),
            whole_number("n_evaluations", self.n_evaluations, 0, 10**7),
            real_number("error_weight", self.error_weight, 0),
            real_number("shrinkage", self.shrinkage),
            min(n_features, n_inputs),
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


def _fit(
    inputs: Floats, targets: Floats, n_rules: int, recipe: _Recipe
) -> tuple[CMeansRules, bool]:
    """Find centres on a sample and consequents on all rows. Also say if c-means converged."""
    projection = _projection(inputs, targets, recipe.n_features)
    rows = sample_rows(len(inputs), SWARM_ROWS, recipe.seed)
    features = project(inputs[rows], projection)
    clustering = restarted_cmeans(
        features, n_rules, n_starts=CLUSTER_STARTS, seed=recipe.seed, tolerance=CLUSTER_TOLERANCE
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


def _try_rule_counts(search: Search[int], recipe: _Recipe) -> None:
    """Enter ever more rules, until more no longer help. Each fold runs its own, shorter, swarm."""
    inputs, targets = search.inputs, search.targets
    brief = replace(recipe, n_swarms=1, n_evaluations=recipe.n_evaluations // SEARCH_DISCOUNT)
    most = min(len(inputs) // 2, MAX_TRIED_CONSEQUENTS) // (recipe.n_features + 1)
    for n_rules in (count for count in RULE_COUNTS if count <= max(most, 2)):
        progress.info("smpso-ts: trying %d rules", n_rules)
        predictions, noise = [], []
        for train, test in search.folds:
            rules, _ = _fit(inputs[train], targets[train], n_rules, brief)
            predictions.append(rules.predict(inputs[test]))
            noise.append(rules.rounding_noise())
        search.add(n_rules, predictions, n_rules, np.mean(noise, axis=0))
        if not search.end_round(PATIENCE):
            return
