"""What the user asked of a fit, as the steps of fitting pass it on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sensorkiln.arrays import Ints
from sensorkiln.estimators.base import PlanRegressor
from sensorkiln.plan.budget import Budget
from sensorkiln.plan.interface import Feedback
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.preparation.history import History
from sensorkiln.workflows.preparation.inputs import Lag
from sensorkiln.workflows.preparation.training_set import TrainingSet, training_set


@dataclass(frozen=True)
class Job:
    method: str
    estimator: PlanRegressor[Any]
    """Only copies of it are fitted."""
    history: History
    split: str
    feedback: Feedback | None
    seed: int
    budget: Budget
    deploy: Callable[[ModelRecord], Model]
    """Applies the user's settings for deployment."""

    @property
    def selector(self) -> str | None:
        """How the estimator picks a mode, if it has modes."""
        return self.estimator.get_params().get("selector")

    def rows(self, lags: list[Lag], fold: Ints | None = None) -> TrainingSet:
        return training_set(
            self.history,
            lags,
            split=self.split,
            feedback=self.feedback,
            seed=self.seed,
            selector=self.selector,
            fold=fold,
        )
