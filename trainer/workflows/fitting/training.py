"""Fits one estimator to one training set, and returns the model as it will be deployed."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from sensorkiln.errors import CheckFailed, InputError
from sensorkiln.estimators.auto import AutoRegressor
from sensorkiln.estimators.base import PlanRegressor
from sensorkiln.estimators.settings import real_number
from sensorkiln.plan.experts import Expert
from sensorkiln.plan.model_record import ModelRecord, Validation
from sensorkiln.plan.plan import Plan, Scaling
from sensorkiln.workflows.budgets.pricing import EstimatedShare
from sensorkiln.workflows.budgets.sizing import Contest, settle
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.fitting.free_run import (
    Fitted,
    FreeRun,
    Ranges,
    fit_free_run,
    output_ranges,
)
from sensorkiln.workflows.fitting.free_run_sizes import FreeRunSizes
from sensorkiln.workflows.fitting.job import Job
from sensorkiln.workflows.fitting.validation import validate
from sensorkiln.workflows.preparation.training_set import TrainingSet, probes_like

Deployer = Callable[[Plan, Mapping[str, Any], Validation], Model]


def fit_rows(job: Job, rows: TrainingSet, *, measure_front: bool = True) -> Model:
    draft = _draft(job, rows)
    interface = draft.record.interface
    ranges: Ranges = {signal.name: signal.limits for signal in interface.outputs if signal.limits}

    def deployed(plan: Plan, chosen: Mapping[str, Any], validation: Validation) -> Model:
        model = job.deploy(_record(job.method, rows, plan, chosen, validation))
        return model.configured(ranges=output_ranges(rows, ranges)) if rows.runs else model

    estimator = clone(job.estimator).set_params(cv=rows.folds)
    if isinstance(estimator, AutoRegressor) and estimator.recipe is None:
        share = EstimatedShare.like(draft, job.budget) if job.budget.has_limits else None
        estimator.set_params(cost=share)
        contest = (
            _among_sizes(estimator, FreeRun(rows, ranges), deployed)
            if rows.runs
            else _among_recipes(estimator, rows, deployed)
        )
        return settle(contest, job.budget, measure_front=measure_front)
    if rows.runs:
        return deployed(*fit_free_run(estimator, rows, ranges))
    return deployed(*_validated(estimator.fit(rows.inputs, rows.targets), rows))


def _among_recipes(auto: AutoRegressor, rows: TrainingSet, deployed: Deployer) -> Contest:
    auto.fit(rows.inputs, rows.targets)
    choice, chosen = auto.choice_, deployed(*_validated(auto, rows))

    def refit(index: int) -> Model:
        if index == choice:
            return chosen
        auto.refit(index)
        return deployed(*_validated(auto, rows))

    return Contest(auto.front_, choice, refit)


def _among_sizes(auto: AutoRegressor, run: FreeRun, deployed: Deployer) -> Contest:
    sizes = FreeRunSizes(run, real_number("effort", auto.effort, 0.01, 100), auto.cost)
    return Contest(sizes.front, sizes.choice, lambda index: deployed(*sizes.fitted(index)))


def _validated(fitted: PlanRegressor[Any], rows: TrainingSet) -> Fitted:
    return fitted.to_plan(), fitted.chosen_, validate(fitted, rows)


def _draft(job: Job, rows: TrainingSet) -> Model:
    """Deploy a model that took no time to fit, so that bad settings are refused before the fit."""
    taps, outputs = rows.interface.tap_signals, rows.interface.outputs
    lows, spans = np.array([(signal.low, signal.span) for signal in (*taps, *outputs)]).T
    plan = Plan(
        scale=Scaling(lows[: len(taps)], 1 / spans[: len(taps)]),
        experts=(Expert(np.zeros(len(outputs)), np.ones((len(outputs), len(taps))) / len(taps)),),
        unscale=Scaling(lows[len(taps) :], spans[len(taps) :]),
    )
    draft = job.deploy(_record(job.method, rows, plan, {}, None))
    if draft.record.arithmetic == "fixed":
        try:  # With any error allowed, only signals that overflow can fail.
            _ = draft.configured(max_rounding_error=1e300).rounding
        except CheckFailed as refusal:
            raise InputError(str(refusal)) from None
    return draft


def _record(
    method: str,
    rows: TrainingSet,
    plan: Plan,
    chosen: Mapping[str, Any],
    validation: Validation | None,
) -> ModelRecord:
    return ModelRecord(
        method=method,
        settings=dict(chosen),
        group=rows.history.group,
        clock=rows.history.clock,
        validation=validation,
        interface=rows.interface,
        plan=plan,
        probes=probes_like(rows.taps, rows.seed),
    )
