"""A simulated stirred tank in which a strong base neutralises a weak acid."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from sensorkiln.arrays import Floats
from sensorkiln.data.markov_noise import markov_noise

VOLUME_L = 1000.0
ACID_FLOW_L_MIN = 81.0
FEED_MOL_L = (0.32, 0.05)
"""Of the acid and the base, each in its own stream."""
ACID_CONSTANT = 1.8e-5
WATER_CONSTANT = 1e-14
BASE_FLOW_L_MIN = 515.0
BASE_SWING_L_MIN = 51.5
SAMPLE_MIN = 0.2
NOISE = 0.2
UNITS = {"base_flow": "l/min"}


def steady_contents(base_flow: float) -> Floats:
    """Return the concentrations of acid and base at which the tank settles, in mol/l."""
    flows = np.array([ACID_FLOW_L_MIN, base_flow])
    return flows * FEED_MOL_L / flows.sum()


def ph_of(acid: float, base: float) -> float:
    """Return the pH at which the charges balance."""

    def charge(ph: float) -> float:
        hydrogen: float = 10.0**-ph
        anions = acid * ACID_CONSTANT / (ACID_CONSTANT + hydrogen) + WATER_CONSTANT / hydrogen
        return base + hydrogen - anions

    return float(brentq(charge, 0, 14))


def record(n_rows: int = 301, seed: int = 0) -> pd.DataFrame:
    """Return the measured `ph`, `true_ph`, and the `base_flow` that is held until the next row."""
    random = np.random.default_rng(seed)
    base_flow = BASE_FLOW_L_MIN + BASE_SWING_L_MIN * random.uniform(-1, 1, n_rows)
    contents, true_ph = steady_contents(BASE_FLOW_L_MIN), np.empty(n_rows)
    for row, flow in enumerate(base_flow):
        true_ph[row] = ph_of(*contents)
        steady = steady_contents(flow)
        kept = np.exp(-SAMPLE_MIN * (ACID_FLOW_L_MIN + flow) / VOLUME_L)
        contents = steady + kept * (contents - steady)
    ph = true_ph + markov_noise(n_rows, NOISE, random)
    return pd.DataFrame({"base_flow": base_flow, "ph": ph, "true_ph": true_ph})
