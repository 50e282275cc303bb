"""Probes for a model that is fed its own outputs, whose loop adds up each step's rounding."""

import numpy as np

from sensorkiln.algorithms.runs import Runs
from sensorkiln.arrays import Floats
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.tables import Tables
from sensorkiln.reference.predict import predict

N_RUNS = 32
N_STEPS = 256


def step_responses(interface: Interface, tables: Tables, probes: Floats) -> Floats:
    """Run free from some probes, each with its inputs held, and return every step's outputs."""
    signals = [tap.signal for tap in interface.taps]
    steady = probes[:N_RUNS, interface.first_taps][:, signals]
    steps = np.arange(len(steady) * N_STEPS)
    runs = Runs(
        inputs=np.repeat(steady, N_STEPS, axis=0),
        targets=np.zeros((len(steps), len(interface.outputs))),
        positions=steps,
        starts=steps % N_STEPS == 0,
        loops=np.array(interface.loops),
    )

    def step(inputs: Floats) -> Floats:
        return tables.decode(predict(tables, tables.encode(inputs, signals))[0])

    # The tables apply the outputs' limits themselves.
    return runs.simulate(step, np.outer([-np.inf, np.inf], np.ones(len(interface.outputs))))[0]
