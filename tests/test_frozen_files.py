"""Files that a release wrote open whole, and predict the same bits, in every later one.

Nothing in frozen/ is ever changed or made again. `NAME.ARITHMETIC.json` is a model, `NAME.csv` its
simulated input rows, `NAME.ARITHMETIC.csv` what it predicted, and `NAME.bin` or `.hex` its trim.
"""

import json
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import sensorkiln
from sensorkiln.plan.experts import KernelSum
from sensorkiln.plan.gates import Gate
from sensorkiln.plan.model_record import ARITHMETICS

FOLDER = Path(__file__).parent / "frozen"
MODELS = sorted(FOLDER.glob("*.json"))
each_model = pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)


def bits(values):
    """Text does not keep a NaN's payload, so all NaNs count as one."""
    values = np.asarray(values, np.float64).ravel()
    return np.where(np.isnan(values), np.nan, values).view(np.uint64).tolist()


def leaves(node, path=()):
    """Yield each value of a JSON document, with the keys that lead to it."""
    if not isinstance(node, dict | list):
        yield path, node
        return
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield from leaves(child, (*path, key))


@each_model
def test_a_model_predicts_what_it_did(path):
    name, _ = path.stem.split(".")
    model, rows = sensorkiln.load(path), FOLDER / f"{name}.csv"
    # Python parses the digits, as some versions of pandas are off by a bit.
    recorded = pd.read_csv(path.with_suffix(".csv"), dtype=str).map(float)
    images = [file for file in FOLDER.glob(f"{name}.*") if file.suffix in (".bin", ".hex")]
    for image in images or [None]:
        outputs, status = model.predict(rows, trim=image, return_status=True)
        assert bits(outputs) == bits(recorded[model.outputs])
        assert status.tolist() == recorded["status"].tolist()
    if model.record.interface.correction:
        corrected = sensorkiln.backtest(model, rows, every=2, delay=1).corrected
        assert bits(corrected) == bits(recorded.filter(like=" corrected"))


@each_model
def test_a_model_opens_whole_and_exports(path, tmp_path):
    model = sensorkiln.load(path)
    saved, again = (
        set(leaves(json.loads(text)["model"]))
        for text in (path.read_bytes(), model.to_json(keep_rows=True))
    )
    assert saved <= again
    sensorkiln.export(model, tmp_path, name="sensor")


def test_a_pilot_still_calibrates_units():
    lot = sensorkiln.calibrate(
        FOLDER / "pilot.fixed.json", FOLDER / "pilot.csv", unit="serial", tolerance=3
    )
    assert lot.yield_ == 1


def test_every_arithmetic_and_block_has_a_file():
    records = [sensorkiln.load(path).record for path in MODELS]
    assert {record.arithmetic for record in records} == set(ARITHMETICS)
    for arithmetic in ("float32", "fixed"):
        plans = [record.plan for record in records if record.arithmetic == arithmetic]
        blocks = [plan.gate for plan in plans]
        blocks += [expert.kernel for plan in plans for expert in plan.experts]
        assert set(map(type, blocks)) >= {*get_args(Gate), *get_args(KernelSum)}
