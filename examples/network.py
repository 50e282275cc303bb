"""Calibrate a simulated humidity sensor with one of `auto`'s small networks, in integers.

Usage: python examples/network.py FOLDER
"""

import sys

import sensorkiln
from sensorkiln.data import chamber

model = sensorkiln.fit(
    chamber.calibration_points().round(3),
    "humidity",
    settings={"recipe": "network(size=8,shrinkage=2)"},
    split="shuffle",
    units=chamber.UNITS,
    arithmetic="fixed",
)
print(model)
sensorkiln.verify(sensorkiln.export(model, sys.argv[1], name="network"))
