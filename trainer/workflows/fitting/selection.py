"""Fits on the most useful candidates, and scores the choosing along with the fitting."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec.structs import replace

from sensorkiln.algorithms.error_bound import error_bound
from sensorkiln.arithmetic.floats import FLOAT64
from sensorkiln.arrays import Floats, Ints, rms
from sensorkiln.data.lags import held, lagged
from sensorkiln.messages import notes, progress
from sensorkiln.plan.floating import round_to_float
from sensorkiln.plan.model_record import ModelRecord, Validation
from sensorkiln.reference import stream
from sensorkiln.workflows.fitting.candidates import Candidates
from sensorkiln.workflows.preparation.evidence import sample_rows
from sensorkiln.workflows.preparation.history import History
from sensorkiln.workflows.preparation.inputs import Lag
from sensorkiln.workflows.preparation.training_set import split_rows

Fitter = Callable[[str, list[Lag], Ints | None], ModelRecord]
"""Fits a method to these inputs, on the labels of these steps or of all."""


def fit_selected(
    candidates: Candidates,
    count: int,
    split: str,
    method: str,
    fit: Fitter,
    required: list[Lag],
) -> ModelRecord:
    """Keep `count` candidates, followed by the `required` inputs."""
    steps, history = candidates.steps, candidates.history
    kept = candidates.best(count, steps) + required
    record = fit(method, kept, None)
    groups = history.timeline.groups
    groups = None if groups is None else groups[steps]
    folds = split_rows(steps, groups, split, candidates.seed, candidates.longest)
    names = ["model", "linear baseline", "repeat the last value"]
    predictions = {name: np.full_like(candidates.targets, np.nan) for name in names}
    records, n_same = [record], 0
    for number, (train, test) in enumerate(folds, start=1):
        progress.info("choosing inputs again in fold %d of %d", number, len(folds))
        train, test = steps[train], steps[test]
        chosen = candidates.best(count, train) + required
        n_same += chosen == kept
        with _without_notes():
            records.append(fit(method, chosen, train))
            linear = records[-1] if method == "linear" else fit("linear", chosen, train)
        predictions["model"][test] = _predict(records[-1], history, test)
        predictions["linear baseline"][test] = _predict(linear, history, test)
    if n_same < len(folds):
        notes.warning("%d of %d folds chose other inputs", len(folds) - n_same, len(folds))

    fed_lags = [lag for name, lag in candidates.lags + required if name in history.targets]
    if fed_lags and candidates.feedback == "measured":
        predictions[names[-1]][steps] = candidates.targets[steps - min(fed_lags)]
    else:
        del predictions[names[-1]]
    errors = {name: values - candidates.targets for name, values in predictions.items()}
    scored = np.isfinite(list(errors.values())).all(axis=(0, 2))
    scores = {name: rms(values[scored]) for name, values in errors.items()}
    most_fed = max(records, key=lambda one: bool(one.interface.feedback))
    assert most_fed.validation
    assert record.validation
    is_free = most_fed.interface.feedback == "predicted"
    validation = Validation(
        scheme=f"{record.validation.scheme}, choosing inputs in each",
        horizon="free run through each fold" if is_free else most_fed.validation.horizon,
        n_rows=int(scored.sum()),
        rmse=scores.pop("model"),
        baselines=scores,
        bound=error_bound(errors["model"][scored]),
        sample=sample_rows(
            history,
            record.interface,
            np.flatnonzero(scored),
            candidates.targets[scored],
            predictions["model"][scored],
        ),
    )
    return replace(record, validation=validation)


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
