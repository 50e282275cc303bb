"""Calibrate a simulated humidity sensor with Takagi-Sugeno rules, in float32.

Usage: python examples/humidity.py FOLDER
"""

import sys

import sensorkiln
from sensorkiln.data import chamber

model = sensorkiln.fit(
    chamber.calibration_points().round(3),
    "humidity",
    method="ts",
    split="shuffle",
    units=chamber.UNITS,
    ranges={"humidity": (0, 100)},
)
print(model.rules(), model, sep="\n")
sensorkiln.verify(sensorkiln.export(model, sys.argv[1], name="humidity"))
