"""Affine consequents for rules whose strengths are known: in one step, or term by term.

As in `rule_refinement`, each consequent is a shared affine model plus the rule's own deviation,
and the deviations are penalised by shrinkage * MSE. The deviations are written about the rules'
centres, so that a term which is left out falls back to the shared model.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import solve_triangular

from sensorkiln.algorithms.marquardt import LEAST_MSE
from sensorkiln.algorithms.ridge import Moments
from sensorkiln.algorithms.rule_refinement import SHARED_PULL
from sensorkiln.arrays import Floats

NOISE_ROUNDS = 3
LEAST_REDUCTION = 0.1
"""A term must remove this many times the MSE from the sum of squares to be selected."""


def orthogonal_least_squares(
    gram: Floats, cross: Floats, least_reduction: float, n_forced: int = 0
) -> Floats:
    """Solve gram @ weights = cross, (terms, targets), on terms that are chosen one by one.

    After the first `n_forced`, the next term is the one whose part orthogonal to the chosen
    terms removes most squared error. Once none removes `least_reduction`, the rest get weight 0.
    """
    n_terms = len(gram)
    lengths, unexplained = gram.diagonal().copy(), cross.copy()
    negligible = n_terms * np.finfo(float).eps * lengths
    factor, gains = np.zeros((n_terms, n_terms)), np.zeros_like(cross)
    chosen: list[int] = []
    for count in range(n_terms):
        lengths[lengths <= negligible] = np.inf
        reductions = (unexplained * unexplained).sum(axis=1) / lengths
        term = count if count < n_forced else int(reductions.argmax())
        if count >= n_forced and reductions[term] <= least_reduction:
            break
        length = lengths[term] ** 0.5
        factor[count] = (gram[term] - factor[:count, term] @ factor[:count]) / length
        gains[count] = unexplained[term] / length
        unexplained -= factor[count, :, None] * gains[count]
        lengths -= factor[count] ** 2
        lengths[term] = np.inf
        chosen.append(term)
    weights = np.zeros_like(cross)
    if chosen:
        weights[chosen] = solve_triangular(factor[: len(chosen), chosen], gains[: len(chosen)])
    return weights


def fit_consequents(
    features: Floats,
    targets: Floats,
    centres: Floats,
    strengths_of: Callable[[Floats], Floats],
    shrinkages: Sequence[float],
    *,
    orthogonal: bool = False,
) -> list[Floats]:
    """Return (targets, rules, features + 1) consequents for each shrinkage.

    `strengths_of` turns a block of rows into (rows, rules) strengths that add up to 1.
    With `orthogonal`, only the deviations that orthogonal least squares selects are used.
    """
    n_rules, n_features = centres.shape

    def expand(block: Floats) -> Floats:
        own = np.ones((len(block), n_rules, n_features + 1))
        own[..., :-1] = block[:, None] - centres
        own *= strengths_of(block)[..., None]
        return np.hstack([block, own.reshape(len(block), -1)])

    moments = Moments.of(features, targets, expand)
    pulls = np.ones(len(moments.gram))
    pulls[:n_features] = SHARED_PULL
    total = float(targets.var(axis=0).sum()) * len(targets)

    def penalised(penalty: float) -> Floats:
        return moments.gram + np.diag(np.maximum(penalty * pulls, moments.least_penalty))

    path = []
    for shrinkage in shrinkages:
        mse = max(total / targets.size, LEAST_MSE)
        for _ in range(NOISE_ROUNDS):
            weights = np.linalg.solve(penalised(shrinkage * mse), moments.cross).astype(float)
            explained = np.vdot(weights, 2 * moments.cross - moments.gram @ weights)
            mse = max(float(total - explained) / targets.size, LEAST_MSE)
        gram = penalised(shrinkage * mse)
        if orthogonal:
            least = LEAST_REDUCTION * mse
            weights = orthogonal_least_squares(gram, moments.cross, least, n_forced=n_features)
        else:
            weights = np.linalg.solve(gram, moments.cross).astype(float)
        path.append(_per_rule(weights, moments, centres))
    return path


def _per_rule(weights: Floats, moments: Moments, centres: Floats) -> Floats:
    """Add the shared model to each rule's deviation, and move the origin back to zero."""
    n_rules, n_features = centres.shape
    consequents = weights[n_features:].T.reshape(-1, n_rules, n_features + 1).copy()
    consequents[..., -1] -= (consequents[..., :-1] * centres).sum(axis=2)
    consequents[..., -1] += (moments.target_means - moments.feature_means @ weights)[:, None]
    consequents[..., :-1] += weights[:n_features].T[:, None]
    return consequents
