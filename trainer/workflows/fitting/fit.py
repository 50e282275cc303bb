"""From a table to a validated model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, get_args

import numpy as np
from msgspec import structs

from sensorkiln.data.sources import Source, as_table, as_targets
from sensorkiln.data.splits import Split
from sensorkiln.data.table import Table
from sensorkiln.errors import InputError, unknown
from sensorkiln.estimators.registry import DEFAULT_METHOD, make_estimator
from sensorkiln.messages import notes
from sensorkiln.plan.interface import Feedback
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.verification.chips import find_chip
from sensorkiln.workflows.budgets.pricing import make_budget
from sensorkiln.workflows.budgets.sizing import priced
from sensorkiln.workflows.budgets.wording import budget_complaint
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.fitting.job import Job
from sensorkiln.workflows.fitting.pilot import fit_pilot
from sensorkiln.workflows.fitting.selection import fit_selected, for_kept_signals
from sensorkiln.workflows.fitting.training import fit_rows
from sensorkiln.workflows.preparation.evidence import origin_of
from sensorkiln.workflows.preparation.history import read_history
from sensorkiln.workflows.preparation.inputs import Lag, choose_lags
from sensorkiln.workflows.preparation.steps import need_rows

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
    group, unit, time = map(_column, ("--group", "--unit", "--time"), (group, unit, time))
    _check_options(split, feedback, seed, select, group, unit)
    group = group if unit is None else unit
    given = as_table(data, label_column=group)
    table, targets = _with_targets(given, target)
    settings = _with_effort(method, settings or {}, effort)
    estimator = make_estimator(method, settings, cv=None, seed=seed)
    budget = make_budget(chips, max_flash, max_instructions, deployment.get("arithmetic"))
    if method == "auto" and not deployment.get("arithmetic"):
        deployment |= _arithmetic_for(budget.chips)
    history = read_history(
        table, targets, group=group, time=time, period=period, lab=lab, lab_time=lab_time
    )
    need_rows(len(table), "the table has")
    lags = choose_lags(history, inputs)

    def deploy(record: ModelRecord) -> Model:
        own = for_kept_signals(deployment, lags, record) if select else deployment
        return Model(record).configured(**own)

    job = Job(method, estimator, history, split, feedback, seed, budget, deploy)
    record = _fit_job(job, lags, select, is_pilot=unit is not None)
    if complaint := budget_complaint(record):
        notes.warning("%s", complaint)
    if given.is_positional and all(signal.name in given for signal in record.interface.inputs):
        record = structs.replace(record, array_columns=tuple(given.columns))
    return Model(structs.replace(record, origin=origin_of(arguments)))


def _fit_job(job: Job, lags: list[Lag], select: int | None, *, is_pilot: bool) -> ModelRecord:
    """Fit in the way that the options call for, and measure the model on the budget's chips."""
    if select and select < len(lags):
        record = fit_selected(job, lags, select)
    else:
        record = (fit_pilot if is_pilot else fit_rows)(job, job.rows(lags)).record
    # Choosing inputs changes the error, and with it the rounding limit and the words of the C.
    if job.budget.chips and (select or not record.sizing):
        front = record.sizing.front if record.sizing else ()
        return priced(Model(record), job.budget, front).record
    return record


def _check_options(
    split: str,
    feedback: str | None,
    seed: int,
    select: int | None,
    group: str | None,
    unit: str | None,
) -> None:
    if split not in get_args(Split):
        raise unknown("split", split, get_args(Split))
    if feedback and feedback not in get_args(Feedback):
        raise unknown("feedback", feedback, get_args(Feedback))
    if not (isinstance(seed, Integral) and 0 <= seed <= MAX_SEED):
        raise InputError(f"the seed must be from 0 to {MAX_SEED}")
    if select is not None and not (isinstance(select, Integral) and select >= 1):
        raise InputError("--select must be a whole number, at least 1")
    if unit is not None and (select is not None or group not in (None, unit)):
        raise InputError(f"--unit cannot go with {'--select' if select else '--group'}")


def _column(flag: str, name: object) -> str | None:
    """Spell a column as a table does. An empty name, as from an unset variable, is no default."""
    if name == "":
        raise InputError(f"{flag} needs the name of a column")
    return None if name is None else str(name)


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
    if isinstance(target, str | Integral):
        return table, [str(target)]
    if np.ndim(target) == 1 and all(isinstance(name, str) for name in target):
        return table, list(target)
    given = as_targets(target, len(table))
    if clashes := set(given.columns) & set(table.columns):
        raise InputError(f"the target {min(clashes)!r} is also a column of the data; pass its name")
    columns = {name: given.numbers(name) for name in given.columns}
    return replace(table, frame=table.frame.assign(**columns)), given.columns
