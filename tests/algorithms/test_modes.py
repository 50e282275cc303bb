"""Finding, fitting and selecting modes. All data here is simulated."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from sensorkiln.algorithms.kernel_choice import fit_local_model
from sensorkiln.algorithms.mode_selectors import best_forgetting, place_exemplars, track_modes
from sensorkiln.algorithms.modes import affinity_clusters


def test_affinity_propagation_finds_blobs_beyond_its_sample():
    points, blobs = make_blobs(
        2000, centers=[[0, 0], [9, 0], [0, 9]], cluster_std=0.3, random_state=0
    )
    assert adjusted_rand_score(blobs, affinity_clusters(points, seed=0)) == 1
    with pytest.warns(ConvergenceWarning, match="affinity propagation"):
        affinity_clusters(points, seed=0, max_rounds=3)


@pytest.mark.parametrize(
    ("curve", "kernel"),
    [
        (lambda x: 0.8 * x, "linear"),
        (lambda x: x**3 / 3, "polynomial"),
        (lambda x: np.sin(3 * x), "gaussian"),
    ],
)
def test_the_kernel_suits_the_curve(curve, kernel):
    random = np.random.default_rng(0)
    x = random.uniform(-1.7, 1.7, (200, 1))
    y = curve(x) + random.normal(0, 0.02, x.shape)
    fitted = fit_local_model(x, y, ["linear", "polynomial", "gaussian"], 64, seed=0)
    assert fitted.kernel == kernel
    assert np.abs(fitted.model.predict(x) - curve(x)).max() < 0.03


@pytest.mark.parametrize(
    ("region", "most", "share"),
    [(lambda z: z @ [1, 2] > 0.7, 2, 0.985), (lambda z: (z**2).sum(axis=1) > 1.2, 16, 0.95)],
)
def test_few_exemplars_draw_the_border(region, most, share):
    inputs, fresh = np.random.default_rng(0).normal(size=(2, 800, 2))
    modes = region(inputs).astype(int)
    exemplars = place_exemplars(inputs, modes, np.eye(2)[modes], seed=0)
    assert len(exemplars.points) <= most
    assert np.mean(exemplars.select(fresh) == region(fresh)) > share


def test_tracking_lags_a_switch_by_its_memory():
    predictions = np.tile([[0.0], [1.0]], (20, 1, 1))
    targets = np.repeat([[0.0], [1.0]], 10, axis=0)
    assert track_modes(predictions, targets, 0).argmax() == 11
    # The old mode's lead halves in ln(2) / ln(1 / 0.8) = 3.1 steps, less for its short start.
    assert track_modes(predictions, targets, 0.8).argmax() == 13


def test_noise_calls_for_a_longer_memory():
    predictions = np.tile([[0.0], [1.0]], (2000, 1, 1))
    clean = (np.arange(2000) // 200 % 2.0)[:, None]
    noisy = clean + np.random.default_rng(0).normal(0, 0.7, clean.shape)
    assert best_forgetting(predictions, clean) == 0
    assert best_forgetting(predictions, noisy) >= 0.6
