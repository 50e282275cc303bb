"""The committed exports are what the templates print. SENSORKILN_UPDATE_GENERATED=1 renews them."""

import os
import runpy
import shutil
import sys
from pathlib import Path

import pytest

import sensorkiln
from firmware_tests.tools import need_compiler

ROOT = Path(__file__).parents[1]
NAMES = sorted(path.parent.name for path in ROOT.glob("generated/*/model.json"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_examples_and_exports_come_in_pairs():
    assert NAMES
    assert sorted(path.stem for path in ROOT.glob("examples/*.py")) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_committed_export_is_current(name, tmp_path):
    committed = ROOT / "generated" / name
    fresh = sensorkiln.export(committed / "model.json", tmp_path / name)
    if os.environ.get("SENSORKILN_UPDATE_GENERATED") == "1":
        shutil.copytree(fresh, committed, dirs_exist_ok=True)
    assert contents(committed) == contents(fresh), "renew with SENSORKILN_UPDATE_GENERATED=1"


@pytest.mark.parametrize("name", NAMES)
def test_example_makes_a_model_like_the_committed_one(name, tmp_path, monkeypatch):
    need_compiler()
    script = str(ROOT / "examples" / f"{name}.py")
    monkeypatch.setattr(sys, "argv", [script, str(tmp_path)])
    runpy.run_path(script, run_name="__main__")

    fresh, committed = (
        sensorkiln.load(folder / "model.json") for folder in (tmp_path, ROOT / "generated" / name)
    )
    assert (fresh.inputs, fresh.outputs) == (committed.inputs, committed.outputs)
    assert fresh.record.method == committed.record.method
    assert fresh.record.arithmetic == committed.record.arithmetic
    assert (fresh.validation.rmse < 1.5 * committed.validation.rmse).all()
