"""Coloured noise from a two-state Markov chain."""

import numpy as np

from sensorkiln.arrays import Floats

PERSISTENCE = 0.8


def markov_noise(n_rows: int, amplitude: float, random: np.random.Generator) -> Floats:
    """Return values of +amplitude or -amplitude. Each repeats the last with probability 0.8."""
    flips = np.where(random.random(n_rows) < PERSISTENCE, 1.0, -1.0)
    return amplitude * random.choice([-1.0, 1.0]) * np.cumprod(flips)
