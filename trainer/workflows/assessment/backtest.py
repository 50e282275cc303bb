"""Replays history as a device would have met it, with each assay used only after it arrived."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Floats, Ints, rms
from sensorkiln.data.lab import UNMATCHED, read_assays
from sensorkiln.data.sources import Source
from sensorkiln.data.timeline import SLACK, Timeline
from sensorkiln.data.times import parse_period
from sensorkiln.errors import InputError
from sensorkiln.messages import notes
from sensorkiln.plan.correction import MAX_AGE, Correction
from sensorkiln.reference.correction import Assays
from sensorkiln.workflows.deployment.model import Model, as_model
from sensorkiln.workflows.deployment.recording import Recording, read_recording
from sensorkiln.workflows.files import PathLike


@dataclass(frozen=True, repr=False)
class Backtest:
    """Series are (steps, outputs), NaN where there is no value. Scores have one entry an output."""

    outputs: list[str]
    correction: Correction
    measured: Floats
    uncorrected: Floats
    corrected: Floats
    held: Floats
    """The latest lab value that had arrived."""
    n_used: int
    n_rejected: int

    @property
    def n_rows(self) -> Ints:
        """The steps that all three are scored on."""
        return np.isfinite(self._truth).sum(axis=0)

    @property
    def rmse_uncorrected(self) -> Floats:
        return self._rmse(self.uncorrected)

    @property
    def rmse_corrected(self) -> Floats:
        return self._rmse(self.corrected)

    @property
    def rmse_held(self) -> Floats:
        return self._rmse(self.held)

    @property
    def _truth(self) -> Floats:
        is_scored = np.isfinite([self.measured, self.uncorrected, self.held]).all(axis=0)
        return np.where(is_scored, self.measured, np.nan)

    def _rmse(self, series: Floats) -> Floats:
        errors = [column[~np.isnan(column)] for column in (series - self._truth).T]
        return np.array([rms(column) if len(column) else np.nan for column in errors])

    def __repr__(self) -> str:
        lines = [
            f"Assays: {self.n_used} used, {self.n_rejected} rejected "
            f"(gain {self.correction.gain:g}, at most {self.correction.max_age} steps old)"
        ]
        for index, name in enumerate(self.outputs):
            lines += [
                f"{name}, on {self.n_rows[index]} rows:",
                f"  without correction      RMSE {self.rmse_uncorrected[index]:.4g}",
                f"  with correction         RMSE {self.rmse_corrected[index]:.4g}",
                f"  holding the last assay  RMSE {self.rmse_held[index]:.4g}",
            ]
        return "\n".join(lines)


@dataclass(frozen=True)
class _Samples:
    """What the lab was given, and all that is known of the targets."""

    steps: Ints
    offsets: Floats
    """How long after its step each sample was taken."""
    values: Floats
    measured: Floats


def backtest(
    model: Model | PathLike,
    data: Source,
    *,
    every: int | None = None,
    lab: Source | None = None,
    lab_time: str | None = None,
    delay: int | str = 0,
    **deployment: Any,
) -> Backtest:
    """Score a model on history without correction, with it, and beside holding the last assay.

    Assays are the targets of every `every`-th step of `data`, or the rows of `lab`. Each arrives
    `delay` late, in steps or as a duration like "90min", and counts from the step after that.
    Further keywords go to `Model.configured`. Unless the model or they set a `max_age`, it is
    raised to the delay.

    >>> backtest(model, history, every=30, delay=10, correction={"gain": 0.5})
    """
    if lab is not None and every is not None:
        raise InputError("assays come from --every or from --lab, not both")
    if lab is None and lab_time:
        raise InputError("--lab-time needs --lab")
    if every is not None and every < 1:
        raise InputError("--every must be at least 1")
    model = as_model(model)
    asked = deployment.pop("correction", None) or {}
    sets_age = model.record.interface.correction is not None or "max_age" in asked
    model = model.configured(correction=asked, **deployment)
    recording = read_recording(model, data)
    samples = (
        _from_targets(model, recording, every or 1)
        if lab is None
        else _from_lab(model, recording, lab, lab_time)
    )

    arrivals = _arrivals(samples, recording.timeline, delay)
    order = np.argsort(arrivals, kind="stable")
    order = order[arrivals[order] < len(recording.rows) - 1]
    if not len(order):
        raise InputError(f"no assay arrives before the data ends, at a delay of {delay}")
    arrivals, values = arrivals[order], samples.values[order]
    ages = arrivals - samples.steps[order]
    if not sets_age:
        enough = int(np.clip(ages.max(), Correction().max_age, MAX_AGE))
        model = model.configured(correction={"max_age": enough})
    return _replay(model, recording, samples.measured, Assays(arrivals, ages, values))


def _replay(model: Model, recording: Recording, measured: Floats, assays: Assays) -> Backtest:
    """`assays` are still in engineering units."""
    interface, tables = model.record.interface, model.rounding.tables
    assert interface.correction
    rows = recording.rows.copy()
    if interface.feedback == "predicted":
        # The measurements that would seed a free run have not arrived when it starts.
        rows[:, interface.fed_back] = tables.missing
    elif interface.feedback:
        notes.warning("this model also reads its measured target at every step, without delay")
    if n_late := int((assays.ages > interface.correction.max_age).sum()):
        notes.warning("%d assays are too old; --max-age %d takes them", n_late, assays.ages.max())
    calls = Assays(assays.steps, assays.ages, tables.encode_outputs(assays.values))
    replay = model.replay(rows, recording.restarts, calls)
    n_rejected = int(np.count_nonzero(replay.verdicts & Status.ASSAY_REJECTED))
    arrived = pd.DataFrame(assays.values).groupby(assays.steps).last().reindex(range(len(rows)))
    # Like the bias, a held value counts from the next step, and is forgotten at a reset.
    stretches = np.cumsum(recording.restarts)
    held = arrived.groupby(stretches).ffill().groupby(stretches).shift()
    result = Backtest(
        outputs=model.outputs,
        correction=interface.correction,
        measured=measured,
        uncorrected=tables.decode(model.run(rows, recording.restarts)[0]).astype(np.float64),
        corrected=tables.decode(replay.outputs).astype(np.float64),
        held=held.to_numpy(np.float64),
        n_used=len(assays.steps) - n_rejected,
        n_rejected=n_rejected,
    )
    if not result.n_rows.any():
        raise InputError("no row after the first assay's arrival has a prediction and a target")
    return result


def _from_targets(model: Model, recording: Recording, every: int) -> _Samples:
    columns = [recording.timeline.labels(recording.table.numbers(name)) for name in model.outputs]
    measured = _finite(np.column_stack(columns))
    steps = np.arange(len(measured))[::every]
    steps = steps[~np.isnan(measured[steps]).all(axis=1)]
    if not len(steps):
        raise InputError(f"the target is empty in the rows that --every {every} takes as assays")
    return _Samples(steps, np.zeros(len(steps)), measured[steps], measured)


def _from_lab(model: Model, recording: Recording, lab: Source, time: str | None) -> _Samples:
    timeline = recording.timeline
    found = read_assays(lab, model.outputs, timeline, time=time, group=model.record.group)
    assert timeline.times is not None
    values = pd.DataFrame(found.values).reindex(columns=model.outputs).to_numpy(np.float64)
    order = np.argsort(found.sampled.values, kind="stable")
    order = order[found.steps[order] != UNMATCHED]
    steps, values = found.steps[order], _finite(values[order])
    measured = pd.DataFrame(values).groupby(steps).mean().reindex(range(len(timeline)))
    offsets = found.sampled.values[order] - timeline.times[steps]
    return _Samples(steps, offsets, values, measured.to_numpy(np.float64))


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def _arrivals(samples: _Samples, timeline: Timeline, delay: int | str) -> Ints:
    """Return the latest step before each assay arrives."""
    if str(delay).strip().isdecimal():
        return samples.steps + min(int(delay), len(timeline))
    times, period, stamps = timeline.times, timeline.period, timeline.stamps
    if times is None or period is None or stamps is None or not stamps.is_dated:
        raise InputError(
            f"the delay {delay!r} is not a number of rows, and a duration needs a model "
            "fitted with --time on date-times"
        )
    try:
        duration = parse_period(delay, stamps)
    except InputError:
        raise InputError(f"cannot read the delay {delay!r}; write it like 10 or 90min") from None
    # Batches that overlap in time are replayed one after the other.
    intervals = np.diff(times, prepend=times[0])
    clock = np.cumsum(np.where(intervals > 0, intervals, period))
    due = clock[samples.steps] + samples.offsets + duration
    latest = np.searchsorted(clock, due + SLACK * period, side="right") - 1
    # One that arrives during a gap is handed in after the reset.
    in_gap = np.append(timeline.restarts[1:], True)[latest] & (due - clock[latest] > period)
    return latest + in_gap
