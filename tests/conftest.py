"""A small simulated plant, and the command line run in this process."""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from sensorkiln.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def plant():
    """150 simulated rows in which `level` depends on `flow` and `pressure`."""
    random = np.random.default_rng(0)
    flow, pressure = random.uniform(-2, 2, 150), random.uniform(1, 3, 150)
    level = 3 * np.tanh(2 * flow) + pressure + random.normal(0, 0.05, 150)
    return pd.DataFrame({"flow": flow, "pressure": pressure, "level": level})


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, plant):
    """Run a command in a folder that holds only plant.csv."""
    monkeypatch.chdir(tmp_path)
    plant.to_csv("plant.csv", index=False)

    def run(command, *arguments):
        monkeypatch.setattr(sys, "argv", ["sensorkiln", *command.split(), *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
