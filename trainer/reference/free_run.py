"""A model that is fed its own outputs.

Each step needs the one before, which NumPy is slow at. So the steps are cut into stretches that
run side by side, each from a guess at its start. A stretch runs again for as long as the end of
the one before it still changes. A stable model soon forgets the guess, and the result is in any
case that of running step by step.
"""

import numpy as np

from sensorkiln.arrays import Array, Ints, Mask
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.tables import Tables, starting_values
from sensorkiln.reference.predict import predict

STRETCH = 1024


def free_run(
    interface: Interface,
    tables: Tables,
    rows: Array,
    since_restart: Ints,
    ready: Mask,
    outputs: Array,
    status: Array,
) -> None:
    """Fill in the outputs and status of the steps that are ready to predict."""
    targets, sources = np.array(interface.fed_outputs).T
    signals, ages = [tap.signal for tap in interface.taps], np.array(interface.ages)
    start = starting_values(interface, tables)
    seeding = (since_restart > 0) & (since_restart <= interface.warm_up)
    # Where `given`, a step's past target does not come from the step before.
    given = (seeding[:, None] & tables.valid(rows[:, targets])) | (since_restart == 0)[:, None]
    samples = rows.copy()
    samples[:, targets] = np.where(given & seeding[:, None], rows[:, targets], start)

    length, memory = max(STRETCH, 4 * interface.warm_up), np.arange(-interface.warm_up, 1)
    firsts = np.arange(0, len(rows), length)
    before_each = np.maximum(firsts[:, None] + memory, 0)
    stale = np.ones(len(firsts), bool)
    while stale.any():
        assumed = samples[before_each].view(f"u{rows.itemsize}")
        for offset in range(min(length, len(rows))):
            steps = firsts[stale] + offset
            steps = steps[steps < len(rows)]
            predicting = steps[ready[steps]]
            windows = samples[predicting[:, None] - ages, signals]
            outputs[predicting], status[predicting] = predict(tables, windows)
            steps = steps[steps < len(rows) - 1, None]
            fed = np.where(ready[steps], outputs[steps, sources], samples[steps, targets])
            following = steps + 1, targets
            samples[following] = np.where(given[steps[:, 0] + 1], samples[following], fed)
        stale = (samples[before_each].view(assumed.dtype) != assumed).any(axis=(1, 2))
