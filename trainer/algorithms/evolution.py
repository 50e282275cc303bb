"""Differential evolution in a box: the classic form, and the one with adaptive mutation (AMDE)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sensorkiln.arrays import Floats
from sensorkiln.errors import InputError

STEP = 0.5
"""The factor F on differences between members."""
FIRST_CROSSOVER, LAST_CROSSOVER = 0.3, 0.9
STAGNANT_VARIANCE = 1e-4
"""Of the members' costs over their mean: they then agree to about 1 %."""
SHAKEN_SHARE = 0.25
FEWEST_MEMBERS = 5

Cost = Callable[[Floats], Floats]
"""Maps (members, dimensions) to (members,). NaN counts as infinite."""


@dataclass(frozen=True)
class Optimum:
    """The best point that was tried, and what it took to find."""

    point: Floats
    cost: float
    n_evaluations: int
    n_second_mutations: int


def differential_evolution(
    cost: Cost,
    low: ArrayLike,
    high: ArrayLike,
    *,
    adaptive: bool = True,
    n_members: int = 20,
    n_evaluations: int = 1000,
    seed: int = 0,
) -> Optimum:
    """Minimise `cost` between the bounds, in exactly `n_evaluations` evaluations.

    Without `adaptive` this is DE/rand/1/bin at the last crossover rate. With it, it is AMDE:
    DE/best/2/bin with a rising crossover rate, and a second mutation whenever the costs agree.

    Examples
    --------
    >>> found = differential_evolution(lambda x: ((x - 1) ** 2).sum(axis=1), [-5, -5], [5, 5])
    >>> found.point.round(3)
    array([1., 1.])
    """
    lows, highs = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
    if lows.ndim != 1 or lows.shape != highs.shape or not lows.size:
        raise InputError("the bounds must be two lists of the same length")
    if not (np.isfinite([lows, highs]).all() and (lows <= highs).all()):
        raise InputError("the bounds must be finite, and none may be below its lower bound")
    if not FEWEST_MEMBERS <= n_members <= n_evaluations:
        raise InputError(f"n_members must be from {FEWEST_MEMBERS} to n_evaluations")

    def placed(shares: Floats) -> Floats:
        return np.minimum(lows + shares * (highs - lows), highs)

    def costs_of(shares: Floats) -> Floats:
        return np.fmin(cost(placed(shares)), np.inf)

    # Members live in the unit box, so that no move depends on a dimension's unit or origin.
    random = np.random.default_rng(seed)
    members = random.random((n_members, len(lows)))
    costs = costs_of(members)
    spent, n_shakes = n_members, 0
    while spent < n_evaluations:
        rate = LAST_CROSSOVER
        if adaptive:
            rate = FIRST_CROSSOVER + (LAST_CROSSOVER - FIRST_CROSSOVER) * spent / n_evaluations
        best = members[costs.argmin()] if adaptive else None
        trials = _offspring(members, best, rate, random)[: n_evaluations - spent]
        trial_costs = costs_of(trials)
        spent += len(trials)
        wins = np.flatnonzero(trial_costs <= costs[: len(trials)])
        members[wins], costs[wins] = trials[wins], trial_costs[wins]

        count = min(int(SHAKEN_SHARE * n_members), n_evaluations - spent)
        if adaptive and count and _stagnant(costs):
            # Shaken copies of the best few replace the worst, so the best is never lost.
            ranked = np.argsort(costs, kind="stable")
            factors = 1 + 0.5 * random.standard_normal((count, len(lows)))
            shaken = _reflected(members[ranked[:count]] * factors)
            members[ranked[-count:]], costs[ranked[-count:]] = shaken, costs_of(shaken)
            spent, n_shakes = spent + count, n_shakes + 1
    return Optimum(placed(members[costs.argmin()]), float(costs.min()), spent, n_shakes)


def _offspring(
    members: Floats, best: Floats | None, crossover_rate: float, random: np.random.Generator
) -> Floats:
    """Cross each member with a mutant of four others, about the best if that is given."""
    n_members, n_dimensions = members.shape
    others = (random.random((n_members, n_members)) + np.eye(n_members)).argsort(axis=1)
    a, b, c, d = members[others[:, :4].T]
    mutants = c + STEP * (a - b) if best is None else best + STEP * (a - b + c - d)
    crossed = random.random(members.shape) < crossover_rate
    crossed[np.arange(n_members), random.integers(n_dimensions, size=n_members)] = True
    return np.where(crossed, _reflected(mutants), members)


def _reflected(shares: Floats) -> Floats:
    return 1 - np.abs(1 - shares % 2)


def _stagnant(costs: Floats) -> bool:
    return bool(np.isfinite(costs).all() and costs.var() <= STAGNANT_VARIANCE * costs.mean() ** 2)
