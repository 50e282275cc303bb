"""Fitting the small models that `auto` averages. Those on one path share their work."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from msgspec import structs

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.marquardt import Marquardt, Model
from sensorkiln.algorithms.network import NetworkRefinement
from sensorkiln.algorithms.projection import softened_components, supervised_projection
from sensorkiln.algorithms.ridge import Moments, ridge_path
from sensorkiln.algorithms.rule_refinement import Refinement
from sensorkiln.algorithms.rules import kmeans_centres, project
from sensorkiln.algorithms.skew import log_origins
from sensorkiln.arrays import Floats, Ints
from sensorkiln.estimators.averaged_plans import identity
from sensorkiln.estimators.linear import affine_expert
from sensorkiln.estimators.recipes import Member
from sensorkiln.estimators.rule_plans import gaussian_plan
from sensorkiln.estimators.sparse_path import sparse_plans
from sensorkiln.estimators.takagi_sugeno import DIRECTIONS, STEPS_ON_ALL_ROWS
from sensorkiln.plan.experts import Expert, SigmoidSum
from sensorkiln.plan.plan import Logs, Plan

SEARCH_ROWS = 8000
SHRINKAGES = {"ts": (10000.0, 1000.0, 100.0, 10.0, 1.0, 0.1), "network": (300.0, 50.0, 10.0, 2.0)}
FEWEST_VECTORS = 3
STEPS_PER_SHRINKAGE = 12
HUBER_LIMIT = 3.0
"""In median absolute errors: two standard deviations, if the errors are normal."""
HUBER_ROUNDS = 8

Path = tuple[Member, ...]
"""Members that differ only in falling shrinkage or, for kernels, in doubling size."""


def fit_path(path: Path, inputs: Floats, targets: Floats, seed: int) -> list[Plan]:
    """Return each member's plan between standardised values. It is the same on any path."""
    first = path[0]
    logs = skew_logs(inputs) if first.logs else None
    inputs = logs.apply(inputs) if logs else inputs
    scale, directions = identity(inputs.shape[1]), _directions(first, inputs, targets)
    fit = _FITS[first.family]
    plans = []
    for plan in fit(path, project(inputs, directions), targets, (seed + first.seed) % 2**32):
        projection = directions
        if plan.projection is not None:
            projection = plan.projection @ np.asarray(directions)
        plans.append(structs.replace(plan, scale=scale, logs=logs, projection=projection))
    return plans


def _directions(member: Member, inputs: Floats, targets: Floats) -> Floats | None:
    """Return the projection that a member is trained on. Rules and networks project it again."""
    if not member.features:
        return None
    if member.family == "network":
        return softened_components(inputs, member.features)
    count = max(DIRECTIONS, member.features) if member.family == "ts" else member.features
    return supervised_projection(inputs, targets, count)


def skew_logs(inputs: Floats) -> Logs | None:
    """Return standardised logarithms of the skewed inputs, if there are any."""
    columns, origins = log_origins(inputs)
    if not len(columns):
        return None
    shifted = inputs[:, columns] - origins
    octaves = np.log2(shifted)
    gains = 1 / octaves.std(axis=0)
    # Below the training rows, the logarithm falls for one more octave and then stays level.
    return Logs(columns, origins, shifted.min(axis=0) / 2, -gains * octaves.mean(axis=0), gains)


def _tamed(targets: Floats, fitted: Floats) -> Floats:
    """Pull outlying targets in. Least squares on these, repeated, minimises Huber's loss."""
    errors = targets - fitted
    limit = HUBER_LIMIT * np.median(np.abs(errors), axis=0)
    return fitted + np.clip(errors, -limit, limit)


def _linear_plans(path: Path, inputs: Floats, targets: Floats, _: int) -> Iterator[Plan]:
    penalties = len(inputs) * np.array([member.shrinkage for member in path])
    scale, unscale = identity(inputs.shape[1]), identity(targets.shape[1])
    fits = ridge_path(Moments.of(inputs, targets), penalties)
    for member, penalty, fit in zip(path, penalties, fits, strict=True):
        for _ in range(HUBER_ROUNDS if member.robust else 0):
            tamed = _tamed(targets, fit.predict(inputs))
            (fit,) = ridge_path(Moments.of(inputs, tamed), np.array([penalty]))
        yield Plan(scale=scale, experts=(affine_expert(fit),), unscale=unscale)


def _rule_plans(path: Path, inputs: Floats, targets: Floats, seed: int) -> Iterator[Plan]:
    first, rows = path[0], sample_rows(len(inputs), SEARCH_ROWS, seed)
    centres = _start_centres(inputs[rows, : first.features or None], first, seed)
    refinement = Refinement(centres, inputs.shape[1], targets.shape[1])
    scale, unscale = identity(inputs.shape[1]), identity(targets.shape[1])
    for rules in _relaxed(refinement, path, inputs, targets, rows):
        yield gaussian_plan(rules, scale, unscale)


def _network_plans(path: Path, inputs: Floats, targets: Floats, seed: int) -> Iterator[Plan]:
    rows = sample_rows(len(inputs), SEARCH_ROWS, seed)
    refinement = NetworkRefinement(inputs, path[0].size, targets.shape[1], seed)
    scale, unscale = identity(inputs.shape[1]), identity(targets.shape[1])
    for network in _relaxed(refinement, path, inputs, targets, rows):
        weights, slopes, intercepts = network.parts()
        vectors, projection = network.neurons[:, :-1], None
        if path[0].features:  # Each neuron and each linear term becomes a feature.
            projection = np.vstack([vectors, slopes])
            vectors, slopes = np.split(np.eye(len(projection)), [len(vectors)])
        expert = Expert(
            intercepts[:, 0], slopes, SigmoidSum(network.neurons[:, -1], vectors, weights.T)
        )
        yield Plan(scale=scale, projection=projection, experts=(expert,), unscale=unscale)


def _relaxed(
    refinement: Marquardt[Model], path: Path, inputs: Floats, targets: Floats, rows: Ints
) -> Iterator[Model]:
    """Yield the model at each shrinkage of the path. Most steps see only the given rows."""
    first, wanted = path[0], [member.shrinkage for member in path]

    def refine(inputs: Floats, targets: Floats, shrinkage: float, steps: int) -> None:
        refinement.refine(inputs, targets, shrinkage, steps // (1 + first.robust))
        # Outliers are judged after plain steps: before them, every bend would look like one.
        for _ in range(2 * first.robust):
            tamed = _tamed(targets, refinement.model.predict(inputs))
            refinement.refine(inputs, tamed, shrinkage, max(steps // 4, 1))

    stronger = (usual for usual in SHRINKAGES[first.family] if usual > wanted[0])
    for shrinkage in (*stronger, *wanted):
        refine(inputs[rows], targets[rows], shrinkage, STEPS_PER_SHRINKAGE)
        if shrinkage in wanted:
            if len(rows) < len(inputs):
                refine(inputs, targets, shrinkage, STEPS_ON_ALL_ROWS)
            yield refinement.model


def _start_centres(features: Floats, member: Member, seed: int) -> Floats:
    """Cluster the rows. Later seeds stretch the axes at random, or all would start alike."""
    stretch = np.ones(features.shape[1])
    if member.seed:
        stretch = np.exp(np.random.default_rng(seed).normal(0, 0.7, len(stretch)))
    return kmeans_centres(features * stretch, member.size, seed) / stretch


def halvings(n_vectors: int) -> list[int]:
    """Return the rising vector counts through which a kernel model grows to this one."""
    halves = (n_vectors >> shift for shift in range(n_vectors.bit_length(), 0, -1))
    return [*(size for size in halves if size >= FEWEST_VECTORS), n_vectors]


def _kernel_plans(path: Path, inputs: Floats, targets: Floats, seed: int) -> Iterator[Plan]:
    sizes = halvings(path[-1].size)
    plans = sparse_plans(inputs, targets, sizes, seed=seed, robust=bool(path[0].robust))
    return islice(plans, len(sizes) - len(path), None)


_FITS = {
    "linear": _linear_plans,
    "ts": _rule_plans,
    "network": _network_plans,
    "lssvm": _kernel_plans,
}
