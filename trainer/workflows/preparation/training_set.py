"""From a table and the user's choices to the rows that an estimator is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from sensorkiln.algorithms.runs import Runs
from sensorkiln.arrays import Floats, Folds, Ints, Mask
from sensorkiln.data import splits
from sensorkiln.data.lags import held, lagged
from sensorkiln.data.table import Table
from sensorkiln.errors import InputError, unknown
from sensorkiln.messages import notes
from sensorkiln.plan.interface import Feedback, Interface, Signal, Tap, require_size
from sensorkiln.workflows.preparation.history import History
from sensorkiln.workflows.preparation.inputs import (
    Lag,
    check_feedback,
    check_tracking,
    choose_lags,
    informative,
)

MIN_ROWS = 10
N_PROBES = 256
MAX_VALUES = 500_000_000
MAX_MAGNITUDE = 1e150
"""Sums of squares stay finite below this."""


@dataclass(frozen=True)
class TrainingSet:
    history: History
    """Every step of the recording, with or without a label."""
    interface: Interface
    taps: Floats
    """The plan's inputs: the estimator's, then any measurements that only track its modes."""
    n_inputs: int
    targets: Floats
    positions: Ints
    """Where each row stands among the steps of the history."""
    since_restart: Ints
    """How far each row stands from the start of its recording."""
    groups: Ints | None
    split: str
    seed: int
    last_values: Floats | None = None
    """With measured feedback, each target as it was at the newest lag that is fed back."""
    runs: Runs | None = None
    """With predicted feedback, these rows and the unlabelled ones between them."""

    @property
    def inputs(self) -> Floats:
        return self.taps[:, : self.n_inputs]

    def folds(self, rows: Ints) -> Folds:
        """Split some of the rows. The indices count within them."""
        groups = None if self.groups is None else self.groups[rows]
        return split_rows(
            self.positions[rows], groups, self.split, self.seed, self.interface.warm_up
        )

    @property
    def scheme(self) -> str:
        if self.groups is not None:
            return "cross-validated on whole groups"
        kind = "shuffled folds" if self.split == "shuffle" else "time blocks"
        return f"cross-validated on {splits.N_FOLDS} {kind}"


def split_rows(positions: Ints, groups: Ints | None, split: str, seed: int, max_lag: int) -> Folds:
    if groups is not None:
        return splits.group_folds(groups)
    if split == "shuffle":
        return splits.shuffled_folds(len(positions), seed)
    folds = splits.time_folds(positions, max_lag)
    if min(len(train) for train, _ in folds) < MIN_ROWS // 2:
        raise InputError(
            f"too few rows: {len(positions)} leave nothing to validate lags of up to {max_lag} on"
        )
    return folds


def training_set(
    history: History,
    inputs: Sequence[str] | None,
    *,
    split: str,
    feedback: Feedback | None,
    seed: int,
    selector: str | None = None,
    fold: Ints | None = None,
) -> TrainingSet:
    """Gather the rows. `selector` is how the estimator picks a mode, if it has modes.

    With a `fold`, only those steps keep their labels.
    """
    if split not in get_args(splits.Split):
        raise unknown("split", split, get_args(splits.Split))
    if feedback and feedback not in get_args(Feedback):
        raise unknown("feedback", feedback, get_args(Feedback))
    table, targets, group = history.table, history.targets, history.group
    need_rows(len(table), "the table has")
    lags = choose_lags(history, inputs)
    require_size(len(lags), len(targets))
    if len(lags) * len(table) > MAX_VALUES:
        raise InputError(
            f"{len(table)} rows of {len(lags)} inputs and lags are over the limit of "
            f"{MAX_VALUES:,} values; use fewer, or --select"
        )
    n_regressors = len(lags)
    if selector == "residual":
        check_tracking(feedback, split, group)
        lags += [(name, 1) for name in targets]
    check_feedback(lags, targets, feedback)
    if feedback == "predicted" and split == "shuffle" and not group:
        raise InputError("a free run follows the rows in order, so it needs --split time")
    if split == "shuffle" and any(lag for _, lag in lags) and not group:
        notes.warning(
            "shuffling rows that share lagged samples flatters the error; use --split time"
        )

    groups, restarts = history.timeline.groups, history.timeline.restarts
    n_steps = len(restarts)
    columns = {name: history.column(name) for name in dict.fromkeys([*targets, *dict(lags)])}
    need_rows(n_steps - max(lag for _, lag in lags), "the longest lag leaves")
    latest = {name: held(columns[name], restarts) for name in targets}
    # A free run goes on where a label is missing, and starts from the latest that there is.
    read = columns | latest if feedback == "predicted" else columns
    X = np.column_stack([lagged(read[name], lag, restarts) for name, lag in lags])
    Y = np.column_stack([columns[name] for name in targets])
    if fold is not None:
        Y[~np.isin(np.arange(n_steps), fold)] = np.nan
        groups = groups if groups is not None and np.ptp(groups[fold]) else None
    reachable = ~np.isnan(lagged(np.zeros(n_steps), max(lag for _, lag in lags), restarts))
    usable = np.isfinite(X).all(axis=1) & np.isfinite(Y).all(axis=1)
    if feedback == "measured" and usable.sum() < MIN_ROWS <= np.isfinite(Y).all(axis=1).sum():
        _check_past_measured(X, Y, lags, targets)
    causes = "missing values, gaps" if history.clock else "missing values"
    need_rows(int(usable.sum()), f"{causes} and lags leave")
    _note_unused_rows(reachable & ~usable, Y, bool(history.lab))
    every_X, every_Y = X, Y
    X, Y = X[usable], Y[usable]
    for name, values in zip([name for name, _ in lags] + targets, [*X.T, *Y.T], strict=True):
        if (largest := np.abs(values).max()) > MAX_MAGNITUDE:
            raise InputError(
                f"column {name!r} reaches {largest:.3g}, which is too large to fit on; "
                "empty the cell if it marks a missing value"
            )

    unused = [name for name in table.columns if name not in (*columns, *history.keys)]
    if unused and not inputs:
        notes.warning("left out columns that are not numeric: %s", ", ".join(map(repr, unused)))
    kept = informative(X[:, :n_regressors], lags[:n_regressors])
    if selector == "given" and n_regressors - 1 not in kept:
        raise InputError(
            f"selector=given takes the last input as the mode, but {lags[-1][0]!r} is stuck "
            "or repeats another input"
        )
    n_inputs = len(kept)
    kept += range(n_regressors, len(lags))
    positions, starts = np.flatnonzero(usable), np.flatnonzero(restarts)
    X, lags = X[:, kept], [lags[index] for index in kept]
    interface = _interface(table, lags, X, targets, Y, feedback)
    last_values = runs = None
    if interface.feedback == "predicted":
        runs = Runs.of(every_X[:, kept], every_Y, positions, restarts, np.array(interface.loops))
    elif interface.feedback:
        newest = min(lag for _, _, lag in interface.loops)
        last = np.column_stack([lagged(latest[name], newest, restarts) for name in targets])[usable]
        last_values = np.where(np.isfinite(last), last, Y.mean(axis=0))
    return TrainingSet(
        history=history,
        interface=interface,
        taps=X,
        n_inputs=n_inputs,
        targets=Y,
        positions=positions,
        since_restart=positions - starts[np.searchsorted(starts, positions, side="right") - 1],
        groups=None if groups is None else groups[usable],
        split=split,
        seed=seed,
        last_values=last_values,
        runs=runs,
    )


def signal_of(table: Table, name: str, values: Floats) -> Signal:
    levels = np.unique(values)
    step = float(np.diff(levels).min()) if len(levels) > 1 else 0.0
    return Signal(name, table.unit(name), float(levels[0]), float(levels[-1]), step=step)


def probes_like(rows: Floats, seed: int) -> Floats:
    """Return mixtures of two rows each, which resemble the data without being a copy of it."""
    random = np.random.default_rng(seed)
    near, other = rows[random.integers(len(rows), size=(2, N_PROBES))]
    return near + random.uniform(0.02, 0.2, (N_PROBES, 1)) * (other - near)


def need_rows(n_rows: int, cause: str) -> None:
    if n_rows < MIN_ROWS:
        raise InputError(f"too few rows: {cause} {max(n_rows, 0)}, and a fit needs {MIN_ROWS}")


def _note_unused_rows(incomplete: Mask, Y: Floats, has_lab: bool) -> None:
    """Count what is lost. Between assays, a row without a label is the rule and not a loss."""
    labelled = np.isfinite(Y).any(axis=1)
    n_rows, kind = len(Y), "rows"
    if has_lab or labelled.mean() <= 0.5:
        if not has_lab:
            notes.warning(
                "the target is measured in %d of %d rows; errors are scored on those",
                labelled.sum(),
                n_rows,
            )
        incomplete, n_rows, kind = incomplete & labelled, int(labelled.sum()), "labelled rows"
    if incomplete.any():
        notes.warning("left out %d of %d %s with missing values", incomplete.sum(), n_rows, kind)


def _check_past_measured(X: Floats, Y: Floats, lags: list[Lag], targets: list[str]) -> None:
    """Name sparse labels as the cause, if the other inputs would leave enough rows."""
    others = X[:, [name not in targets for name, _ in lags]]
    if np.isnan(Y).mean() >= 0.5 and np.isfinite(np.hstack([others, Y])).all(1).sum() >= MIN_ROWS:
        raise InputError(
            "the target is measured too rarely for --feedback measured, which needs it at every "
            "lag; use --feedback predicted, or leave its lags out"
        )


def _interface(
    table: Table,
    lags: list[Lag],
    X: Floats,
    targets: list[str],
    Y: Floats,
    feedback: Feedback | None,
) -> Interface:
    names = list(dict(lags))
    return Interface(
        inputs=tuple(
            signal_of(table, name, X[:, [source == name for source, _ in lags]]) for name in names
        ),
        outputs=tuple(signal_of(table, name, Y[:, index]) for index, name in enumerate(targets)),
        taps=tuple(Tap(names.index(name), lag) for name, lag in lags),
        feedback=feedback if set(names) & set(targets) else None,
    )
