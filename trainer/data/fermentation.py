"""A simulated batch fermentation of sugar to ethanol, with four online signals and three assays.

Growth follows Monod's law, slowed by ethanol and by a lack of oxygen. Acid from growth lowers the
pH, and dissolved oxygen balances uptake against a transfer that rises with stirring and air.
"""

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

from sensorkiln.arrays import Floats

HOURS = np.arange(49.0)
BIOMASS_YIELD, ETHANOL_YIELD = 0.08, 0.45
"""Grams per gram of sugar."""
ONLINE = ("oxygen", "ph", "stirring", "air")
ASSAYS = ("ethanol", "sugar", "biomass")
UNITS = {"oxygen": "%", "stirring": "rpm", "air": "l/min", **dict.fromkeys(ASSAYS, "g/l")}
NOISE = {"oxygen": 0.5, "ph": 0.01, "stirring": 0.5, "air": 0.002}
ASSAY_NOISE = 0.01
"""As a share of the value."""


def true_batch(
    sugar: float, inoculum: float, growth_rate: float, stirring: Floats, air: Floats
) -> pd.DataFrame:
    """Return a batch without noise, from its start in g/l, top rate in 1/h and hourly settings."""
    transfer = 30 * (stirring / 150) ** 2 * np.sqrt(air / 0.2)

    def state(hour: Floats | float, biomass: Floats) -> dict[str, Floats]:
        used = np.minimum((biomass - inoculum) / BIOMASS_YIELD, sugar)
        left, ethanol = sugar - used, ETHANOL_YIELD * used
        activity = left / (left + 15) * (1 - ethanol / 90)
        supply = np.interp(hour, HOURS, transfer)
        oxygen = 100 * supply / (supply + biomass * (2 + 20 * activity))
        return {
            "oxygen": oxygen,
            "ph": 5.5 - 1.3 * used / (used + 60),
            "ethanol": ethanol,
            "sugar": left,
            "biomass": biomass,
            "growth": growth_rate * activity * oxygen / (oxygen + 10) * biomass,
        }

    path = solve_ivp(
        lambda hour, biomass: state(hour, biomass)["growth"],
        (HOURS[0], HOURS[-1]),
        [inoculum],
        t_eval=HOURS,
        rtol=1e-7,
    )
    columns = {"hour": HOURS, "stirring": stirring, "air": air, **state(HOURS, path.y[0])}
    return pd.DataFrame(columns)[["hour", *ONLINE, *ASSAYS]]


def batches(n_batches: int = 10, seed: int = 0) -> pd.DataFrame:
    """Return noisy hourly rows of batches that differ in charge, vigour and operation."""
    random = np.random.default_rng(seed)
    frames = []
    for number in range(1, n_batches + 1):
        sugar, inoculum, growth_rate = random.normal(1, [0.02, 0.1, 0.05]) * [100, 0.5, 0.15]
        # The operator picks new settings every seven hours.
        stirring = np.repeat(random.uniform(120, 180, 7), 7)
        air = np.repeat(random.uniform(0.18, 0.22, 7), 7)
        frame = true_batch(sugar, inoculum, growth_rate, stirring, air)
        for name, deviation in NOISE.items():
            frame[name] += random.normal(0, deviation, len(frame))
        for name in ASSAYS:
            frame[name] *= random.normal(1, ASSAY_NOISE, len(frame))
        frames.append(frame.assign(batch=number))
    return pd.concat(frames, ignore_index=True)
