"""Fits and scores a model that will be fed its own outputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from sensorkiln.arrays import Floats
from sensorkiln.estimators.base import PlanRegressor
from sensorkiln.estimators.free_run_rules import (
    RULE_COUNTS,
    SHRINKAGES,
    Candidate,
    Fold,
    RuleTrainer,
)
from sensorkiln.estimators.linear import LinearRegressor
from sensorkiln.estimators.settings import real_number
from sensorkiln.estimators.takagi_sugeno import TakagiSugenoRegressor
from sensorkiln.messages import progress
from sensorkiln.plan.model_record import Validation
from sensorkiln.plan.plan import Plan
from sensorkiln.workflows.fitting.validation import LINEAR, Labels
from sensorkiln.workflows.preparation.training_set import TrainingSet

HORIZON = 2000
"""A held-out block that is longer than this is scored as several runs."""
MARGIN = 0.1
"""By default, an output may leave the training range by this share of its span."""
SATURATED_SHARE = 0.01
SATURATED_ROWS = 5

Ranges = Mapping[str, tuple[float, float]]


def output_ranges(data: TrainingSet, given: Ranges, rows: Any = slice(None)) -> Ranges:
    """Return the user's ranges, and for every other output one near that of these rows.

    There is no margin at an end on which many rows sit, as the signal saturates there.
    """
    defaults = {}
    for signal, values in zip(data.interface.outputs, data.targets[rows].T, strict=True):
        low, high = float(values.min()), float(values.max())
        many = max(SATURATED_SHARE * len(values), SATURATED_ROWS)
        below, above = (
            0.0 if low < high and (values == end).sum() >= many else MARGIN * signal.span
            for end in (low, high)
        )
        defaults[signal.name] = low - below, high + above
    return defaults | dict(given)


Fitted = tuple[Plan, dict[str, Any], Validation]
"""A plan, its settings and its error."""


class FreeRun:
    """The folds, limits and linear baseline of a fit. `ranges` are those that the user set."""

    def __init__(self, data: TrainingSet, ranges: Ranges) -> None:
        def limits(rows: Any) -> Floats:
            by_name = output_ranges(data, ranges, rows)
            return np.array([by_name[signal.name] for signal in data.interface.outputs], float).T

        assert data.runs
        self.data, self.limits = data, limits(slice(None))
        self.folds = [Fold(train, test, limits(train)) for train, test in data.folds]
        taps = [(tap.signal, tap.lag) for tap in data.interface.taps]
        self.trainer = RuleTrainer.on(data.runs, taps, data.seed)
        self.linear = self.search(1)

    def search(self, n_rules: int) -> tuple[Candidate, Floats]:
        """Return the best shrinkage for this many rules, and the held-out runs."""
        return self.trainer.search(self.folds, [n_rules], SHRINKAGES, HORIZON)

    def fit_rules(self, best: Candidate) -> tuple[Plan, dict[str, Any]]:
        plan = self.trainer.fit(best, self.limits)
        return plan, {"n_rules": len(plan.experts), "shrinkage": best.shrinkage}

    def validation(self, held_out: Floats) -> Validation:
        data = self.data
        assert data.runs
        longest = max(data.runs.through(fold.test).cut(HORIZON).longest for fold in self.folds)
        horizon = f"free run of up to {longest} steps"
        baselines = {LINEAR: self.linear[1]}
        return Labels.of(data).score(held_out, baselines, scheme=data.scheme, horizon=horizon)


def fit_free_run(estimator: PlanRegressor[Any], data: TrainingSet, ranges: Ranges) -> Fitted:
    run = FreeRun(data, ranges)
    chosen: dict[str, Any]
    if isinstance(estimator, LinearRegressor) and estimator.alpha is None:
        best, held_out = run.linear
        plan, chosen = run.trainer.fit(best, run.limits), {}
    elif isinstance(estimator, TakagiSugenoRegressor) and estimator.n_features is None:
        best, held_out = _search_rules(estimator, run.trainer, run.folds)
        plan, chosen = run.fit_rules(best)
    else:
        estimator.set_params(cv=data.folds).fit(data.inputs, data.targets)
        plan, chosen = estimator.to_plan(), estimator.chosen_
        held_out = _cross_simulate(estimator, data, run.folds)
    return plan, chosen, run.validation(held_out)


def _search_rules(
    estimator: TakagiSugenoRegressor, trainer: RuleTrainer, folds: list[Fold]
) -> tuple[Candidate, Floats]:
    counts = estimator.rule_counts(
        trainer.runs.targets[trainer.runs.labelled], len(trainer.projection)
    )
    if estimator.n_rules is None:
        counts = [count for count in counts if count in RULE_COUNTS]
    given = estimator.shrinkage
    shrinkages = SHRINKAGES if given is None else (real_number("shrinkage", given),)
    return trainer.search(folds, counts, shrinkages, HORIZON)


def _cross_simulate(estimator: PlanRegressor[Any], data: TrainingSet, folds: list[Fold]) -> Floats:
    """Run each fold free, on a copy that was tuned and fitted one step ahead on the other rows."""
    assert data.runs
    predictions = np.empty_like(data.targets)
    for number, (train, test, limits) in enumerate(folds, start=1):
        progress.info("free run: validating on fold %d of %d", number, len(folds))
        copy = clone(estimator).set_params(cv=len(folds))
        copy.fit(data.inputs[train], data.targets[train])
        runs = data.runs.through(test).cut(HORIZON)
        predictions[test] = runs.simulate(copy.predict, limits)[0][runs.labelled]
    return predictions
