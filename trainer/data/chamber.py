"""A simulated humidity chamber, with a sensor that reads low in the cold."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sensorkiln.arrays import Floats

NOISE = 0.1
UNITS = {"temperature": "°C", "reading": "%RH", "humidity": "%RH"}
CALIBRATION_GRID = np.arange(-30, 41, 10), np.arange(10, 96, 5)
CHECK_GRID = np.array([-25, -5, 15, 35]), np.arange(12.5, 93, 5)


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
    return measure(*CALIBRATION_GRID, seed)


def check_points(seed: int = 1) -> pd.DataFrame:
    """Return 68 points that lie between the calibration points."""
    return measure(*CHECK_GRID, seed)


def lot(n_units: int, temperatures: ArrayLike, humidities: ArrayLike, seed: int) -> pd.DataFrame:
    """Measure units that differ in gain, offset and temperature slope, on one grid.

    The seed alone fixes the units, so another grid measures the same ones with other noise.
    """
    grid = measure(temperatures, humidities, seed)
    temperature, humidity = grid["temperature"].to_numpy(), grid["humidity"].to_numpy()
    units = np.random.default_rng(seed).normal((1, 0, 0), (0.015, 1, 0.01), (n_units, 3))
    gain, offset, slope = units.T[:, :, None]
    reading = gain * true_reading(temperature, humidity) + offset + slope * (temperature - 20)
    reading += np.random.default_rng([seed, len(grid)]).normal(0, NOISE, reading.shape)
    frame = pd.concat([grid] * n_units, ignore_index=True).assign(reading=reading.ravel())
    frame.insert(0, "serial", np.repeat([f"U{n:04}" for n in range(n_units)], len(grid)))
    return frame


def pilot_lot(n_units: int = 25, seed: int = 0) -> pd.DataFrame:
    """Return units that were measured at all 144 calibration points."""
    return lot(n_units, *CALIBRATION_GRID, seed)


def production_lot(n_units: int, seed: int = 1) -> pd.DataFrame:
    """Return units that were measured at six points."""
    return lot(n_units, [-20, 30], [20, 55, 90], seed)
