"""The most probable trim of each unit, by Gauss-Newton steps. All values are scaled."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from sensorkiln.algorithms.unit_points import sums_by_unit
from sensorkiln.arrays import Floats, Ints

Shared = Callable[[Floats], Floats]
"""The shared model, from (points, inputs) to (points, outputs)."""

SLOPE_STEP = 0.01
FULL_STEPS = 5
MAX_STEPS = 12
SETTLED = 0.1
"""A step of this many posterior deviations is the last."""


@dataclass(frozen=True)
class Points:
    inputs: Floats
    targets: Floats
    units: Ints

    def __getitem__(self, rows: Ints) -> "Points":
        return Points(self.inputs[rows], self.targets[rows], self.units[rows])


@dataclass(frozen=True)
class Terms:
    """Targets count through the inputs and then the outputs. Source -1 is the constant 1."""

    targets: Ints
    sources: Ints

    def __getitem__(self, chosen: list[int]) -> "Terms":
        return Terms(self.targets[chosen], self.sources[chosen])

    def values(self, points: Points) -> Floats:
        return np.column_stack([points.inputs, np.ones(len(points.inputs))])[:, self.sources]

    def changes(self, points: Points, coefficients: Floats) -> Floats:
        """Return what (units, terms) of coefficients add to each point's inputs and outputs."""
        added = self.values(points) * coefficients[points.units]
        changes = np.zeros((len(added), points.inputs.shape[1] + points.targets.shape[1]))
        for target, column in zip(self.targets, added.T, strict=True):
            changes[:, target] += column
        return changes


@dataclass(frozen=True)
class Tangent:
    """The shared model, made linear in the trim around some changes of the inputs."""

    points: Points
    slopes: Floats
    """(points, outputs, inputs and outputs)."""
    residuals: Floats
    """What the whole trim has to explain."""

    @classmethod
    def at(cls, shared: Shared, points: Points, changes: Floats, moved: Iterable[int]) -> "Tangent":
        n_inputs, n_outputs = points.inputs.shape[1], points.targets.shape[1]
        trimmed = points.inputs + changes[:, :n_inputs]
        outputs = shared(trimmed)
        residuals = points.targets - outputs
        slopes = np.zeros((len(outputs), n_outputs, n_inputs + n_outputs))
        slopes[:, :, n_inputs:] = np.eye(n_outputs)
        for index in sorted(set(moved) & set(range(n_inputs))):
            nudged = shared(trimmed + SLOPE_STEP * (np.arange(n_inputs) == index))
            slopes[:, :, index] = (nudged - outputs) / SLOPE_STEP
            residuals += slopes[:, :, index] * changes[:, index, None]
        return cls(points, slopes, residuals)

    def moments(self, terms: Terms, n_units: int) -> tuple[Floats, Floats]:
        """Return J'J and J'r, for each unit and output."""
        jacobian = self.slopes[:, :, terms.targets] * terms.values(self.points)[:, None]
        units = self.points.units
        rows = [
            sums_by_unit(jacobian * jacobian[:, :, [term]], units, n_units)
            for term in range(len(terms.targets))
        ]
        pulls = sums_by_unit(jacobian * self.residuals[:, :, None], units, n_units)
        return np.stack(rows, axis=2), pulls


def normal_equations(
    grams: Floats, pulls: Floats, covariance: Floats, noise: Floats
) -> tuple[Floats, Floats]:
    """Return each unit's posterior precision, and that times its posterior mean."""
    precision = np.linalg.inv(covariance) + (grams / noise[:, None, None] ** 2).sum(axis=1)
    # One absurd reading must not make a matrix singular, and so stop the other units.
    precision *= 1 + 1e-12 * np.eye(len(covariance))
    return precision, (pulls / noise[:, None] ** 2).sum(axis=1)


def most_probable(
    shared: Shared, terms: Terms, covariance: Floats, noise: Floats, points: Points, n_units: int
) -> Floats:
    """Return (units, terms). Each unit starts from no trim, and stops when it has settled."""
    coefficients = np.zeros((n_units, len(covariance)))
    moving = np.isin(np.arange(n_units), points.units)
    for number in range(MAX_STEPS):
        if not moving.any():
            break
        points = points[np.flatnonzero(moving[points.units])]
        tangent = Tangent.at(shared, points, terms.changes(points, coefficients), terms.targets)
        grams, pulls = tangent.moments(terms, n_units)
        precision, pull = normal_equations(grams[moving], pulls[moving], covariance, noise)
        step = np.linalg.solve(precision, pull[:, :, None])[:, :, 0] - coefficients[moving]
        # Shorter steps end the hopping across a kink or a jump of the model.
        coefficients[moving] += step if number < FULL_STEPS else step / 2
        moving[moving] = squared_distances(step, precision) > SETTLED**2
    return coefficients


def squared_distances(vectors: Floats, precision: Floats) -> Floats:
    return ((precision * vectors[:, None]).sum(axis=2) * vectors).sum(axis=1)
