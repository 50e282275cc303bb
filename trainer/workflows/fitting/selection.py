"""Fits on the most useful candidates, and scores the choosing along with the fitting."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from msgspec import structs

from sensorkiln.arithmetic.floats import FLOAT64
from sensorkiln.arrays import Floats, Ints
from sensorkiln.data.lags import held, lagged
from sensorkiln.data.splits import is_shuffled
from sensorkiln.errors import InputError
from sensorkiln.estimators.registry import make_estimator
from sensorkiln.messages import notes, progress
from sensorkiln.plan.floating import round_to_float
from sensorkiln.plan.model_record import ModelRecord, Validation
from sensorkiln.reference import stream
from sensorkiln.workflows.fitting.candidates import Candidates
from sensorkiln.workflows.fitting.job import Job
from sensorkiln.workflows.fitting.training import fit_rows
from sensorkiln.workflows.fitting.validation import LAST_VALUE, LINEAR, Labels
from sensorkiln.workflows.preparation.history import History
from sensorkiln.workflows.preparation.inputs import Lag, check_feedback


def fit_selected(job: Job, lags: list[Lag], count: int) -> ModelRecord:
    """Keep `count` of the lags. One that gives the mode is always kept, and stays the last."""
    if job.selector != "residual":
        check_feedback(lags, job.history.targets, job.feedback)
    required = lags[-1:] if job.selector == "given" else []
    candidates = Candidates(job, lags[: len(lags) - len(required)])

    def choose(steps: Ints) -> list[Lag]:
        return candidates.best(count - len(required), steps) + required

    kept = choose(candidates.steps)
    record = _fit(job, kept, None)
    folds, splits = [], candidates.folds
    for number, (train, test) in enumerate(splits, start=1):
        progress.info("choosing inputs again in fold %d of %d", number, len(splits))
        try:
            folds.append(_Fold.of(job, choose(train), train, test))
        except InputError as error:
            raise InputError(f"in fold {number} of validating --select, {error}") from error
    if n_other := sum(fold.lags != kept for fold in folds):
        notes.warning("%d of %d folds chose other inputs", n_other, len(folds))
    return structs.replace(record, validation=_validate(job, lags, record, folds))


@dataclass(frozen=True)
class _Fold:
    """What was chosen and fitted without the labels of the `test` steps."""

    lags: list[Lag]
    model: ModelRecord
    linear: ModelRecord
    test: Ints

    @classmethod
    def of(cls, job: Job, lags: list[Lag], train: Ints, test: Ints) -> Self:
        with _without_notes():
            model = linear = _fit(job, lags, train)
            if job.method != "linear":
                estimator = make_estimator("linear", {}, cv=None, seed=job.seed)
                linear = _fit(replace(job, method="linear", estimator=estimator), lags, train)
        return cls(lags, model, linear, test)


def _fit(job: Job, lags: list[Lag], fold: Ints | None) -> ModelRecord:
    """Fit on the labels of a fold's steps, or of all."""
    if job.selector != "residual" and not any(name in job.history.targets for name, _ in lags):
        job = replace(job, feedback=None)
    return fit_rows(job, job.rows(lags, fold), measure_front=fold is None).record


def _validate(job: Job, lags: list[Lag], record: ModelRecord, folds: list[_Fold]) -> Validation:
    history, measured = job.history, job.history.measured()
    held_out, linear = np.full((2, *measured.shape), np.nan)
    for fold in folds:
        held_out[fold.test] = _predict(fold.model, history, fold.test)
        linear[fold.test] = _predict(fold.linear, history, fold.test)
    baselines = {LINEAR: linear}
    fed_lags = [lag for name, lag in lags if name in history.targets]
    if fed_lags and job.feedback == "measured":
        baselines[LAST_VALUE] = np.roll(measured, min(fed_lags), axis=0)

    records = [record, *(fold.model for fold in folds)]
    most_fed = max(records, key=lambda one: bool(one.interface.feedback))
    assert most_fed.validation
    assert record.validation
    is_free = most_fed.interface.feedback == "predicted"
    stretches = [] if is_shuffled(job.split, history.timeline.groups) else [f.test for f in folds]
    return Labels(history, record.interface, np.arange(len(measured)), measured, stretches).score(
        held_out,
        baselines,
        scheme=f"{record.validation.scheme}, choosing inputs in each",
        horizon="free run through each fold" if is_free else most_fed.validation.horizon,
    )


def for_kept_signals(
    deployment: dict[str, Any], candidates: list[Lag], record: ModelRecord
) -> dict[str, Any]:
    """Leave out the settings of candidates that were not kept, which nobody could foresee."""
    kept = {signal.name for signal in record.interface.inputs + record.interface.outputs}
    dropped = dict(candidates).keys() - kept
    return deployment | {
        key: {name: value for name, value in deployment[key].items() if name not in dropped}
        for key in ("units", "ranges", "resolutions")
        if deployment.get(key)
    }


def _predict(record: ModelRecord, history: History, steps: Ints) -> Floats:
    """Run a model as deployed, in float64, from one warm-up before the first of these steps."""
    interface, restarts = record.interface, history.timeline.restarts
    columns = []
    for signal, is_target in zip(interface.inputs, interface.fed_back, strict=True):
        column = history.column(signal.name)
        if is_target and interface.feedback == "predicted":
            column = held(column, restarts)
        columns.append(lagged(column, 1, restarts) if is_target else column)
    span = slice(max(steps.min() - interface.warm_up, 0), steps.max() + 1)
    tables = round_to_float(record.plan, interface, FLOAT64)
    outputs, _ = stream.run(interface, tables, np.column_stack(columns)[span], restarts[span])
    return outputs[steps - span.start]


@contextmanager
def _without_notes() -> Iterator[None]:
    """The folds would repeat what was said of the whole table."""

    def refuse(_: logging.LogRecord) -> bool:
        return False

    notes.addFilter(refuse)
    try:
        yield
    finally:
        notes.removeFilter(refuse)
