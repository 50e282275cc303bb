"""Choosing among candidates by cross-validation, with an error that the choice did not flatter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.outliers import clip_outliers
from sensorkiln.algorithms.rounding import tolerable_noise
from sensorkiln.arrays import Floats, Folds, Ints, Mask
from sensorkiln.errors import InputError

NEGLIGIBLE_SHARE = 0.01
NEGLIGIBLE_MSE = 1e-10
"""Two scores count as equal within this share of the better plus this much, standardised."""

ROUNDING_WEIGHT = 25.0
"""Rounding noise counts this many times, so that the winner's is far below its error."""

Candidate = TypeVar("Candidate")


@dataclass(frozen=True)
class _Trial(Generic[Candidate]):
    candidate: Candidate
    size: float
    predictions: Floats
    scores: Floats
    """One per judge."""


class Search(Generic[Candidate]):
    """A contest between candidates on at most `max_rows` rows of standardised data.

    Fit each candidate on the `folds` of this object's `inputs` and `targets`, and `add` what it
    predicts. There is a judge per fold, who sees the errors of all other folds and picks the
    candidate for `held_out`; a last judge sees every fold and picks `best`. Each takes the
    smallest candidate among those that are negligibly worse than the most accurate.
    """

    def __init__(
        self, inputs: Floats, targets: Floats, folds: Folds, max_rows: int, seed: int
    ) -> None:
        self._n_rows = len(inputs)
        rows, self.folds = capped_folds(folds, len(inputs), max_rows, seed)
        self.inputs, self.targets = inputs[rows], targets[rows]
        tested = np.concatenate([test for _, test in self.folds])
        self._tested_rows, self._truth = rows[tested], self.targets[tested]

        sizes = [len(test) for _, test in self.folds]
        if len(sizes) == 1:  # The halves of a lone fold judge for each other.
            sizes = [len(tested) // 2, len(tested) - len(tested) // 2]
        self._fold_of = np.repeat(np.arange(len(sizes)), sizes)
        self._n_judges = len(sizes) + 1
        self._n_seen = np.maximum(len(tested) - np.array([*sizes, 0]), 1)

        self._round_least: Floats
        self._trials: list[_Trial[Candidate]] = []
        self._least = np.full(self._n_judges, np.inf)
        self.start_series()

    def add(
        self,
        candidate: Candidate,
        predictions: Sequence[Floats],
        size: float,
        noise: Floats,
        *,
        robust: bool = False,
    ) -> None:
        """Enter a candidate with its (test rows, targets) predictions for each fold.

        `size` is any measure of cost, and `noise` estimates its float32 errors. `robust` limits
        what a wild row counts; use it for all candidates or for none.
        """
        joined = np.concatenate(predictions)
        errors = joined - self._truth
        if robust:
            parts = np.split(errors, np.flatnonzero(np.diff(self._fold_of)) + 1)
            errors = np.concatenate([clip_outliers(part) for part in parts])
        squares = (errors**2).mean(axis=1)
        by_fold = np.bincount(self._fold_of, squares, self._n_judges)
        # Summed from both ends: subtracting a fold from the total would let a wild one swamp it.
        others = np.zeros(self._n_judges)
        others[1:] += np.cumsum(by_fold[:-1])
        others[:-1] += np.cumsum(by_fold[:0:-1])[::-1]
        scores = others / self._n_seen + np.mean((ROUNDING_WEIGHT * noise) ** 2)
        scores[~self._listening | np.isnan(scores)] = np.inf

        self._round_least = np.minimum(self._round_least, scores)
        self._trials.append(_Trial(candidate, size, joined, scores))
        if (scores < self._least).any():
            self._least = np.minimum(self._least, scores)
            self._trials = [trial for trial in self._trials if self._contends(trial).any()]
        elif not self._contends(self._trials[-1]).any():
            self._trials.pop()

    def add_path(
        self,
        candidates: Iterable[Candidate],
        predictions: Sequence[Floats],
        size: float,
        noise: Sequence[Floats],
    ) -> None:
        """Enter candidates of one size that were fitted together.

        Each fold has (candidates, test rows, targets) predictions and (candidates, targets) noise.
        """
        typical_noise = np.mean(noise, axis=0)
        for index, candidate in enumerate(candidates):
            self.add(candidate, [fold[index] for fold in predictions], size, typical_noise[index])

    def start_series(self) -> None:
        """Begin a series of rounds, in which candidates grow until that no longer pays."""
        self._listening = np.ones(self._n_judges, dtype=bool)
        self._idle_rounds = np.zeros(self._n_judges, dtype=int)
        self._series_least = np.full(self._n_judges, np.inf)
        self._round_least = np.full(self._n_judges, np.inf)

    def end_round(self, patience: int) -> bool:
        """Say whether to go on. A judge leaves the series after `patience` rounds without gain.

        Each judge stops alone, so that no fold has a say in which candidates its own judge sees.
        """
        gained = _with_margin(self._round_least) < self._series_least
        self._series_least = np.minimum(self._series_least, self._round_least)
        self._idle_rounds = np.where(gained, 0, self._idle_rounds + 1)
        self._listening &= self._idle_rounds < patience
        return bool(self._listening.any())

    @property
    def best(self) -> Candidate:
        return self._winner(-1).candidate

    def tolerable_noise(self) -> Floats:
        """Return the float32 error, per target, that the winner's final fit may have."""
        rmse = np.sqrt(((self._winner(-1).predictions - self._truth) ** 2).mean(axis=0))
        return tolerable_noise(rmse, np.ptp(self.targets, axis=0))

    def held_out(self) -> Floats:
        """Return (rows, targets) predictions, NaN where untested. A row's last fold counts."""
        predictions = np.full((self._n_rows, self.targets.shape[1]), np.nan)
        for judge in range(self._n_judges - 1):
            own = self._fold_of == judge
            predictions[self._tested_rows[own]] = self._winner(judge).predictions[own]
        return predictions

    def _contends(self, trial: _Trial[Candidate]) -> Mask:
        return trial.scores <= _with_margin(self._least)

    def _winner(self, judge: int) -> _Trial[Candidate]:
        contenders = (trial for trial in self._trials if self._contends(trial)[judge])
        return min(contenders, key=lambda trial: (trial.size, trial.scores[judge]))


def _with_margin(scores: Floats) -> Floats:
    return scores * (1 + NEGLIGIBLE_SHARE) + NEGLIGIBLE_MSE


def capped_folds(folds: Folds, n_rows: int, max_rows: int, seed: int) -> tuple[Ints, Folds]:
    """Return a sample of the rows, and the folds as positions in that sample."""
    rows = sample_rows(n_rows, max_rows, seed)
    position = np.full(n_rows, -1)
    position[rows] = np.arange(len(rows))
    moved = ((position[train], position[test]) for train, test in folds)
    sampled = ((train[train >= 0], test[test >= 0]) for train, test in moved)
    usable = [(train, test) for train, test in sampled if len(train) and len(test)]
    if not usable:
        raise InputError("cv gives no fold with rows both to train on and to hold out")
    return rows, usable
