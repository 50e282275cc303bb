"""Small simulated lots of humidity sensors, and a model of their pilot lot."""

from functools import cache

import numpy as np

import sensorkiln
from sensorkiln.data import chamber


def simulated_lot(serials):
    return chamber.production_lot(len(serials)).assign(serial=np.repeat(list(serials), 6))


@cache
def pilot_model():
    pilot = chamber.lot(20, range(-30, 41, 14), range(10, 96, 12), seed=0)
    return sensorkiln.fit(pilot, "humidity", unit="serial", method="ts", settings={"n_rules": 4})
