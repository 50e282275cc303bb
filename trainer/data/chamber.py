"""A simulated humidity chamber, with a sensor that reads low in the cold."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sensorkiln.arrays import Floats

NOISE = 0.1
UNITS = {"temperature": "°C", "reading": "%RH", "humidity": "%RH"}


def true_reading(temperature: Floats, humidity: Floats) -> Floats:
    """Return what the simulated sensor reads without noise, in %RH."""
    loss = (0.02 + 0.22 * np.exp(-(temperature + 30) / 22)) * humidity * (0.5 + humidity / 200)
    reading: Floats = humidity - loss + 1.2 * np.sin(np.pi * humidity / 60)
    return reading + 0.02 * (20 - temperature)


def measure(temperatures: ArrayLike, humidities: ArrayLike, seed: int) -> pd.DataFrame:
    """Return one noisy reading at each pair of temperature and humidity."""
    grids = np.meshgrid(np.asarray(temperatures), np.asarray(humidities), indexing="ij")
    temperature, humidity = (grid.ravel().astype(float) for grid in grids)
    noise = np.random.default_rng(seed).normal(0, NOISE, len(humidity))
    reading = true_reading(temperature, humidity) + noise
    return pd.DataFrame({"temperature": temperature, "reading": reading, "humidity": humidity})


def calibration_points(seed: int = 0) -> pd.DataFrame:
    """Return the 144 points from -30 to 40 °C and from 10 to 95 %RH."""
    return measure(np.arange(-30, 41, 10), np.arange(10, 96, 5), seed)


def check_points(seed: int = 1) -> pd.DataFrame:
    """Return 68 points that lie between the calibration points."""
    return measure([-25, -5, 15, 35], np.arange(12.5, 93, 5), seed)
