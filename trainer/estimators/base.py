"""What all regressors share: validation, scaling, the search's record and lowering."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from sensorkiln.algorithms.blocks import row_blocks
from sensorkiln.algorithms.scaling import standardise
from sensorkiln.algorithms.selection import Search
from sensorkiln.arrays import Floats, Predictor
from sensorkiln.errors import InputError
from sensorkiln.estimators.settings import folds_of, seed_of
from sensorkiln.plan.plan import Plan, Scaling

TYPICAL_TERMS = 256
"""Working values per row that `predict` sizes its blocks for."""


Model = TypeVar("Model", bound=Predictor)


@dataclass(frozen=True)
class Problem:
    """Standardised (rows, inputs) and (rows, targets), and how to validate on them."""

    inputs: Floats
    targets: Floats
    cv: Any
    seed: int

    def search(self, max_rows: int) -> Search[Any]:
        """Open a search over this problem's folds."""
        folds = folds_of(self.cv, self.inputs, self.targets)
        return Search(self.inputs, self.targets, folds, max_rows, self.seed)


@dataclass(frozen=True)
class Solution(Generic[Model]):
    """A model between standardised values, its settings, and the search that chose them."""

    model: Model
    chosen: dict[str, Any]
    search: Search[Any] | None


class PlanRegressor(RegressorMixin, BaseEstimator, ABC, Generic[Model]):
    """A regressor that lowers itself to a plan. A method supplies `_solve` and `_lower`.

    Parameters
    ----------
    cv : int, splitter or list of (train, test) row numbers
        The folds for all tuning. A number means contiguous blocks, which suits ordered rows.
    random_state : int, RandomState or None

    Attributes
    ----------
    chosen_ : dict
        The settings in effect, whether given or tuned, as plain JSON values.
    held_out_ : (rows, targets) array or None
        Out-of-fold predictions, each fold's by the candidate that was best on the other folds.
        NaN for rows that the search did not test; None if nothing was searched.
    """

    cv: Any
    random_state: Any

    @abstractmethod
    def _solve(self, problem: Problem) -> Solution[Model]:
        """Check the settings, tune those that are None, and fit all rows."""

    @abstractmethod
    def _lower(self, scale: Scaling, unscale: Scaling) -> Plan:
        """Return `model_` as a plan between these scalings."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit (rows, inputs) to (rows,) or (rows, targets)."""
        inputs, targets = self._validated(X, y, multi_output=True, ensure_min_samples=2)
        self._flat_target = targets.ndim == 1
        targets = self._target_columns(targets)
        inputs, self.input_mean_, self.input_spread_ = standardise(inputs)
        targets, self.target_mean_, self.target_spread_ = standardise(targets)

        with one_thread():
            solution = self._solve(Problem(inputs, targets, self.cv, seed_of(self.random_state)))
        self.model_, self.chosen_ = solution.model, solution.chosen
        self.held_out_ = self._unscaled(solution.search.held_out()) if solution.search else None
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predict in float64, as (rows,) or (rows, targets) like the fitted target."""
        check_is_fitted(self, "model_")
        inputs = self._validated(X, reset=False)
        outputs = np.empty((len(inputs), len(self.target_mean_)))
        for rows in row_blocks(len(inputs), TYPICAL_TERMS):
            scaled = (inputs[rows] - self.input_mean_) * (1 / self.input_spread_)
            outputs[rows] = self._unscaled(self.model_.predict(scaled))
        return outputs[:, 0] if self._flat_target else outputs

    def to_plan(self) -> Plan:
        """Return the plan that computes what `predict` does."""
        check_is_fitted(self, "model_")
        return self._lower(*self._scalings())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _scalings(self) -> tuple[Scaling, Scaling]:
        scale = Scaling(self.input_mean_, 1 / self.input_spread_)
        return scale, Scaling(self.target_mean_, self.target_spread_)

    def _unscaled(self, outputs: Floats) -> Floats:
        return self.target_mean_ + self.target_spread_ * outputs

    @staticmethod
    def _target_columns(given: Any) -> Floats:
        try:
            targets = np.asarray(given, dtype=float).reshape(len(given), -1)
        except ValueError as error:
            raise InputError(f"the target is not numeric: {error}") from error
        if not np.isfinite(targets).all():
            raise InputError("the target has missing or infinite values")
        return targets

    def _validated(self, *arrays: ArrayLike, **options: Any) -> Any:
        try:
            return validate_data(self, *arrays, dtype=np.float64, order="C", **options)
        except ValueError as error:
            raise InputError(" ".join(str(error).split())) from error


def one_thread() -> AbstractContextManager[object]:
    """Hold BLAS to one thread. More would slow small matrices, and tie results to the cores."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
