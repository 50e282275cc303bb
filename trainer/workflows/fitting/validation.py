"""Scores a fitted estimator on rows that it was not fitted on, beside simpler predictors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from sensorkiln.algorithms.error_bound import error_bound
from sensorkiln.arithmetic.floats import FLOAT64
from sensorkiln.arrays import Floats, Ints, rms
from sensorkiln.data.splits import is_shuffled
from sensorkiln.estimators.base import PlanRegressor
from sensorkiln.estimators.linear import LinearRegressor
from sensorkiln.estimators.switched_lssvm import SwitchedLSSVMRegressor
from sensorkiln.messages import notes, progress
from sensorkiln.plan.floating import round_to_float
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.model_record import Validation
from sensorkiln.reference.predict import predict
from sensorkiln.reference.tracker import Tracker
from sensorkiln.workflows.preparation.evidence import draw_sample
from sensorkiln.workflows.preparation.history import History
from sensorkiln.workflows.preparation.training_set import TrainingSet

LINEAR = "linear baseline"
LAST_VALUE = "repeat the last value"


@dataclass(frozen=True)
class Labels:
    """The (rows, targets) that were measured at some steps of a history."""

    history: History
    interface: Interface
    steps: Ints
    measured: Floats
    stretches: list[Ints]
    """The steps of each fold, unless the rows were shuffled."""

    @classmethod
    def of(cls, data: TrainingSet, rows: Ints | slice = slice(None)) -> Self:
        folds = [] if is_shuffled(data.split, data.groups) else data.folds
        stretches = [data.positions[test] for _, test in folds]
        return cls(
            data.history, data.interface, data.positions[rows], data.targets[rows], stretches
        )

    def score(
        self, held_out: Floats, baselines: Mapping[str, Floats], *, scheme: str, horizon: str
    ) -> Validation:
        """Score predictions beside those of the baselines, on the rows that all of them have."""
        scored = np.isfinite([held_out, *baselines.values()]).all(axis=(0, 2))
        steps, measured, predicted = self.steps[scored], self.measured[scored], held_out[scored]
        return Validation(
            scheme=scheme,
            horizon=horizon,
            n_rows=len(steps),
            rmse=rms(predicted - measured),
            baselines={name: rms(values[scored] - measured) for name, values in baselines.items()},
            bound=error_bound(
                predicted - measured, (np.isin(steps, own) for own in self.stretches)
            ),
            sample=draw_sample(self.history, self.interface, steps, measured, predicted),
        )


def validate(fitted: PlanRegressor[Any], data: TrainingSet) -> Validation:
    held_out = cross_predict(fitted, data) if fitted.held_out_ is None else fitted.held_out_
    linear = held_out if isinstance(fitted, LinearRegressor) else _linear_baseline(data)
    baselines = {LINEAR: linear}
    if data.last_values is not None:
        baselines[LAST_VALUE] = data.last_values
    horizon = "one step ahead" if data.interface.feedback else "from the inputs alone"
    if fitted.to_plan().tracks_modes:
        horizon += ", in the mode that earlier measurements picked"
    if isinstance(fitted, SwitchedLSSVMRegressor):
        for caveat in fitted.caveats():
            notes.warning("%s", caveat)
    is_sample = not np.isfinite(held_out).all()
    scheme = data.scheme + f" of a sample from {len(held_out)} rows" * is_sample
    return Labels.of(data).score(held_out, baselines, scheme=scheme, horizon=horizon)


def cross_predict(estimator: PlanRegressor[Any], data: TrainingSet) -> Floats:
    """Predict each fold by a copy of the estimator that was fitted on the other rows."""
    predictions = np.full_like(data.targets, np.nan)
    folds = data.folds
    for number, (train, test) in enumerate(folds, start=1):
        progress.info("validating on fold %d of %d", number, len(folds))
        copy = clone(estimator).set_params(cv=len(folds))
        copy.fit(data.inputs[train], data.targets[train])
        predictions[test] = _as_deployed(copy, data, test)
    return predictions


def _as_deployed(fitted: PlanRegressor[Any], data: TrainingSet, rows: Ints) -> Floats:
    """Predict rows in their order. A tracker of modes starts afresh, and sees only those rows."""
    plan = fitted.to_plan()
    if not plan.tracks_modes:
        return fitted.predict(data.inputs[rows])
    tracker = Tracker.over(data.positions[rows], data.since_restart[rows])
    return predict(round_to_float(plan, data.interface, FLOAT64), data.taps[rows], tracker)[0]


def _linear_baseline(data: TrainingSet) -> Floats:
    tuned = LinearRegressor(cv=data.folds)
    tuned.fit(data.inputs, data.targets)
    if tuned.held_out_ is not None and np.isfinite(tuned.held_out_).all():
        return tuned.held_out_
    return cross_predict(LinearRegressor(**tuned.chosen_), data)
