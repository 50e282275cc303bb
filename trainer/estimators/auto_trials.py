"""Fitting members on the training rows of folds, in parallel, and keeping what they predict."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from sensorkiln.algorithms.averaging import probes_around
from sensorkiln.arrays import Floats, Folds, Ints
from sensorkiln.estimators.averaged_plans import PlanModel
from sensorkiln.estimators.base import one_thread
from sensorkiln.estimators.member_fits import Path, fit_path
from sensorkiln.estimators.recipes import Member
from sensorkiln.plan.plan import Plan

PARALLEL_WORK = 200
"""A table's values times the effort. Less is done in about the time that workers take to start."""


class Fit(NamedTuple):
    plan: Plan
    predictions: Floats
    noise: float


@dataclass
class _Split:
    train: Ints
    tested: Ints
    fits: dict[Member, Fit]


class Trials:
    """Every fit of a search. Folds with the same training rows share theirs."""

    def __init__(
        self, inputs: Floats, targets: Floats, folds: Folds, seed: int, effort: float
    ) -> None:
        self._inputs = np.vstack([inputs, probes_around(inputs, seed)])
        self.targets, self._seed, self._work = targets, seed, inputs.size * effort
        self.probes = np.arange(len(inputs), len(self._inputs))
        """Row numbers of made-up inputs, which every fit predicts and which have no targets."""
        self._splits: dict[bytes, _Split] = {}
        for train, test in folds:
            split = self._splits.setdefault(train.tobytes(), _Split(train, self.probes, {}))
            split.tested = np.union1d(split.tested, test)

    def run(self, wanted: Iterable[tuple[Path, Ints]]) -> None:
        """Fit each path on its training rows, unless that has been done."""
        keys = dict.fromkeys((path, train.tobytes()) for path, train in wanted)
        jobs = [(path, self._splits[key]) for path, key in keys]
        jobs = [(path, split) for path, split in jobs if path[-1] not in split.fits]
        jobs.sort(key=lambda job: -job[0][-1].size)  # No worker should end on a long job.
        results = parallel(self._work)(
            delayed(try_path)(
                path, self._inputs, self.targets, split.train, split.tested, self._seed
            )
            for path, split in jobs
        )
        for (path, split), fits in zip(jobs, results, strict=True):
            split.fits.update(zip(path, fits, strict=True))

    def fit(self, member: Member, train: Ints) -> Fit:
        return self._splits[train.tobytes()].fits[member]

    def predictions(self, members: Iterable[Member], train: Ints, test: Ints) -> Floats:
        """Return (members, test rows, targets)."""
        split = self._splits[train.tobytes()]
        rows = np.searchsorted(split.tested, test)
        return np.stack([split.fits[member].predictions[rows] for member in members])


def parallel(work: float) -> Any:
    """Use the workers of the caller's `joblib.parallel_config`, or else all cores if that pays."""
    _, n_jobs = get_active_backend()
    return Parallel(n_jobs or (-1 if work >= PARALLEL_WORK else 1), max_nbytes=None)


def try_path(
    path: Path, inputs: Floats, targets: Floats, train: Ints, test: Ints, seed: int
) -> list[Fit]:
    """Do one job. Its result depends on its arguments alone, wherever it runs."""
    with one_thread():
        models = map(PlanModel, fit_path(path, inputs[train], targets[train], seed))
        return [Fit(own.plan, own.predict(inputs[test]), own.rounding_noise()) for own in models]
