"""Lays a history out as lagged inputs and targets, and finds the steps that can be fitted on."""

from dataclasses import dataclass

import numpy as np

from sensorkiln.arrays import Floats, Ints, Mask, complete_rows
from sensorkiln.data.lags import held, lagged
from sensorkiln.errors import InputError
from sensorkiln.messages import notes
from sensorkiln.plan.interface import Feedback
from sensorkiln.workflows.preparation.history import History
from sensorkiln.workflows.preparation.inputs import Lag

MIN_ROWS = 10
NOTABLE_LOSS = 0.25
MAX_MAGNITUDE = 1e150
"""Sums of squares stay finite below this."""


def need_rows(n_rows: int, cause: str) -> None:
    if n_rows < MIN_ROWS:
        raise InputError(f"too few rows: {cause} {max(n_rows, 0)}, and a fit needs {MIN_ROWS}")


@dataclass(frozen=True)
class Steps:
    """A row for every step of a history, with NaN where a value is lacking."""

    history: History
    lags: list[Lag]
    taps: Floats
    """A column for each of the lags."""
    targets: Floats
    usable: Mask
    """The steps that lack nothing."""


def lay_out(
    history: History, lags: list[Lag], feedback: Feedback | None, fold: Ints | None
) -> Steps:
    """Return the steps, unless too few are usable. With a `fold`, only its steps have labels."""
    restarts, longest = history.timeline.restarts, max(lag for _, lag in lags)
    columns = {name: history.column(name) for name in dict(lags)}
    targets = history.measured()
    need_rows(len(restarts) - longest, "the longest lag leaves")
    if feedback == "predicted":
        # A free run goes on where a label is missing, and starts from the latest that there is.
        columns |= {name: held(history.column(name), restarts) for name in history.targets}
    if fold is not None:
        targets[~np.isin(np.arange(len(targets)), fold)] = np.nan
    taps = np.column_stack([lagged(columns[name], lag, restarts) for name, lag in lags])
    usable = complete_rows(taps) & complete_rows(targets)
    steps, n_usable = Steps(history, lags, taps, targets, usable), int(usable.sum())

    if feedback == "measured" and n_usable < MIN_ROWS:
        _check_past_measured(steps)
    causes = "missing values, gaps" if history.clock else "missing values"
    need_rows(n_usable, f"{causes} and lags leave")
    has_past = history.reaches_back(longest)
    _note_short_stretches(history, has_past)
    _note_unused(steps, has_past & ~usable)
    _check_magnitudes(steps)
    return steps


def _check_past_measured(steps: Steps) -> None:
    """Name sparse labels as the cause, if the other inputs would leave enough rows."""
    others = steps.taps[:, [name not in steps.history.targets for name, _ in steps.lags]]
    n_without = (complete_rows(others) & complete_rows(steps.targets)).sum()
    if np.isnan(steps.targets).mean() >= 0.5 and n_without >= MIN_ROWS:
        raise InputError(
            "the target is measured too rarely for --feedback measured, which needs it at every "
            "lag; use --feedback predicted, or leave its lags out"
        )


def _note_short_stretches(history: History, has_past: Mask) -> None:
    """Every stretch loses its first rows to the lags. Many do if the groups' rows are mixed."""
    n_stretches = history.timeline.restarts.sum()
    if n_stretches > 1 and 1 - has_past.mean() > NOTABLE_LOSS:
        notes.warning(
            "left out %d of %d rows, as lags start afresh in each of %d stretches between gaps "
            "or changes of group",
            (~has_past).sum(),
            len(has_past),
            n_stretches,
        )


def _note_unused(steps: Steps, incomplete: Mask) -> None:
    """Count what is lost. Between assays, a row without a label is the rule and not a loss."""
    labelled = np.isfinite(steps.targets).any(axis=1)
    n_rows, kind = len(steps.targets), "rows"
    if steps.history.lab or labelled.mean() <= 0.5:
        if not steps.history.lab:
            notes.warning(
                "the target is measured in %d of %d rows; errors are scored on those",
                labelled.sum(),
                n_rows,
            )
        incomplete, n_rows, kind = incomplete & labelled, int(labelled.sum()), "labelled rows"
    if incomplete.any():
        notes.warning("left out %d of %d %s with missing values", incomplete.sum(), n_rows, kind)


def _check_magnitudes(steps: Steps) -> None:
    names = [name for name, _ in steps.lags] + steps.history.targets
    for name, values in zip(names, [*steps.taps.T, *steps.targets.T], strict=True):
        if (largest := np.abs(values[steps.usable]).max()) > MAX_MAGNITUDE:
            raise InputError(
                f"column {name!r} reaches {largest:.3g}, which is too large to fit on; "
                "empty the cell if it marks a missing value"
            )
