"""Type-2 Takagi-Sugeno rules: Gaussian primary memberships, and a mixture as the secondary."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.cmeans import fuzzy_cmeans
from sensorkiln.algorithms.local_models import fit_consequents
from sensorkiln.algorithms.neighbour_clusters import neighbour_centres
from sensorkiln.algorithms.rules import CLUSTERED_ROWS, Rules, project
from sensorkiln.arrays import Floats, Ints

LEAST_VARIANCE = 0.01
"""Added to the global covariance, which collinear inputs would make singular."""
LEAST_WEIGHT = 1e-4
MAX_EM_ROUNDS = 500
CMEANS_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Mixture:
    """Weights (rules,), means (rules, features) and covariances (rules, features, features)."""

    weights: Floats
    means: Floats
    covariances: Floats

    def log_secondary(self, features: Floats) -> Floats:
        """Return log(p_j / sum_k W_k p_k) as (rules, rows)."""
        factors = np.linalg.cholesky(self.covariances)
        whitened = np.linalg.inv(factors) @ (features.T - self.means[:, :, None])
        logs = -0.5 * np.einsum("rfn,rfn->rn", whitened, whitened)
        logs -= np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        logs -= logs.max(axis=0)
        return logs - np.log(self.weights @ np.exp(logs))


@dataclass(frozen=True)
class Type2Rules(Rules):
    """Rules whose strength is limited by a mixture. Without one they are of type 1.

    With `least_primary`, the least membership over the features stands for their product.
    """

    mixture: Mixture | None = None
    least_primary: bool = False

    def strengths(self, features: Floats) -> Floats:
        """Return (rows, rules) strengths that add up to 1."""
        squares = ((features.T - self.centres[:, :, None]) / self.widths[:, :, None]) ** 2
        logs = -0.5 * (squares.max(axis=1) if self.least_primary else squares.sum(axis=1))
        if self.mixture:
            logs = np.minimum(logs, self.mixture.log_secondary(features))
        # The cap keeps subnormal numbers, which are very slow, out of later products.
        strengths = np.exp(np.maximum(logs - logs.max(axis=0), -100.0))
        strengths /= strengths.sum(axis=0)
        return strengths.T

    def predict(self, inputs: Floats) -> Floats:
        features = project(inputs, self.projection)
        local = self.consequents[..., :-1] @ features.T + self.consequents[..., -1:]
        return np.einsum("trn,nr->nt", local, self.strengths(features))


def global_covariance(features: Floats) -> Floats:
    """Return the covariance of standardised rows, made safely invertible."""
    gaps = features - features.mean(axis=0)
    return gaps.T @ gaps / len(gaps) + LEAST_VARIANCE * np.eye(gaps.shape[1])


def cluster_statistics(features: Floats, centres: Floats, labels: Ints, blur: float) -> Mixture:
    """Return the clusters' shares, the centres, and covariances widened by `blur` of the global."""
    counts = np.bincount(labels, minlength=len(centres))
    covariances = np.tile(blur * global_covariance(features), (len(centres), 1, 1))
    for cluster in np.flatnonzero(counts):
        covariances[cluster] += np.cov(features[labels == cluster].T, bias=True)
    return Mixture(_floored(counts / len(labels)), centres, covariances)


def refine_mixture(features: Floats, start: Mixture, blur: float) -> Mixture:
    """Run EM, adding `blur` times the global covariance to each covariance in every round."""
    # Where the global covariance is the identity, that is scikit-learn's constant on the diagonal.
    factor = np.linalg.cholesky(global_covariance(features))
    whitening = np.linalg.inv(factor)
    fitted = GaussianMixture(
        len(start.weights),
        reg_covar=blur,
        max_iter=MAX_EM_ROUNDS,
        init_params="random_from_data",
        weights_init=start.weights,
        means_init=start.means @ whitening.T,
        precisions_init=factor.T @ np.linalg.inv(start.covariances) @ factor,
        random_state=0,
    ).fit(features @ whitening.T)
    covariances = factor @ fitted.covariances_ @ factor.T
    return Mixture(_floored(fitted.weights_), fitted.means_ @ factor.T, covariances)


def cluster_rows(
    features: Floats, targets: Floats, radius: float | None, most: int
) -> tuple[Floats, Ints]:
    """Cluster input-output rows on [0, 1]. Return the centres' features, and each row's cluster."""
    joint = np.hstack([features, targets])
    low, spans = joint.min(axis=0), np.ptp(joint, axis=0)
    spans[spans == 0] = 1.0
    # Readings often lie on a grid. Rounding keeps the last bits, and so the units, out of its ties.
    unit = ((joint - low) / spans).round(4)
    start = neighbour_centres(unit, radius, most)
    clustering = fuzzy_cmeans(unit, start, tolerance=CMEANS_TOLERANCE)
    if not clustering.converged:
        message = f"c-means did not converge in {clustering.n_rounds} rounds"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    labels = cdist(unit, clustering.centres).argmin(axis=1)
    return (low + spans * clustering.centres)[:, : features.shape[1]], labels


def fit_type2(
    features: Floats,
    targets: Floats,
    radius: float | None,
    most_rules: int,
    shrinkages: Sequence[float],
    *,
    blur: float,
    mixture: bool,
    least_primary: bool,
    seed: int,
) -> list[Type2Rules]:
    """Return rules for each shrinkage: premises from a sample of the rows, consequents from all."""
    rows = sample_rows(len(features), CLUSTERED_ROWS, seed)
    sample = features[rows]
    centres, labels = cluster_rows(sample, targets[rows], radius, most_rules)
    clusters = cluster_statistics(sample, centres, labels, blur)
    premises = Type2Rules(
        centres,
        np.sqrt(np.diagonal(clusters.covariances, axis1=1, axis2=2)),
        consequents=np.empty(0),
        mixture=refine_mixture(sample, clusters, blur) if mixture and len(centres) > 1 else None,
        least_primary=least_primary,
    )
    path = fit_consequents(
        features, targets, centres, premises.strengths, shrinkages, orthogonal=True
    )
    return [replace(premises, consequents=consequents) for consequents in path]


def _floored(weights: Floats) -> Floats:
    floored = np.maximum(weights, LEAST_WEIGHT)
    return floored / floored.sum()
