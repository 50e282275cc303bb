"""Predict a simulated heater one step ahead from past power and temperature, in float64.

Usage: python examples/heater.py FOLDER
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import sensorkiln

random = np.random.default_rng(0)
power = np.repeat(random.uniform(0, 500, 40), 10)
# A second-order plant whose input takes two steps to arrive.
rise = lfilter([0, 0, 0.008, 0.004], [1, -1.2, 0.3], power)
temperature = 20 + rise + random.normal(0, 0.05, len(power))

model = sensorkiln.fit(
    pd.DataFrame({"power": power, "temperature": temperature}).round(2),
    "temperature",
    ["power@2,3", "temperature@1,2"],
    method="linear",
    feedback="measured",
    arithmetic="float64",
    units={"power": "W", "temperature": "°C"},
)
print(model.rules(), model, sep="\n")
sensorkiln.verify(sensorkiln.export(model, sys.argv[1], name="heater"))
