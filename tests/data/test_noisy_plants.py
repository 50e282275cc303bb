"""The simulated curve and pH tank, and the noise on their outputs."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from sensorkiln.data import ph_tank, wavy_curve
from sensorkiln.data.markov_noise import markov_noise


def test_noise_has_two_levels_and_keeps_one_four_times_in_five():
    noise = markov_noise(20_000, 0.2, np.random.default_rng(0))
    assert set(noise) == {-0.2, 0.2}
    assert np.mean(noise[1:] == noise[:-1]) == pytest.approx(0.8, abs=0.01)


def test_curve_sweeps_between_known_values():
    table = wavy_curve.record()
    np.testing.assert_allclose(table.true_y[[0, 50, 100]], [0.49430, 0.28522, 1.0], atol=1e-5)
    np.testing.assert_allclose(abs(table.y - table.true_y), 0.05)
    assert abs(wavy_curve.record(swept=False).x1.autocorr()) < 0.3


@pytest.mark.parametrize(("flow", "ph"), [(463.5, 5.67), (515, 6.93), (566.5, 11.57)])
def test_steady_ph(flow, ph):
    assert ph_tank.ph_of(*ph_tank.steady_contents(flow)) == pytest.approx(ph, abs=0.01)


def test_tank_follows_its_mass_balances():
    def rates(_, contents, flow):
        return (np.array([81 * 0.32, flow * 0.05]) - (81 + flow) * contents) / 1000

    table, contents = ph_tank.record(20), ph_tank.steady_contents(515)
    for flow, ph in zip(table.base_flow, table.true_ph, strict=True):
        assert ph_tank.ph_of(*contents) == pytest.approx(ph, abs=1e-4)
        contents = solve_ivp(rates, (0, 0.2), contents, args=[flow], rtol=1e-11, atol=1e-14).y[
            :, -1
        ]
