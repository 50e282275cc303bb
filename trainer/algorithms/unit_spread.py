"""Learns how units differ: a linear mixed model, whose terms are chosen by marginal likelihood."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.stats import chi2

from sensorkiln.algorithms.unit_trims import Points, Shared, Tangent, Terms, normal_equations
from sensorkiln.arrays import Floats

TERMS_PER_OUTPUT = 4
MAX_CROSSED_INPUTS = 8
"""With more inputs than this, no term adds one input to another."""
EM_STEPS = 20
LEAST_DEVIATION = 1e-6
WORTHWHILE = 0.01
"""The log-likelihood per point that a term must add: about 1 % of the RMS error."""
CONFIDENCE = 0.8


@dataclass(frozen=True)
class Spread:
    terms: Terms
    covariance: Floats
    noise: Floats
    coefficients: Floats
    """Each unit's posterior mean."""
    log_likelihood: float

    def for_new_units(self) -> Floats:
        """Return a covariance that errs on the wide side, the more so the fewer the units."""
        n_units, n_terms = self.coefficients.shape
        trust = n_units / (n_units + n_terms)
        shrunk = self.covariance * np.where(np.eye(n_terms), 1, trust)
        return (shrunk + shrunk.T) / 2 * n_units / chi2.ppf(1 - CONFIDENCE, n_units - 1)


def learn_spread(shared: Shared, points: Points, max_terms: int) -> Spread:
    """Choose terms around the raw points, and once more around the points as those trim them."""
    n_inputs, n_outputs = points.inputs.shape[1], points.targets.shape[1]
    candidates = _candidates(n_inputs, n_outputs)
    changes = np.zeros((len(points.units), n_inputs + n_outputs))
    for _ in range(2):
        tangent = Tangent.at(shared, points, changes, range(n_inputs))
        spread = _select(tangent, candidates, min(max_terms, TERMS_PER_OUTPUT * n_outputs))
        changes = spread.terms.changes(points, spread.coefficients)
    return _estimate(Tangent.at(shared, points, changes, spread.terms.targets), spread.terms)


def _candidates(n_inputs: int, n_outputs: int) -> Terms:
    pairs = [
        (target, source)
        for target in range(n_inputs + n_outputs)
        for source in range(-1, n_inputs)
        if n_inputs <= MAX_CROSSED_INPUTS or target >= n_inputs or source in (-1, target)
    ]
    return Terms(*np.array(pairs).T)


def _select(tangent: Tangent, candidates: Terms, max_terms: int) -> Spread:
    """Add the best term while it pays, and then try to exchange each for another."""

    @cache
    def estimate(chosen: frozenset[int]) -> Spread:
        return _estimate(tangent, candidates[sorted(chosen)])

    def extended(chosen: frozenset[int]) -> frozenset[int]:
        trials = [chosen | {new} for new in range(len(candidates.targets)) if new not in chosen]
        return max(trials, key=lambda trial: estimate(trial).log_likelihood)

    units = tangent.points.units
    chosen = extended(frozenset())
    while len(chosen) < min(max_terms, len(candidates.targets)):
        larger = extended(chosen)
        # BIC for the covariance's new row, and the price of having picked among candidates.
        price = len(larger) / 2 * np.log(units.max() + 1) + np.log(len(candidates.targets))
        gain = estimate(larger).log_likelihood - estimate(chosen).log_likelihood
        if gain < max(price, WORTHWHILE * len(units)):
            break
        chosen = larger
        for term in sorted(chosen):
            chosen = extended(chosen - {term})
    return estimate(chosen)


def _estimate(tangent: Tangent, terms: Terms) -> Spread:
    """Maximise the marginal likelihood over the covariance and the noise, by EM."""
    n_points, n_units = len(tangent.residuals), int(tangent.points.units.max()) + 1
    grams, pulls = tangent.moments(terms, n_units)
    squares = (tangent.residuals**2).sum(axis=0)
    floor = LEAST_DEVIATION**2

    # Start as if each term alone made all of the error, but no wider than the data themselves.
    noise = np.sqrt(squares / n_points + floor)
    strengths = np.einsum("uokk,o->k", grams, noise**-2) / n_points
    covariance = np.diag(1 / (1 + strengths))
    for _ in range(EM_STEPS):
        precision, pull = normal_equations(grams, pulls, covariance, noise)
        doubts = np.linalg.inv(precision)
        means = np.einsum("ukl,ul->uk", doubts, pull)
        log_likelihood = -0.5 * (
            2 * n_points * np.log(noise).sum()
            + (squares / noise**2).sum()
            - (means * pull).sum()
            + np.linalg.slogdet(precision)[1].sum()
            + n_units * np.linalg.slogdet(covariance)[1]
        )
        products = doubts + means[:, :, None] * means[:, None]
        explained = 2 * np.einsum("uok,uk->o", pulls, means)
        explained -= np.einsum("uokl,ukl->o", grams, products)
        noise = np.sqrt(np.maximum((squares - explained) / n_points, floor))
        covariance = products.mean(axis=0) + floor * np.eye(len(strengths))
    return Spread(terms, covariance, noise, means, float(log_likelihood))
