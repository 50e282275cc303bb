"""Choosing a weighted average of candidates, within a budget, from their held-out errors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sensorkiln.algorithms.selection import NEGLIGIBLE_MSE, ROUNDING_WEIGHT
from sensorkiln.arrays import Floats, Ints

VOTES = 8
MEMBER_SHARES = (1.0, 0.5, 0.25, 0.1)
"""An average is grown under each of these limits on a member's cost, so that several can fit."""
NEGLIGIBLE_LOSS = 0.004
DOUBTFUL_LOSS = 0.04
"""A smaller model may lose the first share of the error, or the second if the folds disagree."""
CHARGED_LOSS = 0.08
"""It may lose this share if only the charges below, and not the held-out rows, speak against it."""
CONSENSUS = 10
MOST_DOUBT = 2.0
"""A candidate's squared distance from the mean of the best is charged as up to this much noise."""
PROBE_WEIGHT = 0.5
"""An average's squared distance from that mean on the probes counts as up to this much error."""
PROBES = 256
PROBE_STEP = 0.35
"""Of the difference between two rows: about half a standard deviation of each input."""
WILD_ERROR = 1e30


@dataclass(frozen=True)
class Average:
    votes: Ints
    """One count per candidate."""
    cost: float
    fold_errors: Floats
    plain_error: float
    """Without the charges for disagreeing."""

    @property
    def error(self) -> float:
        return float(self.fold_errors.mean())


class Errors:
    """The candidates' errors on each fold, reduced to the products that score any average.

    The score is the mean of the folds' RMS errors, in which one wild fold counts for less than
    in the pooled error. Folds weigh as their rows do.
    """

    def __init__(self, errors: Sequence[Floats], noise: Floats) -> None:
        """Take each fold's (candidates, values) errors, and each candidate's float32 noise."""
        rounding = ROUNDING_WEIGHT * noise
        floor = np.outer(rounding, rounding) + NEGLIGIBLE_MSE
        sizes = np.array([fold.shape[1] for fold in errors])
        self._weights = (sizes / sizes.mean())[:, None, None] ** 2
        self._plain = (_mean_products(errors) + floor) * self._weights
        self._products = self._plain.copy()

    def doubt_the_outliers(self, probed: Sequence[Floats]) -> None:
        """Charge for disagreeing with the best, given each fold's (candidates, values) on probes.

        A candidate that wins by disagreeing on the held-out rows may be lucky, so it gets an error
        of its own, which only averaging can shrink. Off the rows, where no target can judge, the
        mean of the best stands in for the truth. Both charges fade if every fold backs the winner.
        """
        n_candidates = self._products.shape[1]
        best = np.argsort(self.with_one_more(np.zeros(n_candidates, dtype=np.int64)))[:CONSENSUS]
        cross = self._products[:, :, best].mean(axis=2)
        of_consensus = cross[:, best].mean(axis=1, keepdims=True)
        # Per fold, how quickly the error falls on the way from the consensus to the winner.
        doubt = MOST_DOUBT * _share_of_luck(of_consensus[:, 0] - cross[:, best[0]])
        squares = np.einsum("fii->fi", self._products)
        squares += doubt * (squares - 2 * cross + of_consensus)

        straying = _mean_products([own - own[best].mean(axis=0) for own in probed])
        self._products += min(doubt, 1) * PROBE_WEIGHT * self._weights * straying

    def of(self, votes: Ints, cost: float) -> Average:
        """Score this average on each fold."""
        charged, plain = (
            np.sqrt(np.abs(products @ votes @ votes)) / votes.sum()
            for products in (self._products, self._plain)
        )
        return Average(votes, cost, charged, float(plain.mean()))

    def with_one_more(self, votes: Ints) -> Floats:
        """Return the score after one more vote, for each candidate that might get it."""
        cross = self._products @ votes
        squares = (cross @ votes)[:, None] + 2 * cross + np.einsum("fii->fi", self._products)
        return np.sqrt(np.abs(squares)).mean(axis=0) / (votes.sum() + 1)


def _share_of_luck(gains: Floats) -> float:
    """Return 0 if the folds show the same gain, and 1 if their mean shows none."""
    variance = _variance_of_mean(gains)
    return variance / (variance + gains.mean() ** 2) if gains.mean() > 0 else 1.0


def _variance_of_mean(values: Floats) -> float:
    return float(values.var() / max(len(values) - 1, 1))


def _mean_products(tables: Sequence[Floats]) -> Floats:
    tame = (np.nan_to_num(own, nan=WILD_ERROR).clip(-WILD_ERROR, WILD_ERROR) for own in tables)
    return np.stack([own @ own.T / own.shape[1] for own in tame])


def probes_around(inputs: Floats, seed: int) -> Floats:
    """Return points between and a little beyond the rows.

    Steps follow differences of rows, so inputs that move together, like lags, still do.
    """
    rows, heads, tails = inputs[np.random.default_rng(seed).integers(len(inputs), size=(3, PROBES))]
    return rows + PROBE_STEP * (heads - tails)


def averages(
    errors: Errors, n_candidates: int, groups: Sequence[Ints], cost: Callable[[Ints], float]
) -> list[Average]:
    """Return every candidate alone, and greedy averages within each group that cost at most 1."""
    found = [errors.of(votes, cost(votes)) for votes in np.eye(n_candidates, dtype=np.int64)]
    costs = np.array([single.cost for single in found])
    for group in groups:
        least = min(costs[group].min(), 1.0)
        limits = [least + share * (1 - least) for share in MEMBER_SHARES]
        for allowed in dict.fromkeys(tuple(group[costs[group] <= limit]) for limit in limits):
            found += _grown(errors, n_candidates, list(allowed), cost)
    return found


def _grown(
    errors: Errors, n_candidates: int, allowed: list[int], cost: Callable[[Ints], float]
) -> Iterator[Average]:
    """Give one vote at a time to whichever candidate then makes the best average that fits."""
    votes = np.zeros(n_candidates, dtype=np.int64)
    for _ in range(VOTES):
        for candidate in sorted(allowed, key=errors.with_one_more(votes).__getitem__):
            tried = votes.copy()
            tried[candidate] += 1
            if (share := cost(tried)) <= 1:
                votes = tried
                yield errors.of(votes // np.gcd.reduce(votes), share)
                break
            allowed.remove(candidate)


def pareto_front(found: Sequence[Average]) -> list[Average]:
    """Return the cheapest average, and each that is more accurate than all cheaper ones."""
    front: list[Average] = []
    for average in sorted(found, key=lambda average: (average.cost, average.error)):
        if not front or average.error < front[-1].error * (1 - 1e-3):
            front.append(average)
    return front


def smallest_as_good(front: Sequence[Average]) -> int:
    """Return the first average that is within noise of the best that fits; 0 if none fits."""
    best = front[max(sum(average.cost <= 1 for average in front) - 1, 0)]

    def is_as_good(average: Average) -> bool:
        losses = (average.fold_errors - best.fold_errors) / best.error
        if average.plain_error <= best.plain_error * (1 + NEGLIGIBLE_LOSS):
            return bool(losses.mean() <= CHARGED_LOSS)
        noise = np.sqrt(_variance_of_mean(losses))
        return bool(losses.mean() <= np.clip(noise, NEGLIGIBLE_LOSS, DOUBTFUL_LOSS))

    return next(index for index, average in enumerate(front) if is_as_good(average))
