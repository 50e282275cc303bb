"""Estimate a simulated pump's flow from speed and head, with a small LS-SVM in integers.

Usage: python examples/pump_flow.py FOLDER
"""

import sys

import numpy as np
import pandas as pd

import sensorkiln

random = np.random.default_rng(0)
speed = random.uniform(2200, 3000, 200)
head = random.uniform(5, 18, 200)
# The pump's curve is head = 40 (speed / 3000)^2 - 0.05 flow^2.
flow = np.sqrt((40 * (speed / 3000) ** 2 - head) / 0.05) + random.normal(0, 0.1, 200)

model = sensorkiln.fit(
    pd.DataFrame({"speed": speed, "head": head, "flow": flow}).round(2),
    "flow",
    method="lssvm",
    settings={"max_vectors": 16},
    split="shuffle",
    arithmetic="fixed",
    resolutions={"speed": 0.01, "head": 0.01, "flow": 0.001},
    units={"speed": "rpm", "head": "m", "flow": "m3/h"},
)
print(model)
sensorkiln.verify(sensorkiln.export(model, sys.argv[1], name="pump_flow"))
