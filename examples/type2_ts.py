"""Predict the pH of a simulated tank one step ahead with three type-2 rules.

Usage: python examples/type2_ts.py FOLDER
"""

import sys

import sensorkiln
from sensorkiln.data import ph_tank

model = sensorkiln.fit(
    ph_tank.record().round(3),
    "ph",
    ["base_flow@1", "ph@1"],
    method="type2-ts",
    settings={"n_rules": 3},
    feedback="measured",
    units=ph_tank.UNITS,
)
print(model)
sensorkiln.verify(sensorkiln.export(model, sys.argv[1], name="type2_ts"))
