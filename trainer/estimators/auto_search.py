"""The search of `auto`: one judge picks the model, and one per fold repeats that without it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sensorkiln.algorithms.averaging import Errors, averages, pareto_front, smallest_as_good
from sensorkiln.algorithms.nested_folds import inner_folds
from sensorkiln.algorithms.selection import capped_folds
from sensorkiln.arrays import Floats, Folds, Ints, rms
from sensorkiln.estimators.auto_series import Series, all_series
from sensorkiln.estimators.auto_trials import Trials
from sensorkiln.estimators.averaged_plans import average
from sensorkiln.estimators.base import Problem
from sensorkiln.estimators.member_fits import SEARCH_ROWS, Path
from sensorkiln.estimators.recipes import Member, Recipe
from sensorkiln.estimators.settings import folds_of
from sensorkiln.messages import progress
from sensorkiln.plan.plan import Plan

NESTED_ROWS = 250
"""Up to here, a fold's judge sees only fits that were not trained on the fold either."""
PATIENCE = 2
LEAST_GAIN = 0.005


@dataclass
class _Judge:
    """Sees some folds, and decides alone how far each series is worth following."""

    folds: Folds
    patience: dict[int, int]
    """For each series that is still followed, how many more rounds may pass without gain."""
    least: dict[int, float] = field(default_factory=dict)
    members: list[Member] = field(default_factory=list)


@dataclass(frozen=True)
class _Verdict:
    front: list[Recipe]
    costs: list[float]
    choice: int


class AutoSearch:
    """Finds `front`, the recipes from the smallest to the most accurate, and its `choice`."""

    def __init__(self, problem: Problem, effort: float, cost: Callable[[Plan], float]) -> None:
        self._n_rows, self._cost = len(problem.inputs), cost
        given = folds_of(problem.cv, problem.inputs, problem.targets)
        self._rows, self._folds = capped_folds(given, self._n_rows, SEARCH_ROWS, problem.seed)
        inputs, targets = problem.inputs[self._rows], problem.targets[self._rows]
        seen = [self._folds, *map(self._folds_without, range(len(self._folds)))]
        all_folds = [fold for own in seen for fold in own]
        self._trials = Trials(inputs, targets, all_folds, problem.seed, effort)
        self._costs: dict[tuple[bytes, tuple[Member, ...]], float] = {}

        series = all_series(inputs, targets.shape[1], effort, cost)
        judges = [_Judge(folds, dict.fromkeys(range(len(series)), PATIENCE)) for folds in seen]
        for number in range(max(map(len, series))):
            self._run_round(number, series, judges)
        self._verdict, *self._repeats = (self._decide(judge) for judge in judges)
        self.front, self.choice = self._verdict.front, self._verdict.choice

    def plan(self, recipe: Recipe) -> Plan:
        """Return the recipe as it was fitted on the first fold."""
        return self._averaged(recipe, self._folds[0][0])

    def rmse(self, index: int) -> Floats:
        """Return an option's error on the folds that ranked it."""
        truth = self._trials.targets
        recipe = self.front[index]
        return rms(
            np.vstack([self._predict(recipe, *fold) - truth[fold[1]] for fold in self._folds])
        )

    def held_out(self, index: int) -> Floats:
        """Predict each fold by its own judge's pick, or the pick within a smaller option's cost."""
        recipes = []
        for repeat in self._repeats:
            pick = repeat.choice
            if index != self.choice:
                pick = max(sum(cost <= self._verdict.costs[index] for cost in repeat.costs) - 1, 0)
            recipes.append(repeat.front[pick])
        self._trials.run(
            ((member,), train)
            for recipe, (train, _) in zip(recipes, self._folds, strict=True)
            for member in recipe
        )
        predictions = np.full((self._n_rows, self._trials.targets.shape[1]), np.nan)
        for recipe, (train, test) in zip(recipes, self._folds, strict=True):
            predictions[self._rows[test]] = self._predict(recipe, train, test)
        return predictions

    def _folds_without(self, outer: int) -> Folds:
        others = self._folds[:outer] + self._folds[outer + 1 :]
        if len(self._rows) > NESTED_ROWS and others:
            return others
        train, _ = self._folds[outer]
        return inner_folds(self._folds, outer) or [(train, train)]

    def _run_round(self, number: int, series: list[Series], judges: list[_Judge]) -> None:
        tasks = [
            (judge, index, series[index][number])
            for judge in judges
            for index, patience in judge.patience.items()
            if patience > 0 and number < len(series[index])
        ]
        if not tasks:
            return
        n_members = len({member for *_, paths in tasks for path in paths for member in path})
        progress.info("auto: round %d, trying %d models", number + 1, n_members)
        self._trials.run(
            (path, train) for judge, _, paths in tasks for path in paths for train, _ in judge.folds
        )
        for judge, index, paths in tasks:
            self._review(judge, index, paths)

    def _review(self, judge: _Judge, index: int, paths: list[Path]) -> None:
        members = [member for path in paths for member in path]
        judge.members += members
        scores = self._errors(members, judge.folds).with_one_more(np.zeros(len(members), int))
        least = judge.least.get(index, np.inf)
        judge.least[index] = min(least, scores.min())
        if scores.min() < least * (1 - LEAST_GAIN):
            judge.patience[index] = PATIENCE
        else:
            judge.patience[index] -= 1
        # A kernel's round passes through several sizes, so it shows by itself if they still pay.
        is_stale = members[0].family == "lssvm" and scores[-1] > scores.min() * (1 + LEAST_GAIN)
        if is_stale or self._share([members[-1]], judge) > 1:
            judge.patience[index] = 0

    def _decide(self, judge: _Judge) -> _Verdict:
        members = judge.members
        fronts = dict.fromkeys((member.logs, member.features > 0) for member in members)
        groups = [
            np.flatnonzero([_can_join(member, *front) for member in members]) for front in fronts
        ]

        def cost(votes: Ints) -> float:
            return self._share([members[index] for index in np.flatnonzero(votes)], judge)

        errors = self._errors(members, judge.folds)
        trials = self._trials
        probed = (trials.predictions(members, train, trials.probes) for train, _ in judge.folds)
        errors.doubt_the_outliers([own.reshape(len(members), -1) for own in probed])
        front = pareto_front(averages(errors, len(members), groups, cost))
        recipes = [
            Recipe({members[index]: int(own.votes[index]) for index in np.flatnonzero(own.votes)})
            for own in front
        ]
        return _Verdict(recipes, [own.cost for own in front], smallest_as_good(front))

    def _errors(self, members: list[Member], folds: Folds) -> Errors:
        trials = self._trials
        errors = [
            (trials.predictions(members, train, test) - trials.targets[test]).reshape(
                len(members), -1
            )
            for train, test in folds
        ]
        noise = [[trials.fit(member, train).noise for member in members] for train, _ in folds]
        return Errors(errors, np.mean(noise, axis=0))

    def _share(self, members: list[Member], judge: _Judge) -> float:
        """Return an average's cost, which follows from its members' shapes alone."""
        train, _ = judge.folds[0]
        shapes = sorted(member._replace(shrinkage=0, robust=0, seed=0) for member in members)
        key = train.tobytes(), tuple(shapes)
        if key not in self._costs:
            self._costs[key] = self._cost(self._averaged(Recipe(members), train))
        return self._costs[key]

    def _averaged(self, recipe: Recipe, train: Ints) -> Plan:
        plans = [self._trials.fit(member, train).plan for member in recipe]
        return average(plans, list(recipe.values()))

    def _predict(self, recipe: Recipe, train: Ints, test: Ints) -> Floats:
        predictions = self._trials.predictions(recipe, train, test)
        return np.average(predictions, axis=0, weights=list(recipe.values()))


def _can_join(member: Member, logs: int, is_projected: bool) -> bool:
    fits_projection = member.family == "linear" or (member.features > 0) == is_projected
    return member.logs == logs and fits_projection
