"""Find the three modes of a simulated plant, and track them from past measurements.

Usage: python examples/switched_lssvm.py FOLDER
"""

import sys

import sensorkiln
from sensorkiln.data.switched import switched_arx

model = sensorkiln.fit(
    switched_arx().round(4),
    "y",
    ["y@1", "u@1"],
    method="switched-lssvm",
    settings={"selector": "residual"},
    feedback="measured",
)
print(model.rules(), model, sep="\n")
sensorkiln.verify(sensorkiln.export(model, sys.argv[1], name="switched_lssvm"))
