"""Correct a simulated radiosonde's humidity with a pi-sigma network of ten rules, in integers.

Usage: python examples/pi_sigma.py FOLDER
"""

import sys

import sensorkiln
from sensorkiln.data import chamber

model = sensorkiln.fit(
    chamber.calibration_points().round(3),
    "humidity",
    method="pi-sigma",
    settings={"n_rules": 10},
    split="shuffle",
    arithmetic="fixed",
    resolutions={"humidity": 0.01},
    ranges={"humidity": (0, 100)},
    units=chamber.UNITS,
)
print(model)
sensorkiln.verify(sensorkiln.export(model, sys.argv[1], name="pi_sigma"))
