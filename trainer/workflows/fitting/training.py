"""Fits one estimator to one training set, and returns the model as it will be deployed."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sensorkiln.errors import CheckFailed, InputError
from sensorkiln.estimators.auto import AutoRegressor
from sensorkiln.estimators.base import PlanRegressor
from sensorkiln.estimators.settings import real_number
from sensorkiln.plan.budget import Budget
from sensorkiln.plan.experts import Expert
from sensorkiln.plan.model_record import ModelRecord, Validation
from sensorkiln.plan.plan import Plan, Scaling
from sensorkiln.workflows.budgets.pricing import EstimatedShare
from sensorkiln.workflows.budgets.sizing import Contest, settle
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.fitting.free_run import FreeRun, Ranges, fit_free_run, output_ranges
from sensorkiln.workflows.fitting.free_run_sizes import FreeRunSizes
from sensorkiln.workflows.fitting.validation import validate
from sensorkiln.workflows.preparation.training_set import TrainingSet, probes_like

Deploy = Callable[[ModelRecord], Model]
"""Applies the user's settings for deployment."""


def fit_rows(
    method: str,
    estimator: PlanRegressor[Any],
    rows: TrainingSet,
    deploy: Deploy,
    budget: Budget,
    *,
    measure_front: bool,
) -> Model:
    draft = _draft(method, rows, deploy)
    interface = draft.record.interface
    ranges: Ranges = {signal.name: signal.limits for signal in interface.outputs if signal.limits}

    def deployed(plan: Plan, chosen: Mapping[str, Any], validation: Validation) -> Model:
        model = deploy(_record(method, rows, plan, chosen, validation))
        return model.configured(ranges=output_ranges(rows, ranges)) if rows.runs else model

    def current() -> Model:
        return deployed(estimator.to_plan(), estimator.chosen_, validate(estimator, rows))

    estimator.set_params(cv=rows.folds(np.arange(len(rows.targets))))
    if not isinstance(estimator, AutoRegressor) or estimator.recipe is not None:
        if rows.runs:
            return deployed(*fit_free_run(estimator, rows, ranges))
        estimator.fit(rows.inputs, rows.targets)
        return current()

    share = EstimatedShare(budget, draft.record.arithmetic, interface.has_state)
    cost = share if budget.has_limits else None
    if rows.runs:
        effort = real_number("effort", estimator.effort, 0.01, 100)
        sizes = FreeRunSizes(FreeRun(rows, ranges), effort, cost)
        contest = Contest(sizes.front, sizes.choice, lambda index: deployed(*sizes.fitted(index)))
    else:
        search = estimator.set_params(cost=cost).fit(rows.inputs, rows.targets)
        choice, chosen = search.choice_, current()

        def refit(index: int) -> Model:
            if index == choice:
                return chosen
            search.refit(index)
            return current()

        contest = Contest(search.front_, choice, refit)
    return settle(contest, budget, measure_front=measure_front)


def _draft(method: str, rows: TrainingSet, deploy: Deploy) -> Model:
    """Deploy a model that took no time to fit, so that bad settings are refused before the fit."""
    taps, outputs = rows.interface.tap_signals, rows.interface.outputs
    lows, spans = np.array([(signal.low, signal.span) for signal in (*taps, *outputs)]).T
    plan = Plan(
        scale=Scaling(lows[: len(taps)], 1 / spans[: len(taps)]),
        experts=(Expert(np.zeros(len(outputs)), np.ones((len(outputs), len(taps))) / len(taps)),),
        unscale=Scaling(lows[len(taps) :], spans[len(taps) :]),
    )
    draft = deploy(_record(method, rows, plan, {}, None))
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
