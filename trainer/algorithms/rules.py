"""First-order Takagi-Sugeno rules with Gaussian memberships, and where they start."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.rounding import sum_noise
from sensorkiln.arrays import Floats

CLUSTERED_ROWS = 2000


@dataclass(frozen=True)
class Rules:
    """Centres and widths as (rules, features); consequents as (targets, rules, features + 1).

    The last value of a consequent is its intercept. With a (features, inputs) projection,
    the rules read the projected inputs.
    """

    centres: Floats
    widths: Floats
    consequents: Floats
    projection: Floats | None = None

    def predict(self, inputs: Floats) -> Floats:
        columns = project(inputs, self.projection).T
        strengths, _ = fire(columns, self.centres, self.widths)
        local = self.consequents[..., :-1] @ columns + self.consequents[..., -1:]
        return np.einsum("trn,rn->nt", local, strengths)

    def rounding_noise(self) -> Floats:
        """Estimate each target's RMS float32 error, for standardised inputs."""
        terms = self.consequents
        if self.projection is not None:
            amplified = terms[..., :-1] * np.linalg.norm(self.projection, axis=1)
            terms = np.concatenate([terms, amplified], axis=2)
        return sum_noise(terms.transpose(1, 2, 0)).max(axis=0)


def project(inputs: Floats, projection: Floats | None) -> Floats:
    """Return the features that rules read."""
    return inputs if projection is None else inputs @ projection.T


def fire(columns: Floats, centres: Floats, widths: Floats) -> tuple[Floats, Floats]:
    """Return the normalised strengths (rules, rows) and the distances (rules, features, rows).

    `columns` is (features, rows): with rows last, NumPy's inner loops are the long ones.
    """
    distances = columns - centres[:, :, None]
    distances *= 1 / widths[:, :, None]
    exponents = np.einsum("rfn,rfn->rn", distances, distances)
    exponents -= exponents.min(axis=0)
    # The cap keeps subnormal numbers, which are very slow, out of later products.
    strengths = np.exp(-0.5 * np.minimum(exponents, 200.0))
    strengths /= strengths.sum(axis=0)
    return strengths, distances


def kmeans_centres(features: Floats, n_rules: int, seed: int) -> Floats:
    """Return `n_rules` centres, or fewer if there are fewer distinct rows."""
    # Readings often lie on a grid. Rounding keeps the last bits, and so the units, out of its ties.
    rows = features[sample_rows(len(features), max(CLUSTERED_ROWS, n_rules), seed)].round(3)
    if n_rules == 1:
        return rows.mean(axis=0, keepdims=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(min(n_rules, len(rows)), n_init=1, random_state=seed).fit(rows)
    return clusters.cluster_centers_[np.unique(clusters.labels_)]
