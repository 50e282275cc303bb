"""Methods that compare rows with rows must not need memory for every pair."""

import tracemalloc

import numpy as np
import pytest

from sensorkiln.algorithms.modes import affinity_clusters
from sensorkiln.estimators.registry import make_estimator

N_ROWS = 500_000
MAX_BYTES = 400 * N_ROWS


@pytest.fixture
def bounded_memory():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1] < MAX_BYTES
    tracemalloc.stop()


@pytest.mark.parametrize("method", ["lssvm", "kfcm-lssvm", "switched-lssvm"])
def test_kernel_methods_fit_500_000_rows(method, bounded_memory):
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (N_ROWS, 1))
    y = np.sin(2 * X[:, 0]) + random.normal(0, 0.05, N_ROWS)
    fitted = make_estimator(method, {}, cv=2, seed=0).fit(X, y)
    assert bounded_memory()
    assert np.std(fitted.predict(X[:2000]) - y[:2000]) < 0.06


def test_affinity_propagation_labels_500_000_rows(bounded_memory):
    random = np.random.default_rng(0)
    blob = random.integers(3, size=N_ROWS)
    labels = affinity_clusters(9 * np.eye(3)[blob] + random.normal(0, 0.3, (N_ROWS, 3)), seed=0)
    assert bounded_memory()
    assert len(np.unique(labels)) == len(np.unique(3 * labels + blob)) == 3
