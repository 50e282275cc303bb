"""Training a layer of neurons. All data here is simulated."""

import numpy as np
from scipy.optimize import approx_fprime

from sensorkiln.algorithms.network import NetworkRefinement
from sensorkiln.arrays import rms


def saturating(n_rows, seed):
    inputs = np.random.default_rng(seed).normal(size=(n_rows, 3))
    return inputs, np.tanh(inputs @ [[1.0, 0.2], [-0.5, 0.8], [0.0, 0.6]])


def trained(inputs, targets, shrinkages, n_neurons=6):
    refinement = NetworkRefinement(inputs, n_neurons, targets.shape[1], seed=0)
    for shrinkage in shrinkages:
        refinement.refine(inputs, targets, shrinkage, 20)
    return refinement


def test_the_descent_is_the_numerical_gradient():
    inputs, targets = saturating(40, 0)
    refinement = trained(inputs, targets, [3000])
    _, descent = refinement._normal_equations(inputs.T, targets)
    slopes = approx_fprime(
        refinement._parameters, refinement._squared_error, 1e-8, inputs.T, targets
    )
    assert np.abs(descent).max() > 0.1
    np.testing.assert_allclose(descent, -slopes / 2, atol=1e-4)


def test_two_targets_are_learned_and_stay_level_beyond_the_rows():
    inputs, targets = saturating(300, 0)
    noisy = targets + np.random.default_rng(1).normal(0, 0.05, targets.shape)
    network = trained(inputs, noisy, [300, 50, 10]).model
    fresh, truth = saturating(1000, 2)
    assert rms(network.predict(fresh) - truth).max() < 0.03
    assert np.abs(network.predict(3 * fresh)).max() < 2
