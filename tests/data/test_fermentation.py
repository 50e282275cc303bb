"""The simulated fermentation."""

import numpy as np
import pytest
from scipy.integrate import quad

from sensorkiln.data.fermentation import ASSAYS, ONLINE, batches, true_batch


def steady(stirring):
    return true_batch(100, 0.5, 0.15, np.full(49, stirring), np.full(49, 0.2))


def test_sugar_ends_as_ethanol_and_biomass():
    np.testing.assert_allclose(steady(150).iloc[-1][list(ASSAYS)], [45, 0, 8.5], atol=0.05)


def test_with_ample_oxygen_the_growth_law_gives_the_time_taken():
    def hours_per_gram(biomass):
        used = (biomass - 0.5) / 0.08
        return 1 / (0.15 * (100 - used) / (115 - used) * (1 - used / 200) * 100 / 110 * biomass)

    assert quad(hours_per_gram, 0.5, steady(1e6).biomass[20])[0] == pytest.approx(20, rel=1e-4)


def test_stirring_brings_oxygen_and_speeds_growth():
    assert (steady(180).iloc[15] > steady(120).iloc[15])[["oxygen", "biomass"]].all()


def test_ten_distinct_batches_follow_from_the_seed():
    frame = batches()
    assert frame.groupby("batch").size().tolist() == [49] * 10
    assert (frame[[*ONLINE, *ASSAYS]] >= 0).all(axis=None)
    assert frame[frame.hour == 24].sugar.std() > 2
    assert frame.equals(batches())
