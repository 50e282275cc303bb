"""From a table and the user's choices to the rows that an estimator is fitted on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sensorkiln.algorithms.runs import Runs
from sensorkiln.arrays import Floats, Folds, Ints
from sensorkiln.data import splits
from sensorkiln.data.lags import held, lagged
from sensorkiln.data.table import Table
from sensorkiln.errors import InputError
from sensorkiln.messages import notes
from sensorkiln.plan.interface import Feedback, Interface, Signal, Tap, require_size
from sensorkiln.workflows.preparation.history import History
from sensorkiln.workflows.preparation.inputs import (
    Lag,
    check_feedback,
    check_split,
    check_tracking,
    informative,
)
from sensorkiln.workflows.preparation.steps import MIN_ROWS, Steps, lay_out

N_PROBES = 256
MAX_VALUES = 500_000_000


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

    @cached_property
    def folds(self) -> Folds:
        return split_rows(
            self.positions, self.groups, self.split, self.seed, self.interface.warm_up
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
    lags: list[Lag],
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
    _check_size(history, lags)
    n_listed = len(lags)
    if selector == "residual":
        check_tracking(feedback, split, history.group)
        lags = lags + [(name, 1) for name in history.targets]
    check_feedback(lags, history.targets, feedback)
    check_split(lags, feedback, split, history.group)

    steps = lay_out(history, lags, feedback, fold)
    steps, n_inputs = _without_idle_inputs(steps, n_listed, selector)
    positions = np.flatnonzero(steps.usable)
    taps, targets = steps.taps[positions], steps.targets[positions]
    interface = _interface(history, steps.lags, taps, targets, feedback)
    for signal in interface.outputs:
        if signal.low == signal.high:
            notes.warning("the target %r is stuck at %g", signal.name, signal.low)
    starts = np.flatnonzero(history.timeline.restarts)
    return TrainingSet(
        history=history,
        interface=interface,
        taps=taps,
        n_inputs=n_inputs,
        targets=targets,
        positions=positions,
        since_restart=positions - starts[np.searchsorted(starts, positions, side="right") - 1],
        groups=_groups(history, positions, fold),
        split=split,
        seed=seed,
        last_values=_last_values(steps, interface) if interface.feedback == "measured" else None,
        runs=_runs(steps, interface) if interface.feedback == "predicted" else None,
    )


def signals_of(table: Table, names: list[str], columns: Floats) -> tuple[Signal, ...]:
    return tuple(_signal(table, *pair) for pair in zip(names, columns.T, strict=True))


def _signal(table: Table, name: str, values: Floats) -> Signal:
    levels = np.unique(values)
    step = float(np.diff(levels).min()) if len(levels) > 1 else 0.0
    return Signal(name, table.unit(name), float(levels[0]), float(levels[-1]), step=step)


def probes_like(rows: Floats, seed: int) -> Floats:
    """Return mixtures of two rows each, which resemble the data without being a copy of it."""
    random = np.random.default_rng(seed)
    near, other = rows[random.integers(len(rows), size=(2, N_PROBES))]
    return near + random.uniform(0.02, 0.2, (N_PROBES, 1)) * (other - near)


def _check_size(history: History, lags: list[Lag]) -> None:
    require_size(len(lags), len(history.targets))
    if len(lags) * (n_rows := len(history.table)) > MAX_VALUES:
        raise InputError(
            f"{n_rows} rows of {len(lags)} inputs and lags are over the limit of "
            f"{MAX_VALUES:,} values; use fewer, or --select"
        )


def _without_idle_inputs(steps: Steps, n_listed: int, selector: str | None) -> tuple[Steps, int]:
    """Drop stuck and repeated columns among the first `n_listed`, and count those that stay."""
    kept = informative(steps.taps[steps.usable, :n_listed], steps.lags[:n_listed])
    if selector == "given" and n_listed - 1 not in kept:
        raise InputError(
            f"selector=given takes the last input as the mode, but {steps.lags[-1][0]!r} is stuck "
            "or repeats another input"
        )
    columns = [*kept, *range(n_listed, len(steps.lags))]
    lags = [steps.lags[column] for column in columns]
    return replace(steps, lags=lags, taps=steps.taps[:, columns]), len(kept)


def _interface(
    history: History, lags: list[Lag], taps: Floats, targets: Floats, feedback: Feedback | None
) -> Interface:
    table, names = history.table, list(dict(lags))
    return Interface(
        inputs=tuple(
            _signal(table, name, taps[:, [source == name for source, _ in lags]]) for name in names
        ),
        outputs=signals_of(table, history.targets, targets),
        taps=tuple(Tap(names.index(name), lag) for name, lag in lags),
        feedback=feedback if set(names) & set(history.targets) else None,
    )


def _groups(history: History, positions: Ints, fold: Ints | None) -> Ints | None:
    """A fold that lies within one group has to be split like a plain recording."""
    groups = history.timeline.groups
    if groups is None or (fold is not None and not np.ptp(groups[fold])):
        return None
    return groups[positions]


def _last_values(steps: Steps, interface: Interface) -> Floats:
    restarts, newest = steps.history.timeline.restarts, min(lag for _, _, lag in interface.loops)
    columns = [
        lagged(held(values, restarts), newest, restarts) for values in steps.history.measured().T
    ]
    last = np.column_stack(columns)[steps.usable]
    return np.where(np.isfinite(last), last, steps.targets[steps.usable].mean(axis=0))


def _runs(steps: Steps, interface: Interface) -> Runs:
    scored, restarts = np.flatnonzero(steps.usable), steps.history.timeline.restarts
    return Runs.of(steps.taps, steps.targets, scored, restarts, np.array(interface.loops))
