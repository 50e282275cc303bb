"""The inputs and lags that `--select` chooses among, expanded only on a sample of the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.forward_selection import select_columns
from sensorkiln.arrays import Floats, Folds, Ints, complete_rows
from sensorkiln.data.lags import held
from sensorkiln.workflows.fitting.job import Job
from sensorkiln.workflows.preparation.inputs import Lag
from sensorkiln.workflows.preparation.steps import need_rows
from sensorkiln.workflows.preparation.training_set import split_rows

MAX_CELLS = 4_000_000
SAMPLE_ROWS = (1_000, 20_000)


@dataclass(frozen=True)
class Candidates:
    job: Job
    lags: list[Lag]

    @property
    def longest(self) -> int:
        return max(lag for _, lag in self.lags)

    @cached_property
    def targets(self) -> Floats:
        return self.job.history.measured()

    @cached_property
    def steps(self) -> Ints:
        """The steps that have the targets and every candidate."""
        usable = complete_rows(self.targets) & self.job.history.reaches_back(self.longest)
        holes = {name: ~np.isfinite(column) for name, column in self._columns.items()}
        for name, lag in self.lags:
            usable &= ~np.roll(holes[name], lag)
        need_rows(int(usable.sum()), "the candidates' missing values and lags leave")
        return np.flatnonzero(usable)

    @property
    def folds(self) -> Folds:
        """The steps to choose and fit on, and those to hold out."""
        job, steps, groups = self.job, self.steps, self.job.history.timeline.groups
        groups = None if groups is None else groups[steps]
        folds = split_rows(steps, groups, job.split, job.seed, self.longest)
        return [(steps[train], steps[test]) for train, test in folds]

    def best(self, count: int, steps: Ints) -> list[Lag]:
        """Choose by the labels of these steps alone."""
        if not count:
            return []
        limit = int(np.clip(MAX_CELLS // len(self.lags), *SAMPLE_ROWS))
        steps = steps[sample_rows(len(steps), limit, self.job.seed)]
        inputs = np.column_stack([self._columns[name][steps - lag] for name, lag in self.lags])
        return [self.lags[index] for index in select_columns(inputs, self.targets[steps], count)]

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        history = self.job.history
        columns = {name: history.column(name) for name in dict(self.lags)}
        if self.job.feedback == "predicted":
            for name in columns.keys() & history.targets:
                columns[name] = held(columns[name], history.timeline.restarts)
        return columns
