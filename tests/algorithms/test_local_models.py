"""Consequents, and the pi-sigma network that starts from them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression

from sensorkiln.algorithms.local_models import fit_consequents, orthogonal_least_squares
from sensorkiln.algorithms.pi_sigma import fit_pi_sigma, overlap_widths


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_all_terms_give_least_squares(rng):
    X, Y = rng.normal(size=(40, 7)), rng.normal(size=(40, 2))
    weights = orthogonal_least_squares(X.T @ X, X.T @ Y, 0)
    np.testing.assert_allclose(weights, np.linalg.lstsq(X, Y)[0], atol=1e-12)


def test_terms_are_those_of_forward_selection(rng):
    X = rng.normal(size=(60, 9)) + rng.normal(size=(60, 1))
    y, rows = X @ rng.normal(size=9), np.arange(60)
    weights = orthogonal_least_squares(X.T @ X, X.T @ y[:, None], 40)[:, 0]
    count, plain = np.count_nonzero(weights), LinearRegression(fit_intercept=False)
    assert 1 < count < 9
    forward = SequentialFeatureSelector(plain, n_features_to_select=count, cv=[(rows, rows)])
    kept = forward.fit(X, y).get_support()
    np.testing.assert_allclose(weights[kept], plain.fit(X[:, kept], y).coef_)


def test_forced_terms_stay_and_a_repeated_term_is_passed_over(rng):
    X = rng.normal(size=(30, 3))[:, [0, 1, 2, 2]]
    y = X @ [[1e-3], [1e-3], [1], [1]]
    assert np.count_nonzero(orthogonal_least_squares(X.T @ X, X.T @ y, 1)) == 1
    weights = orthogonal_least_squares(X.T @ X, X.T @ y, 1, n_forced=2)
    np.testing.assert_allclose(weights[:, 0], [1e-3, 1e-3, 2, 0], atol=1e-12)


@pytest.mark.parametrize("orthogonal", [False, True])
def test_known_consequents_are_recovered(rng, orthogonal):
    X, centres = rng.uniform(-2, 2, (300, 2)), np.array([[-1, 0], [1, 1], [1, -1.0]])
    known = rng.normal(size=(2, 3, 3))

    def strengths(rows):
        return softmax(-cdist(rows, centres, "sqeuclidean"), axis=1)

    Y = np.einsum("nr,trf,nf->nt", strengths(X), known, np.column_stack([X, np.ones(300)]))
    free, firm = fit_consequents(X, Y, centres, strengths, [0.1, 1e9], orthogonal=orthogonal)
    np.testing.assert_allclose(free, known, atol=1e-4)
    np.testing.assert_allclose(firm, firm[:, [0, 0, 0]], atol=1e-4)


def test_widths_follow_the_nearest_other_centre():
    centres = np.array([[0, 0], [3, 4], [3, 5.0]])
    np.testing.assert_allclose(overlap_widths(centres, 1.5), [7.5, 1.5, 1.5])


def test_direct_weights_are_the_pseudo_inverse_and_refinement_improves_on_them(rng):
    unit = np.vstack([rng.uniform(-1, 1, (200, 2)), [-1, -1], [1, 1]])
    X, y = unit * [1, 3], np.sin(3 * unit[:, :1]) * unit[:, 1:]
    (direct,), (refined,) = (
        fit_pi_sigma(X, y, 5, [1e-6], overlap=1.2, max_steps=steps, seed=0) for steps in (0, 20)
    )
    centres = direct.centres / [1, 3]
    strengths = softmax(-((cdist(unit, centres) / overlap_widths(centres, 1.2)) ** 2), axis=1)
    design = np.hstack([strengths, strengths * unit[:, :1], strengths * unit[:, 1:]])
    np.testing.assert_allclose(direct.predict(X), design @ np.linalg.pinv(design) @ y, atol=1e-4)

    assert np.std(refined.predict(X) - y) < 0.5 * np.std(direct.predict(X) - y)
    assert np.abs(refined.centres - direct.centres).max() > 0.05
    assert np.abs(refined.widths - direct.widths).max() > 0.05
    np.testing.assert_allclose(refined.widths[:, 1], 3 * refined.widths[:, 0])
