"""Predict a simulated nonlinear plant one step ahead, with six swarm-tuned rules in integers.

Usage: python examples/smpso_ts.py FOLDER
"""

import sys

import numpy as np

import sensorkiln
from sensorkiln.data.rational_plant import simulate

rows = simulate()[["u", "y"]]
rows["y"] += np.random.default_rng(0).normal(0, 0.005, len(rows))

model = sensorkiln.fit(
    rows,
    "y",
    ["u@1", "y@1,2"],
    method="smpso-ts",
    settings={"n_rules": 6},
    feedback="measured",
    arithmetic="fixed",
)
print(model)
sensorkiln.verify(sensorkiln.export(model, sys.argv[1], name="smpso_ts"))
