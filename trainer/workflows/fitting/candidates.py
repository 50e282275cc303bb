"""The inputs and lags that `--select` chooses among, expanded only on a sample of the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.forward_selection import select_columns
from sensorkiln.arrays import Floats, Ints
from sensorkiln.data.lags import held, lagged
from sensorkiln.plan.interface import Feedback
from sensorkiln.workflows.preparation.history import History
from sensorkiln.workflows.preparation.inputs import Lag
from sensorkiln.workflows.preparation.training_set import need_rows

MAX_CELLS = 4_000_000
SAMPLE_ROWS = (1_000, 20_000)


@dataclass(frozen=True)
class Candidates:
    history: History
    lags: list[Lag]
    feedback: Feedback | None
    seed: int

    @property
    def longest(self) -> int:
        return max(lag for _, lag in self.lags)

    @cached_property
    def targets(self) -> Floats:
        return np.column_stack([self.history.column(name) for name in self.history.targets])

    @cached_property
    def steps(self) -> Ints:
        """The steps that have the targets and every candidate."""
        restarts = self.history.timeline.restarts
        usable = np.isfinite(self.targets).all(axis=1)
        usable &= ~np.isnan(lagged(np.zeros(len(restarts)), self.longest, restarts))
        holes = {name: ~np.isfinite(column) for name, column in self._columns.items()}
        for name, lag in self.lags:
            usable &= ~np.roll(holes[name], lag)
        need_rows(int(usable.sum()), "the candidates' missing values and lags leave")
        return np.flatnonzero(usable)

    def best(self, count: int, steps: Ints) -> list[Lag]:
        """Choose by the labels of these steps alone."""
        if not count:
            return []
        limit = int(np.clip(MAX_CELLS // len(self.lags), *SAMPLE_ROWS))
        steps = steps[sample_rows(len(steps), limit, self.seed)]
        inputs = np.column_stack([self._columns[name][steps - lag] for name, lag in self.lags])
        return [self.lags[index] for index in select_columns(inputs, self.targets[steps], count)]

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        history = self.history
        columns = {name: history.column(name) for name in dict(self.lags)}
        if self.feedback == "predicted":
            for name in columns.keys() & history.targets:
                columns[name] = held(columns[name], history.timeline.restarts)
        return columns
