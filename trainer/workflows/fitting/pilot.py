"""From a densely measured pilot lot to the shared model, its trim and the units' spread."""

import dataclasses
import hashlib
from dataclasses import dataclass
from math import ceil
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.stats import f as fisher
from sklearn.base import clone

from sensorkiln.algorithms.unit_points import conditions, few_and_rest, setpoints
from sensorkiln.algorithms.unit_spread import Spread, learn_spread
from sensorkiln.algorithms.unit_trims import Points
from sensorkiln.arithmetic.floats import FLOAT64
from sensorkiln.arrays import Floats, Ints
from sensorkiln.data.splits import N_FOLDS
from sensorkiln.errors import InputError
from sensorkiln.estimators.base import PlanRegressor, one_thread
from sensorkiln.estimators.registry import make_estimator
from sensorkiln.messages import progress
from sensorkiln.plan.floating import round_to_float
from sensorkiln.plan.model_record import ModelRecord, Validation
from sensorkiln.plan.plan import Plan
from sensorkiln.plan.population import Population
from sensorkiln.plan.trim import FINGERPRINT_BYTES, MAX_TERMS, Trim
from sensorkiln.reference.predict import predict
from sensorkiln.workflows.calibration.trims import ScaledModel, as_coefficients, input_spans
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.fitting.job import Job
from sensorkiln.workflows.fitting.training import fit_rows
from sensorkiln.workflows.fitting.validation import Labels
from sensorkiln.workflows.preparation.training_set import TrainingSet

MIN_UNITS = 4
MIN_POINTS = 3
"""The median pilot unit needs this many, to tell its trim from noise."""
REACH_IN_DEVIATIONS = 12
FALSE_ALARMS = 1e-4
"""The share of units from the pilot's own population that would be called unlike it."""
TRIM_POINTS = 6
"""Validation trims a held-out unit on as few points as a factory would."""


def fit_pilot(job: Job, rows: TrainingSet) -> Model:
    """Fit the method once, to rows from which the differences between units were taken out."""
    lot = _Lot.of(rows, np.arange(len(rows.targets)))
    _check(lot, job.selector)
    progress.info("learning how %d units differ", lot.n_units)
    # Where all units share their setpoints, holding out units would reward a staircase.
    levels = setpoints(lot.targets, lot.n_units)
    tuning = rows if levels is None else dataclasses.replace(rows, groups=levels % N_FOLDS)
    stand_in = make_estimator("ts", {}, cv=tuning.folds, seed=rows.seed)
    inputs, targets = lot.evened_by(stand_in)
    folds = []
    for train, test in rows.folds:
        known = _Lot.of(rows, train)
        evened = known.evened_by(_with_settings(stand_in, stand_in.chosen_))
        folds.append(_Fold(known, evened, _Lot.of(rows, test)))

    def deploy_trimmed(record: ModelRecord) -> Model:
        if not record.validation:
            draft = job.deploy(record)
            if draft.record.interface.has_state:
                raise InputError("--unit cannot go with --correct: a trimmed model has no memory")
            return draft
        plan, population = lot.trimmed(record.plan)
        validation = _validate(_with_settings(job.estimator, record.settings), folds)
        if levels is not None:
            between = {"average unit at held-out setpoints": record.validation.rmse}
            validation = replace(validation, baselines=validation.baselines | between)
        return job.deploy(
            replace(record, plan=plan, population=population, validation=validation, group=None)
        )

    average_unit = dataclasses.replace(tuning, taps=inputs, targets=targets)
    return fit_rows(dataclasses.replace(job, deploy=deploy_trimmed), average_unit)


@dataclass(frozen=True)
class _Lot:
    """Some whole units of the pilot, numbered from 0."""

    rows: TrainingSet
    members: Ints
    inputs: Floats
    targets: Floats
    units: Ints
    n_units: int

    @classmethod
    def of(cls, rows: TrainingSet, members: Ints) -> "_Lot":
        assert rows.groups is not None
        names, units = np.unique(rows.groups[members], return_inverse=True)
        return cls(rows, members, rows.inputs[members], rows.targets[members], units, len(names))

    def evened_by(self, stand_in: PlanRegressor[Any]) -> tuple[Floats, Floats]:
        """Return the inputs and targets as the average unit would have given them."""
        # Unit differences hide the fine shape of the response, so it is fitted twice.
        stand_in.fit(*self._evened(stand_in.fit(self.inputs, self.targets).to_plan()))
        return self._evened(stand_in.to_plan())

    def _evened(self, plan: Plan) -> tuple[Floats, Floats]:
        points, spread = self._spread(plan)
        centred = spread.coefficients - spread.coefficients.mean(axis=0)
        of_inputs, of_outputs = np.hsplit(spread.terms.changes(points, centred), [plan.n_inputs])
        inputs = self.inputs + of_inputs / plan.scale.gain
        return inputs, self.targets - of_outputs * plan.unscale.gain

    def trimmed(self, plan: Plan) -> tuple[Plan, Population]:
        """Give a plan the trim that suits these units."""
        _, spread = self._spread(plan)
        covariance, n_units = spread.for_new_units(), self.n_units
        n_terms = len(covariance)
        reaches = np.clip(REACH_IN_DEVIATIONS * np.sqrt(np.diag(covariance)), 1e-5, 1e2)
        trim = Trim(spread.terms.targets, spread.terms.sources, reaches, fingerprint=0)
        content = msgspec.json.encode(replace(plan, trim=trim), enc_hook=np.ndarray.tolist)
        fingerprint = int.from_bytes(hashlib.sha256(content).digest()[:FINGERPRINT_BYTES], "little")
        population = Population(
            unit=str(self.rows.history.group),
            n_units=n_units,
            covariance=covariance / np.outer(reaches, reaches),
            noise=spread.noise * plan.unscale.gain,
            min_points=ceil(n_terms / plan.n_outputs) + 1,
            max_distance=float(np.sqrt(n_terms * fisher.isf(FALSE_ALARMS, n_terms, n_units - 1))),
        )
        return replace(plan, trim=replace(trim, fingerprint=fingerprint)), population

    def _spread(self, plan: Plan) -> tuple[Points, Spread]:
        shared = ScaledModel(plan, self.rows.interface)
        points = shared.points(self.inputs, self.targets, self.units)
        with one_thread():
            return points, learn_spread(shared, points, MAX_TERMS)


@dataclass(frozen=True)
class _Fold:
    known: _Lot
    evened: tuple[Floats, Floats]
    held_out: _Lot

    def predictions(self, estimator: PlanRegressor[Any]) -> tuple[Ints, Floats]:
        """Return the rows that did not fit the trim, and their predictions with it and without."""
        plan, population = self.known.trimmed(estimator.fit(*self.evened).to_plan())
        lot, interface = self.held_out, self.known.rows.interface
        few, rest = few_and_rest(lot.inputs, input_spans(interface), lot.units, TRIM_POINTS)
        shared, tables = ScaledModel(plan, interface), round_to_float(plan, interface, FLOAT64)
        points = shared.points(lot.inputs[few], lot.targets[few], lot.units[few])
        trims = as_coefficients(shared.shares(population, points, lot.n_units))[lot.units[rest]]
        outputs = [predict(tables, lot.inputs[rest], trims=own)[0] for own in (trims, None)]
        return lot.members[rest], np.array(outputs)


def _validate(estimator: PlanRegressor[Any], folds: list[_Fold]) -> Validation:
    results = []
    for number, fold in enumerate(folds, start=1):
        progress.info("trimming held-out units, fold %d of %d", number, len(folds))
        results.append(fold.predictions(estimator))
    members, predictions = zip(*results, strict=True)
    trimmed, alone = np.concatenate(predictions, axis=1)
    return Labels.of(folds[0].known.rows, np.concatenate(members)).score(
        trimmed,
        {"shared model alone": alone},
        scheme="cross-validated on whole units",
        horizon=f"after a trim on up to {TRIM_POINTS} other points of the unit",
    )


def _with_settings(estimator: PlanRegressor[Any], chosen: dict[str, Any]) -> PlanRegressor[Any]:
    """Return an unfitted copy that does not search again for what was chosen."""
    settings = {key: value for key, value in chosen.items() if key in estimator.get_params()}
    return clone(estimator).set_params(**settings | {"cv": 5})


def _check(lot: _Lot, selector: str | None) -> None:
    interface = lot.rows.interface
    if interface.has_state:
        raise InputError("--unit cannot go with lags: a trimmed model has no memory")
    if selector == "given":
        raise InputError("--unit cannot go with selector=given: a trim could change the mode")
    column = lot.rows.history.group
    if any(signal.name == column for signal in interface.inputs + interface.outputs):
        raise InputError(f"{column!r} holds the serials, so it cannot be an input or a target")
    if lot.n_units < MIN_UNITS:
        raise InputError(f"too few units: the pilot has {lot.n_units}, and needs {MIN_UNITS}")
    numbers = conditions(lot.inputs, input_spans(interface), lot.units)
    if 2 * len(np.unique(lot.units[numbers >= MIN_POINTS - 1])) < lot.n_units:
        raise InputError(
            f"too few points: most units of {column!r} have fewer than "
            f"{MIN_POINTS} distinct ones, and a pilot must be measured densely"
        )
