"""From a table to a validated model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from msgspec import structs

from sensorkiln.arrays import Ints
from sensorkiln.data.sources import Source, as_table, as_targets
from sensorkiln.data.table import Table
from sensorkiln.errors import InputError
from sensorkiln.estimators.base import PlanRegressor
from sensorkiln.estimators.registry import DEFAULT_METHOD, make_estimator
from sensorkiln.plan.interface import Feedback
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.workflows.candidates import Candidates
from sensorkiln.workflows.free_run import Ranges, fit_free_run, output_ranges
from sensorkiln.workflows.history import read_history
from sensorkiln.workflows.inputs import Lag, check_feedback, choose_lags
from sensorkiln.workflows.model import Model
from sensorkiln.workflows.selection import fit_selected, for_kept_signals
from sensorkiln.workflows.training_set import TrainingSet, probes_like, training_set
from sensorkiln.workflows.validation import validate

MAX_SEED = 2**32 - 1


def fit(
    data: Source,
    target: str | Sequence[str] | Source,
    inputs: str | Sequence[str] | None = None,
    *,
    method: str = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    group: str | None = None,
    time: str | None = None,
    period: str | float | None = None,
    lab: Source | None = None,
    lab_time: str | None = None,
    split: str = "time",
    feedback: Feedback | None = None,
    select: int | None = None,
    seed: int = 0,
    **deployment: Any,
) -> Model:
    """Fit a model to a DataFrame, an array or a file, and cross-validate it.

    `target` names one or more columns, or holds their values. `inputs` are spelled as on the
    command line ("flow", "flow@0..3") and default to the other numeric columns. `settings` go to
    the method's estimator, and any further keywords to `Model.configured`.

    `time` names a column of numbers or date-times, and `period` (5, "30s") resamples the rows.
    `lab` is a table of assays, joined by sampling time; `lab_time` names its times if they differ.
    `select` keeps that many of the inputs and lags, and chooses again in each validation fold.

    >>> model = fit(frame, "humidity", ["temperature", "reading"], split="shuffle")
    """
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"the seed must be from 0 to {MAX_SEED}")
    if select is not None and not (isinstance(select, Integral) and select >= 1):
        raise InputError("--select must be a whole number, at least 1")
    given = as_table(data, label_column=group)
    table, targets = _with_targets(given, target)
    listed = (
        [inputs] if isinstance(inputs, str) else None if inputs is None else list(map(str, inputs))
    )
    estimator = make_estimator(method, settings or {}, cv=None, seed=seed)
    selector = estimator.get_params().get("selector")
    history = read_history(
        table, targets, group=group, time=time, period=period, lab=lab, lab_time=lab_time
    )
    ranges = deployment.get("ranges") or {}
    lags: list[Lag] = choose_lags(history, listed) if select else []
    required = lags[-1:] if selector == "given" else []
    if select is None or select >= len(lags):
        rows = training_set(
            history, listed, split=split, feedback=feedback, seed=seed, selector=selector
        )
        record = _fit_rows(method, estimator, rows, ranges)
    else:
        if selector != "residual":
            check_feedback(lags, history.targets, feedback)

        def fit_lags(name: str, kept: list[Lag], fold: Ints | None) -> ModelRecord:
            fresh = make_estimator(
                name, (settings or {}) if name == method else {}, cv=None, seed=seed
            )
            mode = fresh.get_params().get("selector")
            is_fed = mode == "residual" or any(column in history.targets for column, _ in kept)
            rows = training_set(
                history,
                # As a range, which no column is likely to be named like.
                [f"{column}@{lag}..{lag}" for column, lag in kept],
                split=split,
                feedback=feedback if is_fed else None,
                seed=seed,
                selector=mode,
                fold=fold,
            )
            return _fit_rows(name, fresh, rows, ranges)

        candidates = Candidates(history, lags[: len(lags) - len(required)], feedback, seed)
        record = fit_selected(candidates, select - len(required), split, method, fit_lags, required)
        deployment = for_kept_signals(deployment, lags, record)
    if given.is_positional and all(signal.name in given for signal in record.interface.inputs):
        record = structs.replace(record, array_columns=tuple(given.columns))
    return Model(record).configured(**deployment)


def _fit_rows(
    method: str, estimator: PlanRegressor[Any], rows: TrainingSet, ranges: Ranges
) -> ModelRecord:
    ranges = {name: ranges[name] for name in rows.history.targets if name in ranges}
    if rows.runs:
        plan, chosen, validation = fit_free_run(estimator, rows, ranges)
        ranges = output_ranges(rows, ranges)
    else:
        estimator.set_params(cv=rows.folds(np.arange(len(rows.targets))))
        estimator.fit(rows.inputs, rows.targets)
        plan, chosen = estimator.to_plan(), estimator.chosen_
        validation = validate(estimator, rows)
    record = ModelRecord(
        method=method,
        settings=chosen,
        group=rows.history.group,
        clock=rows.history.clock,
        validation=validation,
        interface=rows.interface,
        plan=plan,
        probes=probes_like(rows.taps, rows.seed),
    )
    return Model(record).configured(ranges=ranges).record


def _with_targets(table: Table, target: Any) -> tuple[Table, list[str]]:
    """Return the names of the targets, after adding any that were given as values."""
    if isinstance(target, str | int):
        return table, [str(target)]
    if np.ndim(target) == 1 and all(isinstance(name, str) for name in target):
        return table, list(target)
    given = as_targets(target, len(table))
    if clashes := set(given.columns) & set(table.columns):
        raise InputError(f"the target {min(clashes)!r} is also a column of the data; pass its name")
    columns = {name: given.numbers(name) for name in given.columns}
    return replace(table, frame=table.frame.assign(**columns)), given.columns
