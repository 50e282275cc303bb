"""A simulated static plant with two dependent inputs and coloured noise on its output."""

import numpy as np
import pandas as pd

from sensorkiln.data.markov_noise import markov_noise

NOISE = 0.05


def record(n_rows: int = 101, seed: int = 0, *, swept: bool = True) -> pd.DataFrame:
    """Return x1, x2, the measured y and `true_y`. x1 sweeps from 1 down to 0, or is random."""
    random = np.random.default_rng(seed)
    x1 = np.linspace(1, 0, n_rows) if swept else random.random(n_rows)
    x2 = 1 - x1**2
    true_y = 0.2 + 0.8 * np.exp(-x1) + 0.4 * np.sin(2 * np.pi * x2)
    y = true_y + markov_noise(n_rows, NOISE, random)
    return pd.DataFrame({"x1": x1, "x2": x2, "y": y, "true_y": true_y})
