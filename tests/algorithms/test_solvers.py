import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import softmax
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel

from sensorkiln.algorithms.kernels import GaussianKernel, PolynomialKernel, pivoted_cholesky
from sensorkiln.algorithms.projection import supervised_projection
from sensorkiln.algorithms.ridge import Moments, predict_path, ridge_path
from sensorkiln.algorithms.rule_refinement import SHARED_PULL, START_WIDTH, Refinement
from sensorkiln.algorithms.scaling import standardise


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_standardise_survives_extreme_and_nearly_constant_columns(rng):
    x = rng.normal(size=50)
    flicker = np.where(x > 0, 0.3, 0.1 + 0.2)
    scaled, _, spreads = standardise(np.column_stack([x * 1e200, x * 1e-200, flicker]))
    expected = (x - x.mean()) / x.std()
    np.testing.assert_allclose(scaled, np.column_stack([expected, expected, 0 * x]), atol=1e-12)
    np.testing.assert_allclose(spreads[:2], [x.std() * 1e200, x.std() * 1e-200])


def test_ridge_path_over_several_blocks_matches_scikit_learn(rng):
    X, Y = rng.normal(1, 1, (5000, 60)), rng.normal(3, 1, (5000, 2))
    penalties = np.array([0.1, 1e4])
    expected = [Ridge(penalty).fit(X, Y).predict(X) for penalty in penalties]
    found = predict_path(ridge_path(Moments.of(X, Y), penalties), X)
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_pivoted_cholesky_reproduces_the_kernel_and_stops_at_its_rank(rng):
    X = rng.normal(size=(200, 2))
    basis, features = pivoted_cholesky(GaussianKernel(np.full(2, 2.0)), X, 200, seed=0)
    assert len(basis.vectors) < 100
    np.testing.assert_allclose(features @ features.T, rbf_kernel(X, gamma=1 / 8), atol=1e-8)
    np.testing.assert_allclose(basis.features(X), features, atol=1e-6)
    cubics, _ = pivoted_cholesky(PolynomialKernel(1.0, 3), X, 200, seed=0)
    assert len(cubics.vectors) == 10


def test_projection_is_white_and_holds_the_linear_fit_and_the_pls_scores(rng):
    X = standardise(rng.normal(size=(500, 30)) @ rng.normal(size=(30, 30)))[0]
    y = standardise(X @ rng.normal(size=(30, 1)))[0]
    features = X @ supervised_projection(X, y, 4).T
    np.testing.assert_allclose(features.T @ features / 500, np.eye(4), atol=1e-8)
    np.testing.assert_allclose(features[:, :1], y, atol=1e-3)
    scores = PLSRegression(3, scale=False).fit(X, y).transform(X)
    assert LinearRegression().fit(features, scores).score(features, scores) > 1 - 1e-9


def test_refinement_ends_where_scipy_finds_nothing_to_gain(rng):
    X = rng.normal(size=(300, 2))
    Y = np.column_stack([np.tanh(2 * X[:, 0]), np.abs(X.sum(axis=1))])
    Y += 0.1 * rng.normal(size=Y.shape)
    start = np.array([[-1.0, -0.5], [1.0, 0.5]])
    refinement = Refinement(start, n_inputs=2, n_targets=2)
    for _ in range(10):
        refinement.refine(X, Y, shrinkage=10, max_steps=20)
    rules = refinement.model
    pull = np.sqrt(10 * np.mean((rules.predict(X) - Y) ** 2))

    def residuals(flat):
        centres, log_widths = flat[:8].reshape(2, 2, 2)
        own, shared = flat[8:20].reshape(2, 2, 3), flat[20:].reshape(2, 1, 3)
        apart = (X[:, None] - centres) / np.exp(log_widths)
        strengths = softmax(-0.5 * (apart**2).sum(axis=2), axis=1)
        outputs = np.einsum("nr,trf,nf->nt", strengths, own, np.column_stack([X, np.ones(300)]))
        widened = log_widths - np.log(START_WIDTH)
        held = [centres - start, widened, own - shared, np.sqrt(SHARED_PULL) * shared]
        return np.concatenate([(outputs - Y).ravel(), *(pull * part.ravel() for part in held)])

    parts = [rules.centres, np.log(rules.widths), rules.consequents, rules.consequents.mean(axis=1)]
    found = np.concatenate([part.ravel() for part in parts])
    assert (residuals(found) ** 2).sum() / 2 < 1.0001 * least_squares(residuals, found).cost
