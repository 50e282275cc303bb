"""Rows in their order, and what a model predicts along them when it is fed its own outputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.arrays import Floats, Ints, Mask, complete_rows


@dataclass(frozen=True)
class Runs:
    """The steps of some free runs, one run after another."""

    inputs: Floats
    """(steps, inputs). A past target is read from here only if it precedes the step's run."""
    targets: Floats
    """(steps, targets), NaN at steps without a label."""
    positions: Ints
    """Each step's place in time. Across a hole, the latest output is held."""
    starts: Mask
    loops: Ints
    """(fed inputs, 3): which input, the target that it is the past of, and its lag."""

    @classmethod
    def of(cls, inputs: Floats, targets: Floats, scored: Ints, restarts: Mask, loops: Ints) -> Self:
        """Make a run of each recording's rows that have all their inputs."""
        steps = np.flatnonzero(complete_rows(inputs))
        starts = np.diff(np.cumsum(restarts)[steps], prepend=-1) > 0
        labels = np.full_like(targets, np.nan)
        labels[scored] = targets[scored]
        return cls(inputs[steps], labels[steps], steps, starts, loops)

    @cached_property
    def labelled(self) -> Ints:
        return np.flatnonzero(complete_rows(self.targets))

    @cached_property
    def sources(self) -> Ints:
        """(steps, fed inputs): the step whose output is read, or -1 for a starting value."""
        wanted = self.positions[:, None] - self.loops[:, 2]
        latest = np.searchsorted(self.positions, wanted, side="right") - 1
        own_start = np.arange(len(latest)) - self._ages
        return np.where(latest >= own_start[:, None], latest, -1)

    @property
    def longest(self) -> int:
        return int(self._ages.max()) + 1

    def through(self, rows: Ints) -> Self:
        """Return the runs that cover these labelled steps, counted among the labelled ones."""
        chosen = np.isin(np.arange(len(self.labelled) + 1), rows)
        # An unlabelled step belongs with the next label.
        return self._only(chosen[np.searchsorted(self.labelled, np.arange(len(self.starts)))])

    def cut(self, length: int, phase: float = 0.0) -> Self:
        """Split long runs into even pieces of about this length at most, each after a label.

        A `phase` moves all cuts back by that share of a piece.
        """
        run = np.cumsum(self.starts) - 1
        sizes = np.bincount(run)[run]
        pieces = np.floor(self._ages * np.ceil(sizes / length) / sizes + phase)
        due = np.flatnonzero((np.diff(pieces) > 0) & ~self.starts[1:])
        labels = np.searchsorted(self.labelled, due)
        cuts = self.labelled[labels[labels < len(self.labelled)]] + 1
        return replace(self, starts=self.starts | np.isin(np.arange(len(run)), cuts))

    def staggered(self, length: int, n_copies: int) -> Self:
        """Return the steps several times over, each time cut at other places."""
        copies = np.arange(n_copies)
        return replace(
            self,
            inputs=np.tile(self.inputs, (n_copies, 1)),
            targets=np.tile(self.targets, (n_copies, 1)),
            positions=np.add.outer(copies * (self.positions[-1] + 1), self.positions).ravel(),
            starts=np.concatenate([self.cut(length, copy / n_copies).starts for copy in copies]),
        )

    def sample(self, max_steps: int, seed: int) -> Self:
        """Return whole runs that have labels, with about this many steps at most."""
        run = np.cumsum(self.starts) - 1
        useful = np.unique(run[self.labelled])
        count = max(len(useful) * max_steps // int(np.isin(run, useful).sum()), 1)
        return self._only(np.isin(run, useful[sample_rows(len(useful), count, seed)]))

    def simulate(
        self, predict: Callable[[Floats], Floats], limits: Floats
    ) -> tuple[Floats, Floats]:
        """Return every step's outputs within (2, targets) limits, and the inputs that it read."""
        order, bounds, reads = self._schedule
        fed, (low, high) = self.loops[:, 0], limits
        inputs = self.inputs[order]
        # The outputs, then the starting values, so that one look-up finds either.
        memory = np.append(self.targets, inputs[:, fed].clip(*limits[:, self.loops[:, 1]]))
        outputs = memory[: self.targets.size].reshape(self.targets.shape)
        for steps in bounds:
            window = inputs[steps]
            window[:, fed] = memory[reads[steps]]
            np.minimum(np.maximum(predict(window), low), high, out=outputs[steps])
        back = np.argsort(order)
        return outputs[back], inputs[back]

    @cached_property
    def _ages(self) -> Ints:
        steps = np.arange(len(self.starts))
        return steps - np.maximum.accumulate(steps * self.starts)

    @cached_property
    def _schedule(self) -> tuple[Ints, list[slice], Ints]:
        """Order the steps by age, so that all runs advance side by side."""
        order = np.argsort(self._ages, kind="stable")
        ends = np.cumsum(np.bincount(self._ages)).tolist()
        sources = self.sources[order]
        outputs = np.argsort(order)[sources] * self.targets.shape[1] + self.loops[:, 1]
        seeds = self.targets.size + np.arange(sources.size).reshape(sources.shape)
        return order, list(map(slice, [0, *ends], ends)), np.where(sources < 0, seeds, outputs)

    def _only(self, kept: Mask) -> Self:
        starts = self.starts | ~np.append(False, kept[:-1])
        return replace(
            self,
            inputs=self.inputs[kept],
            targets=self.targets[kept],
            positions=self.positions[kept],
            starts=starts[kept],
        )
