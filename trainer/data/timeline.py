"""Lays a table's rows out as the steps that a sensor takes, batch after batch."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sensorkiln.arrays import Floats, Ints, Mask
from sensorkiln.data.lags import restarts_of
from sensorkiln.data.times import Times, spell_period
from sensorkiln.errors import InputError
from sensorkiln.messages import notes

JITTER = 0.2
"""By how many periods an interval may be off and still count as one period."""
GAP = 2 - JITTER
"""From this many periods on, an interval is a gap: a sample is missing."""
SLACK = 1e-4
"""Times within this many periods are the same time, rounded differently."""


@dataclass(frozen=True)
class Timeline:
    sources: Ints
    """For each step, the latest row of the table that it has seen."""
    steps: Ints
    """For each row of the table, the step that answers for it. That step saw no later row."""
    restarts: Mask
    """The steps that begin a batch or follow a gap."""
    groups: Ints | None
    """For each step, its batch."""
    times: Floats | None = None
    """For each step, its time."""
    period: float | None = None
    stamps: Times | None = None
    """The table's own times."""

    def __len__(self) -> int:
        return len(self.sources)

    def samples(self, values: Floats) -> Floats:
        """Return an input at each step. An empty cell yields to a value from the same period."""
        sampled = values[self.sources]
        if self.stamps is None or self.times is None:
            return sampled
        is_skipped = self.sources[self.steps] != np.arange(len(values))
        skipped = np.flatnonzero(is_skipped & ~np.isnan(values))
        rows = skipped[np.argsort(self.stamps.values[skipped], kind="stable")]
        # A skipped row lies just before the next step, unless a later row repeats its time.
        own = self.steps[rows]
        seen_at = own + (self.stamps.values[rows] > self.times[own])
        in_run = (seen_at == own) | ~np.append(self.restarts, True)[seen_at]
        latest = np.full(len(self), -1)
        np.maximum.at(latest, seen_at[in_run], np.flatnonzero(in_run))
        holes = np.isnan(sampled) & (latest >= 0)
        sampled[holes] = values[rows[latest[holes]]]
        return sampled

    def labels(self, values: Floats) -> Floats:
        """Return a target at each step: its own row's, or else the earliest that it answers for.

        No label is used twice, and none is made up.
        """
        rows = np.flatnonzero(~np.isnan(values))
        if self.stamps is not None:
            is_skipped = self.sources[self.steps[rows]] != rows
            rows = rows[np.lexsort((self.stamps.values[rows], is_skipped))]
        steps, first = np.unique(self.steps[rows], return_index=True)
        labels = np.full(len(self), np.nan)
        labels[steps] = values[rows[first]]
        return labels


def untimed(n_rows: int, groups: Ints | None) -> Timeline:
    """Take each row as a step, in the table's order."""
    rows = np.arange(n_rows)
    return Timeline(rows, rows, rows == 0 if groups is None else restarts_of(groups), groups)


def timed(stamps: Times, groups: Ints | None, period: float | None, *, resample: bool) -> Timeline:
    """Follow a time column. The period defaults to the usual interval between a batch's rows."""
    batches = np.zeros(len(stamps.values), np.int64) if groups is None else groups
    order = np.lexsort((stamps.values, batches)) if resample else np.argsort(batches, kind="stable")
    times, new_batch = stamps.values[order], restarts_of(batches[order])
    intervals = np.where(new_batch, np.nan, np.diff(times, prepend=times[:1]))
    if not resample:
        _check_order(stamps, order, intervals)
    period = period or _usual(intervals, stamps)
    if not resample:
        _check_regular(stamps, order, intervals, period)
    gaps = intervals >= GAP * period
    if gaps.any():
        notes.warning(
            "gaps in %r, which no lag crosses: %d at a period of %s, the first before %s",
            stamps.column,
            gaps.sum(),
            spell_period(period, stamps.is_dated),
            stamps.cell(order[gaps][0]),
        )

    sources, ticks, restarts = [order[:0]], [times[:0]], [gaps[:0]]
    steps, n_steps = np.empty_like(order), 0
    for start, end in pairwise([*np.flatnonzero(new_batch | gaps), len(order)]):
        run, rows = times[start:end], order[start:end]
        own = np.arange(len(run))
        at, seen, answers = _resampled(run, period) if resample else (run, own, own)
        steps[rows] = n_steps + answers
        n_steps += len(at)
        sources.append(rows[seen])
        ticks.append(at)
        restarts.append(np.arange(len(at)) == 0)
    seen = np.concatenate(sources)
    return Timeline(
        sources=seen,
        steps=steps,
        restarts=np.concatenate(restarts),
        groups=None if groups is None else groups[seen],
        times=np.concatenate(ticks),
        period=period,
        stamps=stamps,
    )


def _resampled(times: Floats, period: float) -> tuple[Floats, Ints, Ints]:
    """Return the ticks of a run without gaps, each tick's latest row, and each row's tick."""
    rows, elapsed = np.arange(len(times)), (times - times[0]) / period
    if (np.abs(elapsed - rows) <= JITTER).all():
        return times, rows, rows
    ticks = np.arange(int(elapsed[-1] + SLACK) + 1)
    seen = np.searchsorted(elapsed, ticks + SLACK, side="right") - 1
    answers = (elapsed + SLACK).astype(np.int64)
    taken, first_tick = np.unique(seen, return_index=True)
    answers[taken] = first_tick
    return np.maximum(times[0] + ticks * period, times[seen]), seen, answers


def _usual(intervals: Floats, stamps: Times) -> float:
    within = intervals[~np.isnan(intervals)]
    if not len(within):
        raise InputError(f"column {stamps.column!r} gives no period, as no batch has two rows")
    median = np.quantile(within, 0.5, method="lower")
    usual = within[np.abs(within / median - 1) <= 2 * JITTER]
    # Jitter cancels in the mean, and digits that it leaves uncertain are noise.
    mean, doubt = usual.mean(), 2 * usual.std() / np.sqrt(len(usual))
    roundings = (float(f"{mean:.{digits}g}") for digits in range(1, 10))
    return next((short for short in roundings if abs(short - mean) <= doubt), float(f"{mean:.9g}"))


def _check_order(stamps: Times, order: Ints, intervals: Floats) -> None:
    if len(faults := np.flatnonzero(intervals <= 0)):
        at = faults[0]
        fault = "repeats" if intervals[at] == 0 else "is earlier than"
        raise InputError(
            f"the time {stamps.cell(order[at])} {fault} {stamps.cell(order[at - 1])}; "
            "fit with --period to sort and resample the rows, or with --group if they are batches"
        )


def _check_regular(stamps: Times, order: Ints, intervals: Floats, period: float) -> None:
    is_odd = (np.abs(intervals / period - 1) > JITTER + SLACK) & (intervals < GAP * period)
    if is_odd.any():
        at = int(is_odd.argmax())
        found, usual = (spell_period(span, stamps.is_dated) for span in (intervals[at], period))
        raise InputError(
            f"the time {stamps.cell(order[at])} is irregular: it comes {found} after the one "
            f"before, and the period is {usual}; fit with --period to resample the rows"
        )
