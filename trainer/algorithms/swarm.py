"""Particle swarms that minimise a function within a box, from a known starting point."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sensorkiln.arrays import Floats, Ints
from sensorkiln.errors import InputError

Objective = Callable[[Floats], Floats]
"""Scores (points, dimensions) at once, as (points,). NaN counts as worst."""

N_PARTICLES = 20
START_RANGE = 0.25
"""Particles start this far around the starting point. Ranges are shares of the box's sides."""

GLOBAL_SHARES = (0.5, 1.0)
LOCAL_RANGES = (0.15, 0.01)
"""The range of a local move shrinks geometrically from the first to the last."""
N_COPIES = 4
GOLDEN_SECTION = 0.618
ACCELERATION = 3.0

# Clerc and Kennedy's constriction, written as an inertia weight.
INERTIA = 0.7298
ATTRACTION = 1.49618


@dataclass(frozen=True)
class SwarmResult:
    """The best point that was scored, and its value."""

    position: Floats
    value: float
    history: Floats
    """The least value after each evaluation."""


class Optimiser(Protocol):
    def __call__(
        self,
        objective: Objective,
        start: Floats,
        bounds: tuple[Floats, Floats],
        *,
        n_evaluations: int,
        seed: int,
    ) -> SwarmResult: ...


def two_mode_swarm(
    objective: Objective,
    start: Floats,
    bounds: tuple[Floats, Floats],
    *,
    n_evaluations: int,
    seed: int,
) -> SwarmResult:
    """Minimise by SMPSO, whose particles either search around themselves or follow the best.

    Modes are redrawn each round, and ever more particles follow. `bounds` is (lows, highs).
    Exactly `n_evaluations` points are scored, `start` first, so the result is never worse.
    """
    swarm = _Swarm(objective, start, bounds, n_evaluations, seed)
    random = swarm.random
    while swarm.progress < 1:
        n_global = round(N_PARTICLES * np.interp(swarm.progress, (0, 1), GLOBAL_SHARES))
        following, searching = np.split(random.permutation(N_PARTICLES), [n_global])

        goals = GOLDEN_SECTION * swarm.leader + (1 - GOLDEN_SECTION) * swarm.bests[following]
        gaps = goals - swarm.positions[following]
        followed = swarm.positions[following] + ACCELERATION * random.random(gaps.shape) * gaps

        reach = LOCAL_RANGES[0] * (LOCAL_RANGES[1] / LOCAL_RANGES[0]) ** swarm.progress
        moves = random.uniform(-reach, reach, (len(searching), N_COPIES, len(start)))
        copies = swarm.positions[searching, None] + moves * swarm.sides

        points, values = swarm.score(np.vstack([followed, *copies]))
        swarm.move(following, points[:n_global], values[:n_global])
        _pick_copies(swarm, searching, points[n_global:], values[n_global:])
    return swarm.result()


def standard_swarm(
    objective: Objective,
    start: Floats,
    bounds: tuple[Floats, Floats],
    *,
    n_evaluations: int,
    seed: int,
) -> SwarmResult:
    """Minimise by the usual global-best swarm with inertia. Arguments are `two_mode_swarm`'s."""
    swarm = _Swarm(objective, start, bounds, n_evaluations, seed)
    velocities = np.zeros_like(swarm.positions)
    while swarm.progress < 1:
        own, shared = ATTRACTION * swarm.random.random((2, *velocities.shape))
        pulls = own * (swarm.bests - swarm.positions) + shared * (swarm.leader - swarm.positions)
        points, values = swarm.score(swarm.positions + INERTIA * velocities + pulls)
        velocities = points - swarm.positions
        swarm.move(np.arange(N_PARTICLES), points, values)
    return swarm.result()


def roulette(values: Floats, random: np.random.Generator) -> Ints:
    """Draw a column of each row, with odds in proportion to its lead over the row's worst."""
    finite = np.isfinite(values)
    worst = np.max(values, axis=1, keepdims=True, where=finite, initial=-np.finfo(float).max)
    odds = np.where(finite, worst - values, 0.0)
    tied = ~odds.any(axis=1)
    odds[tied] = values[tied] == values[tied].min(axis=1, keepdims=True)
    wheel = odds.cumsum(axis=1)
    return np.argmax(wheel > random.random((len(wheel), 1)) * wheel[:, -1:], axis=1)


class _Swarm:
    """Where the particles are, the best that each has seen, and the evaluations spent."""

    def __init__(
        self,
        objective: Objective,
        start: Floats,
        bounds: tuple[Floats, Floats],
        n_evaluations: int,
        seed: int,
    ) -> None:
        low, high = bounds
        self.sides = high - low
        if not (np.isfinite(self.sides) & (low <= start) & (start <= high)).all():
            raise InputError("a swarm must start within finite bounds")
        if n_evaluations < 1:
            raise InputError(f"a swarm needs at least 1 evaluation, not {n_evaluations}")
        self._objective, self._bounds = objective, bounds
        self._scored, self._n_spent = np.empty(n_evaluations), 0
        self.random = np.random.default_rng(seed)
        moves = self.random.uniform(-START_RANGE, START_RANGE, (N_PARTICLES, len(start)))
        moves[0] = 0
        self.positions, self.values = self.score(start + moves * self.sides)
        self.bests, self._best_values = self.positions.copy(), self.values.copy()

    @property
    def progress(self) -> float:
        return self._n_spent / len(self._scored)

    @property
    def leader(self) -> Floats:
        return np.array(self.bests[np.argmin(self._best_values)])

    def score(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the points, put into the box, and their values: infinite beyond the budget."""
        points = np.clip(points, *self._bounds)
        values = np.full(len(points), np.inf)
        count = min(len(points), len(self._scored) - self._n_spent)
        values[:count] = np.fmin(self._objective(points[:count]), np.inf)
        self._scored[self._n_spent : self._n_spent + count] = values[:count]
        self._n_spent += count
        return points, values

    def remember(self, particles: Ints, points: Floats, values: Floats) -> None:
        better = values < self._best_values[particles]
        self.bests[particles[better]] = points[better]
        self._best_values[particles[better]] = values[better]

    def move(self, particles: Ints, points: Floats, values: Floats) -> None:
        self.positions[particles], self.values[particles] = points, values
        self.remember(particles, points, values)

    def result(self) -> SwarmResult:
        history = np.minimum.accumulate(self._scored)
        return SwarmResult(self.leader, float(self._best_values.min()), history)


def _pick_copies(swarm: _Swarm, particles: Ints, copies: Floats, values: Floats) -> None:
    """Move each particle to one of its copies, or leave it. It remembers the best regardless."""
    copies = copies.reshape(len(particles), N_COPIES, copies.shape[1])
    points = np.concatenate([swarm.positions[particles, None], copies], axis=1)
    values = np.column_stack([swarm.values[particles], values.reshape(-1, N_COPIES)])
    each = np.arange(len(particles))
    best, drawn = values.argmin(axis=1), roulette(values, swarm.random)
    swarm.remember(particles, points[each, best], values[each, best])
    swarm.move(particles, points[each, drawn], values[each, drawn])
