"""A few directions through many inputs."""

import numpy as np

from sensorkiln.algorithms.ridge import Moments, penalty_grid, ridge_path
from sensorkiln.algorithms.rounding import sum_noise
from sensorkiln.arrays import Floats

LEAST_SPREAD = 1e-3
"""Along a unit direction. Scaling up a fainter one would scale up the inputs' rounding."""
SOFTENING = 0.4
"""A softened component's variance is this power of what it had."""
CLEAR_BEND = 1.5
"""A bend counts if its t-statistic is this many times the largest that noise would give."""


def supervised_projection(inputs: Floats, targets: Floats, n_features: int) -> Floats:
    """Return a (features, inputs) matrix that gives uncorrelated features of unit variance.

    The first features span the ridge fits of the targets, so a linear model loses nothing.
    Partial least squares directions follow, then principal components if those run out.
    Inputs of low rank give fewer features.
    """
    moments = Moments.of(inputs, targets)
    covariance = moments.gram / moments.n_rows
    kept = np.empty((0, inputs.shape[1]))

    def keep(direction: Floats, least_spread: float) -> None:
        nonlocal kept
        length = np.linalg.norm(direction)
        direction = direction - (kept @ covariance @ direction) @ kept
        variance = direction @ covariance @ direction
        if len(kept) < n_features and variance > (least_spread * length) ** 2:
            kept = np.vstack([kept, direction / np.sqrt(variance)])

    for direction in _ridge_weights(moments, targets).T:
        keep(direction, LEAST_SPREAD / 100)
    principal = np.linalg.eigh(covariance)[1].T[::-1]
    for direction in (*_krylov_basis(covariance, moments.cross, n_features), *principal):
        keep(direction, LEAST_SPREAD)
    return kept if len(kept) else np.zeros((1, inputs.shape[1]))


def with_bends_first(directions: Floats, inputs: Floats, targets: Floats) -> Floats:
    """Turn a supervised projection, so that clear bends follow the targets' linear features.

    A square or a product leaves no linear trace, but shows in the errors' principal Hessian
    directions. Without a clear one, the projection stays as it is.
    """
    linear, others = np.split(directions, [targets.shape[1]])
    if len(others) < 2:
        return directions
    centred = inputs - inputs.mean(axis=0)
    fitted, features = centred @ linear.T, centred @ others.T
    errors = targets - targets.mean(axis=0) - fitted @ (fitted.T @ targets) / len(targets)
    bends = []
    for error in errors.T:
        axes = np.linalg.eigh(features.T @ (features * error[:, None]))[1]
        terms = error[:, None] * ((features @ axes) ** 2 - 1)
        t = np.abs(terms.mean(axis=0)) * np.sqrt(len(terms)) / (terms.std(axis=0) + 1e-12)
        bends += [axes[:, k] for k in np.argsort(-t) if t[k] > CLEAR_BEND * np.sqrt(2 * len(t))]
    if not bends:
        return directions
    turn, _ = np.linalg.qr(np.column_stack([*bends, np.eye(len(others))]))
    return np.vstack([linear, turn.T @ others])


def softened_components(inputs: Floats, n_features: int) -> Floats:
    """Return (features, inputs) principal components, scaled part of the way to equal variance.

    In a spectrum, faint components carry much of the signal, but less surely than strong ones.
    """
    variances, components = np.linalg.eigh(np.atleast_2d(np.cov(inputs.T, bias=True)))
    n_usable = (variances > LEAST_SPREAD ** (2 / (1 - SOFTENING))).sum()
    kept = slice(-1, -1 - min(n_features, n_usable), -1)
    variances, components = variances[kept], components.T[kept]
    if not len(variances):
        return np.zeros((1, inputs.shape[1]))
    softened = variances**SOFTENING
    # Each takes the sign of its largest entry, as that of `eigh` is arbitrary.
    signs = np.sign(components[np.arange(len(components)), np.abs(components).argmax(axis=1)])
    return (signs * np.sqrt(softened / softened.mean() / variances))[:, None] * components


def _ridge_weights(moments: Moments, targets: Floats) -> Floats:
    """Choose the penalty by generalised cross-validation, which needs no folds inside a fold."""
    penalties = penalty_grid(moments.n_rows)
    weights = np.stack([fit.weights for fit in ridge_path(moments, penalties)])
    explained = (weights * (2 * moments.cross - moments.gram @ weights)).sum(axis=(1, 2))
    mse = np.maximum(targets.var(axis=0).sum() - explained / moments.n_rows, 0)
    values = np.maximum(np.linalg.eigvalsh(moments.gram), 0)
    used = 1 + (values / (values + penalties[:, None])).sum(axis=1)
    # Counting each degree of freedom 1.4 times stops the criterion from interpolating few rows.
    free = np.maximum(1 - 1.4 * used / moments.n_rows, 1e-9)
    scores = (mse + 1e-12) / free**2 + ((100 * sum_noise(weights)) ** 2).sum(axis=1)
    return weights[np.argmin(scores)]


def _krylov_basis(covariance: Floats, cross: Floats, count: int) -> Floats:
    """Return orthonormal rows that span cross, covariance @ cross, ..., as PLS weights do."""
    basis = np.empty((0, len(covariance)))
    waiting = list(cross.T)
    while waiting and len(basis) < count:
        direction = waiting.pop(0)
        fresh = direction - (basis @ direction) @ basis
        if np.linalg.norm(fresh) > 1e-6 * np.linalg.norm(direction):
            basis = np.vstack([basis, fresh / np.linalg.norm(fresh)])
            waiting.append(covariance @ basis[-1])
    return basis
