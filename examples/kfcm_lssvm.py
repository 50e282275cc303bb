"""Estimate ethanol, sugar and biomass in a simulated fermenter, with an LS-SVM per phase.

Usage: python examples/kfcm_lssvm.py FOLDER
"""

import sys

import sensorkiln
from sensorkiln.data import fermentation

model = sensorkiln.fit(
    fermentation.batches(),
    list(fermentation.ASSAYS),
    list(fermentation.ONLINE),
    method="kfcm-lssvm",
    settings={"max_vectors": 16},
    group="batch",
    units=fermentation.UNITS,
)
print(model)
sensorkiln.verify(sensorkiln.export(model, sys.argv[1], name="kfcm_lssvm"))
