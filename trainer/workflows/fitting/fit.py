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
from sensorkiln.estimators.registry import DEFAULT_METHOD, make_estimator
from sensorkiln.messages import notes
from sensorkiln.plan.interface import Feedback
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.verification.chips import find_chip
from sensorkiln.workflows.budgets.pricing import make_budget
from sensorkiln.workflows.budgets.sizing import priced
from sensorkiln.workflows.budgets.wording import budget_complaint
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.fitting.candidates import Candidates
from sensorkiln.workflows.fitting.pilot import fit_pilot
from sensorkiln.workflows.fitting.selection import fit_selected, for_kept_signals
from sensorkiln.workflows.fitting.training import fit_rows
from sensorkiln.workflows.preparation.evidence import origin_of
from sensorkiln.workflows.preparation.history import read_history
from sensorkiln.workflows.preparation.inputs import Lag, check_feedback, choose_lags
from sensorkiln.workflows.preparation.training_set import training_set

MAX_SEED = 2**32 - 1


def fit(
    data: Source,
    target: str | Sequence[str] | Source,
    inputs: str | Sequence[str] | None = None,
    *,
    method: str = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    group: str | None = None,
    unit: str | None = None,
    time: str | None = None,
    period: str | float | None = None,
    lab: Source | None = None,
    lab_time: str | None = None,
    split: str = "time",
    feedback: Feedback | None = None,
    select: int | None = None,
    chips: str | Sequence[str] | None = None,
    max_flash: int | None = None,
    max_instructions: int | None = None,
    effort: float | None = None,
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
    `unit` names the serials of a pilot lot. The model then has a trim, which `calibrate` fits.

    `max_flash` (bytes) and `max_instructions` (cycles on AVR) are checked by compiling and running
    the model on each of the `chips`. `auto` searches within them, for longer with more `effort`.
    A model that misses them is still returned, with a warning, and its `sizing.fits` is False.

    >>> model = fit(frame, "humidity", ["temperature", "reading"], split="shuffle")
    """
    arguments = locals() | {"deployment": dict(deployment)}
    _check_options(seed, select, group, unit)
    group = group if unit is None else unit
    given = as_table(data, label_column=group)
    table, targets = _with_targets(given, target)
    listed = (
        [inputs] if isinstance(inputs, str) else None if inputs is None else list(map(str, inputs))
    )
    settings = _with_effort(method, settings or {}, effort)
    estimator = make_estimator(method, settings, cv=None, seed=seed)
    budget = make_budget(chips, max_flash, max_instructions, deployment.get("arithmetic"))
    if method == "auto" and not deployment.get("arithmetic"):
        deployment |= _arithmetic_for(budget.chips)
    selector = estimator.get_params().get("selector")
    history = read_history(
        table, targets, group=group, time=time, period=period, lab=lab, lab_time=lab_time
    )
    lags: list[Lag] = choose_lags(history, listed) if select else []
    required = lags[-1:] if selector == "given" else []

    def deploy(record: ModelRecord) -> Model:
        return Model(record).configured(**for_kept_signals(deployment, lags, record))

    if select is None or select >= len(lags):
        rows = training_set(
            history, listed, split=split, feedback=feedback, seed=seed, selector=selector
        )
        if unit is None:
            record = fit_rows(method, estimator, rows, deploy, budget, measure_front=True).record
        else:
            record = fit_pilot(method, estimator, rows, deploy, budget).record
    else:
        if selector != "residual":
            check_feedback(lags, history.targets, feedback)

        def fit_lags(name: str, kept: list[Lag], fold: Ints | None) -> ModelRecord:
            fresh = make_estimator(name, settings if name == method else {}, cv=None, seed=seed)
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
            return fit_rows(name, fresh, rows, deploy, budget, measure_front=fold is None).record

        candidates = Candidates(history, lags[: len(lags) - len(required)], feedback, seed)
        record = fit_selected(candidates, select - len(required), split, method, fit_lags, required)
    if given.is_positional and all(signal.name in given for signal in record.interface.inputs):
        record = structs.replace(record, array_columns=tuple(given.columns))
    # Choosing inputs changes the error, and with it the rounding limit and the words of the C.
    if budget.chips and (select or not record.sizing):
        record = priced(Model(record), budget, record.sizing.front if record.sizing else ()).record
    if complaint := budget_complaint(record):
        notes.warning("%s", complaint)
    return Model(structs.replace(record, origin=origin_of(arguments)))


def _check_options(seed: int, select: int | None, group: str | None, unit: str | None) -> None:
    if not (isinstance(seed, Integral) and 0 <= seed <= MAX_SEED):
        raise InputError(f"the seed must be from 0 to {MAX_SEED}")
    if select is not None and not (isinstance(select, Integral) and select >= 1):
        raise InputError("--select must be a whole number, at least 1")
    if unit is not None and (select is not None or group not in (None, unit)):
        raise InputError(f"--unit cannot go with {'--select' if select else '--group'}")


def _with_effort(method: str, settings: Mapping[str, Any], effort: float | None) -> dict[str, Any]:
    if effort is None:
        return dict(settings)
    if method != "auto":
        raise InputError(f"--effort is for the method auto, not {method}")
    return {**settings, "effort": effort}


def _arithmetic_for(chips: Sequence[str]) -> dict[str, str]:
    """Return the setting that chooses integers, if any of the chips has no FPU."""
    for name in chips:
        if not find_chip(name).has_fpu:
            notes.info("%s has no FPU, so the arithmetic is fixed", name)
            return {"arithmetic": "fixed"}
    return {}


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
