"""The clustering and the mixture behind type-2 rules."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning

from sensorkiln.algorithms import type2
from sensorkiln.algorithms.neighbour_clusters import (
    leader_clusters,
    neighbour_centres,
    relative_reach,
)

MEANS = np.array([[0, 0], [1, 0], [0, 1.0]])


def blobs(spread):
    labels = np.repeat([0, 1, 2], [150, 100, 50])
    return MEANS[labels] + np.random.default_rng(0).normal(0, spread, (300, 2)), labels


def densities(mixture, rows):
    pairs = zip(mixture.means, mixture.covariances, strict=True)
    return np.array([multivariate_normal(*pair).pdf(rows) for pair in pairs])


def test_reach_is_the_relative_distance_to_the_neighbours():
    rows = np.array([[0], [1], [3], [7.0]])
    np.testing.assert_allclose(relative_reach(rows, 2), np.array([2, 1.5, 2.5, 5]) / 2.75)


def test_each_row_is_judged_by_its_own_radius():
    centres, counts = leader_clusters(np.array([[0], [1], [2], [3.0]]), np.array([1, 2, 1, 2.0]))
    np.testing.assert_allclose(centres[:, 0], [0.5, 2.5])
    np.testing.assert_array_equal(counts, [2, 2])


@pytest.mark.parametrize(("radius", "most"), [(0.4, 50), (None, 3)])
def test_blobs_are_found(radius, most):
    np.testing.assert_allclose(neighbour_centres(blobs(0.01)[0], radius, most), MEANS, atol=0.01)


def test_a_small_far_cluster_is_dropped():
    rows = blobs(0.01)[0]
    centres = neighbour_centres(np.vstack([rows, rows[:4] + 1]), 0.4, 50)
    np.testing.assert_allclose(centres, MEANS, atol=0.02)


def test_mixture_starts_from_counts_sums_and_sums_of_squares():
    rows, labels = blobs(0.2)
    start, own = type2.cluster_statistics(rows, MEANS, labels, 0.3), rows[labels == 2]
    scatter = own.T @ own / 50 - np.outer(own.sum(axis=0), own.sum(axis=0)) / 50**2
    overall = np.cov(rows.T, bias=True) + 0.01 * np.eye(2)
    np.testing.assert_allclose(start.weights, [1 / 2, 1 / 3, 1 / 6])
    np.testing.assert_allclose(start.covariances[2], scatter + 0.3 * overall)


def test_refined_mixture_is_a_fixed_point_of_em():
    rows, labels = blobs(0.15)
    start = type2.cluster_statistics(rows, MEANS + 0.2, np.roll(labels, 20), 0.05)
    mixture = type2.refine_mixture(rows, start, 0.05)
    shares = mixture.weights[:, None] * densities(mixture, rows)
    shares /= shares.sum(axis=0)
    np.testing.assert_allclose(mixture.weights, shares.mean(axis=1), atol=1e-3)
    np.testing.assert_allclose(mixture.means, MEANS, atol=0.05)
    for share, covariance in zip(shares, mixture.covariances, strict=True):
        own = np.cov(rows.T, aweights=share, bias=True)
        np.testing.assert_allclose(covariance, own + 0.05 * np.cov(rows.T), atol=1.5e-3)


@pytest.mark.parametrize("combine", [np.prod, np.min])
def test_strength_is_the_lesser_of_primary_and_secondary(combine):
    rows, labels = blobs(0.3)
    mixture = type2.cluster_statistics(rows, MEANS, labels, 0.01)
    rules = type2.Type2Rules(MEANS, np.ones((3, 2)), None, None, mixture, combine is np.min)
    primary = combine(np.exp(-0.5 * (rows - MEANS[:, None]) ** 2), axis=2)
    secondary = densities(mixture, rows) / (mixture.weights @ densities(mixture, rows))
    assert 0.2 < np.mean(primary < secondary) < 0.8
    least = np.minimum(primary, secondary)
    np.testing.assert_allclose(rules.strengths(rows).T, least / least.sum(axis=0), atol=1e-12)


def test_unconverged_cmeans_is_reported(monkeypatch):
    monkeypatch.setattr(type2, "fuzzy_cmeans", partial(type2.fuzzy_cmeans, max_rounds=1))
    with pytest.warns(ConvergenceWarning, match="c-means"):
        type2.cluster_rows(*np.hsplit(blobs(0.5)[0], 2), None, 4)
