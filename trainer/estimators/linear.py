"""Ridge regression."""

from typing import Any

import numpy as np

from sensorkiln.algorithms.ridge import Affine, Moments, penalty_grid, predict_path, ridge_path
from sensorkiln.algorithms.rounding import first_quiet, sum_noise
from sensorkiln.estimators.base import PlanRegressor, Problem, Solution
from sensorkiln.estimators.settings import real_number
from sensorkiln.plan.experts import Expert
from sensorkiln.plan.plan import Plan, Scaling

SEARCH_ROWS = 50_000


class LinearRegressor(PlanRegressor[Affine]):
    """Ridge regression on standardised inputs. See `PlanRegressor` for what all methods share.

    Parameters
    ----------
    alpha : float or None
        The penalty on the squared weights, beside the sum of squared errors. None tunes it.

    Examples
    --------
    >>> LinearRegressor().fit([[0], [1], [2], [3]], [1, 3, 5, 7]).predict([[4]]).round(3)
    array([9.])
    """

    def __init__(self, alpha: float | None = None, *, cv: Any = 5, random_state: Any = 0) -> None:
        self.alpha = alpha
        self.cv = cv
        self.random_state = random_state

    def _solve(self, problem: Problem) -> Solution[Affine]:
        alpha = None if self.alpha is None else real_number("alpha", self.alpha, least=0)
        return solve_ridge(problem, alpha)

    def _lower(self, scale: Scaling, unscale: Scaling) -> Plan:
        return Plan(scale=scale, experts=(affine_expert(self.model_),), unscale=unscale)


def affine_expert(model: Affine) -> Expert:
    """Lower an affine model."""
    return Expert(model.intercepts, np.ascontiguousarray(model.weights.T))


def solve_ridge(problem: Problem, alpha: float | None) -> Solution[Affine]:
    """Fit with this penalty, or with the one that validates best."""
    moments = Moments.of(problem.inputs, problem.targets)
    if alpha is None:
        search = problem.search(SEARCH_ROWS)
        alphas = penalty_grid(len(search.inputs))
        predictions, noise = [], []
        for train, test in search.folds:
            path = ridge_path(Moments.of(search.inputs[train], search.targets[train]), alphas)
            predictions.append(predict_path(path, search.inputs[test]))
            noise.append(sum_noise(np.stack([fit.weights for fit in path])))
        search.add_path(alphas, predictions, 0, noise)
        alphas, limit = alphas[alphas >= search.best], search.tolerable_noise()
    else:
        search, alphas, limit = None, np.array([alpha]), np.array(np.inf)

    path = ridge_path(moments, alphas)
    final = first_quiet(sum_noise(np.stack([fit.weights for fit in path])), limit)
    chosen = {"alpha": max(float(alphas[final]), moments.least_penalty)}
    return Solution(path[final], chosen, search)
