"""Fits each unit's trim to its few points, and scores it on points that did not fit it."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from sensorkiln.algorithms.unit_points import conditions
from sensorkiln.algorithms.unit_trims import Points, Terms, most_probable, squared_distances
from sensorkiln.arithmetic.floats import FLOAT64
from sensorkiln.arrays import Floats, Ints
from sensorkiln.errors import InputError
from sensorkiln.plan.floating import round_to_float
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.plan import Plan
from sensorkiln.plan.population import Population
from sensorkiln.plan.trim import FULL_SCALE
from sensorkiln.reference.predict import predict
from sensorkiln.workflows.deployment.model import Model

MAX_FOLDS = 12
"""A unit with more distinct points than this leaves out several at a time."""
MAX_SCALED_TARGET = 1e6


@dataclass(frozen=True)
class Trims:
    coefficients: Ints
    """(units, terms), as an image holds them."""
    held_out_errors: Floats
    """(points, outputs): deployed prediction minus target, with a trim that was fitted without
    the point and its repeats."""
    fitted_errors: Floats
    """The same with the unit's own trim, which flatters it."""
    n_distinct: Ints
    """Each unit's points, not counting repeats."""
    refusals: list[str | None]
    """For each unit, why its trim must not be used whatever its errors, or None."""


class ScaledModel:
    """A plan in float64, between its scaled inputs and its scaled outputs."""

    def __init__(self, plan: Plan, interface: Interface) -> None:
        self.plan = plan
        self.saturation = round_to_float(plan, interface, FLOAT64).saturation
        # Inputs saturate before the trim, and a limited output would hide its slope.
        inputs, outputs = (
            tuple(replace(signal, limits=None) for signal in signals)
            for signals in (interface.inputs, interface.outputs)
        )
        unlimited = replace(interface, inputs=inputs, outputs=outputs)
        self.tables = round_to_float(plan, unlimited, FLOAT64)

    def __call__(self, scaled: Floats) -> Floats:
        scale, unscale = self.plan.scale, self.plan.unscale
        outputs, _ = predict(self.tables, scaled / scale.gain + scale.offset)
        return (outputs - unscale.offset) / unscale.gain

    def points(self, inputs: Floats, targets: Floats, units: Ints) -> Points:
        scale, unscale = self.plan.scale, self.plan.unscale
        far = MAX_SCALED_TARGET * unscale.gain
        return Points(
            (np.clip(inputs, *self.saturation.T) - scale.offset) * scale.gain,
            np.clip(targets - unscale.offset, -far, far) / unscale.gain,
            units,
        )

    def shares(self, population: Population, points: Points, n_units: int) -> Floats:
        """Return each unit's coefficients as shares of their reach, which they may exceed."""
        trim = self.plan.trim
        assert trim
        covariance = population.covariance * np.outer(trim.reaches, trim.reaches)
        noise = population.noise / self.plan.unscale.gain
        terms = Terms(trim.targets, trim.sources)
        return most_probable(self, terms, covariance, noise, points, n_units) / trim.reaches


def fit_trims(model: Model, inputs: Floats, targets: Floats, unit_of_point: Ints) -> Trims:
    """Trim the units, numbered from 0, on finite (points, inputs) and (points, outputs).

    A unit's result depends neither on the other units nor on the order of its points.
    """
    record, population = model.record, model.record.population
    if not (population and record.plan.trim):
        raise InputError("the model has no trim; fit it to a pilot lot with --unit")
    if not (np.isfinite(inputs).all() and np.isfinite(targets).all()):
        raise InputError("a calibration point has a missing or infinite value")
    shared, tables = ScaledModel(record.plan, record.interface), model.rounding.tables
    n_units = int(unit_of_point.max(initial=-1)) + 1
    points = shared.points(inputs, targets, unit_of_point)
    order = np.lexsort((*targets.T, *inputs.T, unit_of_point))
    numbers = conditions(inputs, input_spans(record.interface), unit_of_point)
    n_distinct = np.zeros(n_units, np.int64)
    np.maximum.at(n_distinct, unit_of_point, numbers + 1)

    def errors(shares: Floats, rows: Ints) -> Floats:
        trims = as_coefficients(shares)[unit_of_point[rows]]
        outputs, _ = predict(tables, tables.encode(inputs[rows]), trims=trims)
        return tables.decode(outputs) - targets[rows]

    held_out, folds = np.empty(targets.shape), numbers % MAX_FOLDS
    for fold in np.unique(folds):
        others = order[(folds[order] != fold) & (n_distinct[unit_of_point[order]] > fold)]
        left_out = np.flatnonzero(folds == fold)
        held_out[left_out] = errors(shared.shares(population, points[others], n_units), left_out)
    shares = shared.shares(population, points[order], n_units)
    return Trims(
        coefficients=as_coefficients(shares),
        held_out_errors=held_out,
        fitted_errors=errors(shares, np.arange(len(inputs))),
        n_distinct=n_distinct,
        refusals=_refusals(population, shares, n_distinct),
    )


def input_spans(interface: Interface) -> Floats:
    return np.array([signal.span for signal in interface.inputs])


def as_coefficients(shares: Floats) -> Ints:
    return np.clip(np.rint(shares * FULL_SCALE), -FULL_SCALE, FULL_SCALE - 1).astype(np.int64)


def _refusals(population: Population, shares: Floats, n_distinct: Ints) -> list[str | None]:
    def refusal(count: int, largest: float, distance: float) -> str | None:
        if count < population.min_points:
            return f"too few points: {count} distinct, and a trim needs {population.min_points}"
        if largest > 1:
            return "it needs a larger trim than an image can hold"
        if distance > population.max_distance:
            return (
                f"unlike the pilot's units: its trim is {distance:.1f} deviations out, "
                f"over the limit of {population.max_distance:.1f}"
            )
        return None

    precision = np.linalg.inv(population.covariance).astype(float)
    distances = np.sqrt(squared_distances(shares, precision))
    return list(map(refusal, n_distinct, np.abs(shares).max(axis=1), distances))
