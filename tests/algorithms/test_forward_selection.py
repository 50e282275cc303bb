import numpy as np
import pytest
from scipy.signal import lfilter

from sensorkiln.algorithms.forward_selection import select_columns


def test_finds_an_effect_without_linear_correlation_in_any_units():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(500, 200))
    target = np.abs(inputs[:, [17]]) + 0.3 * inputs[:, [150]] + random.normal(0, 0.1, (500, 1))
    assert select_columns(inputs, target, 1) == [17]
    assert select_columns(1e9 + inputs * np.logspace(-3, 6, 200), 1e-9 * target, 2) == [17, 150]


def test_gives_up_the_lag_between_two_true_ones():
    random = np.random.default_rng(0)
    signal = lfilter(np.hanning(15), 1, random.normal(size=2000))
    inputs = np.column_stack([np.roll(signal, lag) for lag in range(12)])
    target = inputs[:, [3]] + inputs[:, [7]] + random.normal(0, 0.01, (2000, 1))
    assert select_columns(inputs, target, 1) == [5]
    assert select_columns(inputs, target, 2) == [3, 7]


@pytest.mark.parametrize("count", [2, 5])
def test_copies_switches_and_stuck_columns(count):
    random = np.random.default_rng(0)
    flow, noise = random.normal(size=(2, 300))
    valve = (random.random(300) < 0.05).astype(float)
    inputs = np.column_stack([np.ones(300), flow, 2 * flow, noise, valve, np.zeros(300)])
    chosen = set(select_columns(inputs, np.column_stack([flow, 1e-6 * valve]), count))
    assert len(chosen) == count
    assert 4 in chosen
    assert chosen & {1, 2}
