import numpy as np

from tests import formulas
from tests.random_models import random_model


def recording(model, n_rows):
    signals = model.record.interface.inputs
    low, high = np.array([(signal.low, signal.high) for signal in signals]).T
    return np.random.default_rng(0).uniform(low, high, (n_rows, len(signals)))


def test_each_tap_reads_its_own_lag():
    model = random_model("everything", "float64", limited=False)
    table = recording(model, 20)
    taps = model.record.interface.taps
    by_hand = [[table[row - tap.lag, tap.signal] for tap in taps] for row in range(3, 20)]
    outputs, status = model.predict(table, return_status=True)
    assert list(status) == [8, 8, 8] + [0] * 17
    np.testing.assert_allclose(outputs[3:], formulas.evaluate(model.record.plan, by_hand), 1e-10)


def test_an_invalid_sample_costs_only_the_steps_that_could_need_it():
    model = random_model("everything", limited=False)
    table = recording(model, 16)
    clean = model.predict(table)
    table[5, 1] = np.inf  # an input with lags 0 and 2
    table[10, 0] = np.nan  # the target, with lags 1 and 3
    outputs, status = model.predict(table, return_status=True)
    assert list(status) == [8, 8, 8, 0, 0, 1, 8, 8, 0, 0, 0, 1, 8, 8, 0, 0]
    assert np.array_equal(outputs[status == 0], clean[status == 0])
