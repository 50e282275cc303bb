"""The most accurate model that fits a budget, searched among methods, sizes and averages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import delayed
from msgspec import structs
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from sensorkiln.arrays import Floats
from sensorkiln.errors import InputError
from sensorkiln.estimators.auto_search import AutoSearch
from sensorkiln.estimators.auto_trials import parallel, try_path
from sensorkiln.estimators.averaged_plans import PlanModel, average
from sensorkiln.estimators.base import PlanRegressor, Problem, Solution, one_thread
from sensorkiln.estimators.recipes import Recipe, read_recipe, spell
from sensorkiln.estimators.settings import real_number, whole_number
from sensorkiln.messages import progress
from sensorkiln.plan.plan import Plan, Scaling

DEFAULT_TABLE_BYTES = 8192
REFIT_EFFORT = 0.1
"""About what fitting the chosen members takes, beside a search."""


@dataclass(frozen=True)
class Option:
    """One model on the front of error against cost."""

    description: str
    plan: Plan
    """As fitted on one fold: the right shape to measure, but not the final model."""
    rmse: Floats
    """On the folds that ranked the options, so somewhat flattered."""


class AutoRegressor(PlanRegressor[PlanModel]):
    """An average of lines, rules, small networks and sparse LS-SVMs, chosen by validation.

    See `PlanRegressor` for what all methods share. Fits run on the workers of the surrounding
    `joblib.parallel_config`, or else on all cores; the result is the same.

    Parameters
    ----------
    effort : float
        Scales how many sizes and starts are tried.
    cost : callable or None
        Gives a plan's share of the budget from its shape; at most 1 fits. None allows 8 KB of
        float32 tables.
    recipe : str or None
        The members to fit, as `chosen_` spells them. None searches.

    Attributes
    ----------
    front_ : list of Option
        From the smallest model, whether or not it fits, to the most accurate. Empty with a recipe.
    choice_ : int
        The option that is fitted: the smallest that is within noise of the best that fits.

    Examples
    --------
    >>> x = np.linspace(-2, 2, 50)[:, None]
    >>> AutoRegressor(effort=0.1).fit(x, abs(x[:, 0])).predict([[1.0]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        effort: float = 1.0,
        *,
        cost: Callable[[Plan], float] | None = None,
        recipe: str | None = None,
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.effort = effort
        self.cost = cost
        self.recipe = recipe
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit (rows, inputs) to (rows,) or (rows, targets)."""
        super().fit(X, y)
        self._score_choice()
        return self

    def refit(self, index: int) -> Self:
        """Make another option of `front_` the fitted model."""
        check_is_fitted(self, "model_")
        if self._search is None:
            raise InputError("a given recipe leaves no other option to fit")
        self.choice_ = whole_number("the option", index, 0, len(self.front_) - 1)
        with one_thread():
            solution = self._fit_recipe(self._search.front[self.choice_])
        self.model_, self.chosen_ = solution.model, solution.chosen
        self._score_choice()
        return self

    def _solve(self, problem: Problem) -> Solution[PlanModel]:
        effort = real_number("effort", self.effort, 0.01, 100)
        if self.cost is not None and not callable(self.cost):
            raise InputError(f"cost must be a function of a plan, not {self.cost!r}")
        self._rows, self._seed = (problem.inputs, problem.targets), problem.seed
        self._search: AutoSearch | None = None
        self.front_: list[Option] = []
        self.choice_ = 0
        if self.recipe is not None:
            return self._fit_recipe(read_recipe(self.recipe))

        scalings = self._scalings()
        search = AutoSearch(problem, effort, _InUnits(self.cost or table_share, *scalings))
        for index, recipe in enumerate(search.front):
            plan = _between(search.plan(recipe), *scalings)
            rmse = search.rmse(index) * self.target_spread_
            self.front_.append(Option(_describe(recipe, plan), plan, rmse))
        self._search, self.choice_ = search, search.choice
        return self._fit_recipe(search.front[search.choice])

    def _fit_recipe(self, recipe: Recipe) -> Solution[PlanModel]:
        progress.info("auto: fitting the choice to all rows")
        (inputs, targets), members = self._rows, sorted(recipe)
        rows = np.arange(len(inputs))
        fits = parallel(inputs.size * REFIT_EFFORT * (len(members) > 1))(
            delayed(try_path)((member,), inputs, targets, rows, rows[:1], self._seed)
            for member in members
        )
        plan = average([fit.plan for (fit,) in fits], [recipe[member] for member in members])
        return Solution(PlanModel(plan), {"recipe": spell(recipe)}, None)

    def _score_choice(self) -> None:
        if self._search:
            with one_thread():
                self.held_out_ = self._unscaled(self._search.held_out(self.choice_))

    def _lower(self, scale: Scaling, unscale: Scaling) -> Plan:
        return _between(self.model_.plan, scale, unscale)


@dataclass(frozen=True)
class _InUnits:
    """Shows a cost function the plan as it would be exported."""

    cost: Callable[[Plan], float]
    scale: Scaling
    unscale: Scaling

    def __call__(self, plan: Plan) -> float:
        return self.cost(_between(plan, self.scale, self.unscale))


def table_share(plan: Plan) -> float:
    """Return the share of the default budget that the plan's float32 tables take.

    What a linear model needs is not counted, so that any number of inputs leaves room.
    """
    n_values = (plan.n_features + 1) * plan.n_outputs * (len(plan.experts) - 1)
    n_values += 2 * plan.n_features * len(plan.experts) if plan.gate else 0
    n_values += 0 if plan.projection is None else plan.projection.size
    n_values += 4 * len(plan.logs.inputs) if plan.logs else 0
    n_values += plan.n_vectors * (plan.n_features + plan.n_outputs) + plan.n_neurons
    return 4 * n_values / DEFAULT_TABLE_BYTES


def _between(plan: Plan, scale: Scaling, unscale: Scaling) -> Plan:
    return structs.replace(plan, scale=scale, unscale=unscale)


def _describe(recipe: Recipe, plan: Plan) -> str:
    families = " + ".join(sorted({member.family for member in recipe}))
    parts = [families, *plan.size.split(", ")[1:]]
    parts += [f"{plan.n_features} features"] * (plan.projection is not None)
    return ", ".join(parts + ["logs"] * bool(plan.logs))
