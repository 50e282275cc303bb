"""What the methods share that grow clustered rules until cross-validation says stop."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from sensorkiln.algorithms.projection import supervised_projection
from sensorkiln.algorithms.rules import Rules, project
from sensorkiln.algorithms.selection import Search
from sensorkiln.arrays import Floats
from sensorkiln.estimators.base import Problem
from sensorkiln.estimators.settings import real_number
from sensorkiln.messages import progress

SEARCH_ROWS = 4000
SHRINKAGES = (300.0, 30.0, 3.0, 0.3)
MAX_FEATURES = 20
SPARE_DIRECTIONS = 4

Size = TypeVar("Size")
Fitted = TypeVar("Fitted", bound=Rules)


def feature_count(inputs: Floats, targets: Floats) -> int:
    """Return how many features the rules read at most."""
    n_varying = max(int(np.count_nonzero(np.ptp(inputs, axis=0))), 1)
    few = n_varying <= MAX_FEATURES
    return n_varying if few else min(n_varying, int(targets.shape[1]) + SPARE_DIRECTIONS)


def feature_projection(inputs: Floats, targets: Floats) -> Floats | None:
    """Leave out stuck inputs, and reduce many to a few directions, in which distances tell."""
    n_features, varying = feature_count(inputs, targets), np.ptp(inputs, axis=0) > 0
    if n_features == len(varying) and varying.all():
        return None
    if n_features == varying.sum():
        return np.eye(len(varying))[varying]
    return supervised_projection(inputs, targets, n_features)


def grow_rules(
    method: str,
    problem: Problem,
    fit_path: Callable[[Floats, Floats, Size, Sequence[float]], Sequence[Fitted]],
    sizes: Sequence[Size],
    shrinkage: float | None,
    patience: int,
) -> tuple[Fitted, Size, float, Search[Any] | None]:
    """Choose among growing sizes, and the shrinkage if it is None, and fit the winner to all rows.

    `fit_path(features, targets, size, shrinkages)` returns rules for each shrinkage.
    """

    def fit(inputs: Floats, targets: Floats, size: Size, tried: Sequence[float]) -> list[Fitted]:
        projection = feature_projection(inputs, targets)
        path = fit_path(project(inputs, projection), targets, size, tried)
        return [replace(rules, projection=projection) for rules in path]

    shrinkages = SHRINKAGES if shrinkage is None else (real_number("shrinkage", shrinkage),)
    search, size, shrinkage = None, sizes[0], shrinkages[0]
    if len(sizes) * len(shrinkages) > 1:
        search = problem.search(SEARCH_ROWS)
        for rank, size in enumerate(sizes):
            progress.info("%s: trying size %d of at most %d", method, rank + 1, len(sizes))
            predictions, noise = [], []
            for train, test in search.folds:
                path = fit(search.inputs[train], search.targets[train], size, shrinkages)
                predictions.append(np.stack([rules.predict(search.inputs[test]) for rules in path]))
                noise.append(np.stack([rules.rounding_noise() for rules in path]))
            search.add_path(((size, tried) for tried in shrinkages), predictions, rank, noise)
            if not search.end_round(patience):
                break
        size, shrinkage = search.best
    progress.info("%s: fitting all rows", method)
    (rules,) = fit(problem.inputs, problem.targets, size, [shrinkage])
    return rules, size, shrinkage, search
