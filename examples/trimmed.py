"""Learn from a simulated pilot lot how humidity sensors differ, and export a trim in integers.

Usage: python examples/trimmed.py FOLDER
"""

import sys

import sensorkiln
from sensorkiln.data import chamber

model = sensorkiln.fit(
    chamber.pilot_lot(12).round(3),
    "humidity",
    unit="serial",
    method="ts",
    settings={"n_rules": 4},
    arithmetic="fixed",
    units=chamber.UNITS,
    resolutions={"temperature": 0.01, "reading": 0.01, "humidity": 0.01},
    ranges={"humidity": (0, 100)},
)
print(model)
sensorkiln.verify(sensorkiln.export(model, sys.argv[1], name="trimmed"))
