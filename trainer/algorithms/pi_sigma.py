"""The pi-sigma fuzzy network: round Gaussian rules, direct weights, and their refinement."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.local_models import fit_consequents
from sensorkiln.algorithms.rule_refinement import Refinement
from sensorkiln.algorithms.rules import Rules, fire, kmeans_centres
from sensorkiln.arrays import Floats

REFINED_ROWS = 8000
LEAST_WIDTH = 0.05
"""Of b, where the inputs span 2. Narrower rules would magnify the inputs' rounding."""


def overlap_widths(centres: Floats, overlap: float) -> Floats:
    """Return each rule's b: `overlap` times the distance to the nearest other centre."""
    if len(centres) == 1:
        return np.ones(1)
    apart = cdist(centres, centres)
    np.fill_diagonal(apart, np.inf)
    return np.maximum(overlap * apart.min(axis=1), LEAST_WIDTH)


def direct_weights(
    features: Floats, targets: Floats, centres: Floats, widths: Floats, shrinkages: Sequence[float]
) -> list[Rules]:
    """Return the rules with these premises and least-squares consequents, for each shrinkage."""

    def strengths_of(block: Floats) -> Floats:
        return fire(np.ascontiguousarray(block.T), centres, widths)[0].T

    path = fit_consequents(features, targets, centres, strengths_of, shrinkages)
    return [Rules(centres, widths, consequents) for consequents in path]


def fit_pi_sigma(
    features: Floats,
    targets: Floats,
    n_rules: int,
    shrinkages: Sequence[float],
    *,
    overlap: float,
    max_steps: int,
    seed: int,
) -> list[Rules]:
    """Return a network for each shrinkage. Its rules are round where the features span [-1, 1].

    Premises come from a sample of many rows, and consequents from all of them.
    """
    half_spans = np.ptp(features, axis=0) / 2
    half_spans[half_spans == 0] = 1.0
    rows = sample_rows(len(features), REFINED_ROWS, seed)
    sample = features[rows], targets[rows]
    unit_centres = kmeans_centres(sample[0] / half_spans, n_rules, seed)
    # exp(-d^2 / b^2) is a Gaussian with the deviation b / sqrt(2).
    widths = np.outer(overlap_widths(unit_centres, overlap) / np.sqrt(2), half_spans)
    centres = unit_centres * half_spans
    if max_steps == 0 or len(centres) == 1:
        return direct_weights(features, targets, centres, widths, shrinkages)

    path = []
    starts = direct_weights(*sample, centres, widths, shrinkages)
    for start, shrinkage in zip(starts, shrinkages, strict=True):
        refinement = Refinement.with_tied_widths(start)
        refinement.refine(*sample, shrinkage, max_steps)
        rules = refinement.model
        if len(rows) < len(features):
            (rules,) = direct_weights(features, targets, rules.centres, rules.widths, [shrinkage])
        path.append(rules)
    return path
