import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sensorkiln
from firmware_tests.tools import need_compiler
from sensorkiln.verification import compilers

FIT = "fit plant.csv -t level --method linear -o model.json"


@pytest.fixture
def exported(cli):
    cli(FIT)
    cli("export model.json -o tank")
    return Path("tank")


def test_a_setting_may_hold_equals_signs(cli):
    cli("fit plant.csv -t level --set recipe=network(size=3,shrinkage=10) -o model.json")
    assert sensorkiln.load("model.json").record.plan.n_neurons == 3


def test_build_with_lags_and_feedback(cli):
    need_compiler()
    status, out, _ = cli(
        "build plant.csv -t level -i flow@0,2 -i level@1 --feedback measured --method ts -o tank"
    )
    assert status == 0
    assert re.search(r"(?s)one step ahead.*linear baseline.*\d+ outputs compared, none differ", out)
    manifest = json.loads(Path("tank/manifest.json").read_text())
    assert [entry["name"] for entry in manifest["inputs"]] == ["flow", "level"]
    assert json.loads(cli("verify tank --json").out)["passed"]


def test_the_demo_takes_a_new_folder(cli):
    need_compiler()
    Path("sensorkiln-demo").mkdir()
    status, out, err = cli("demo")
    assert status == 0
    assert "simulated" in err
    assert "verified" in out
    assert Path("sensorkiln-demo-2/humidity.c").exists()


@pytest.mark.parametrize("arithmetic", ["float32", "float64"])
def test_predict_keeps_every_row_and_every_bit(cli, plant, arithmetic):
    plant.loc[3, "flow"] = np.nan
    plant.to_csv("plant.csv", index=False)
    assert "left out 1 of 150 rows" in cli(FIT).err
    header, *rows = csv.reader(
        io.StringIO(cli(f"predict model.json plant.csv --arithmetic {arithmetic}").out)
    )
    assert header == ["level", "status"]
    assert rows[3] == ["", "1"]
    expected = sensorkiln.load("model.json").configured(arithmetic=arithmetic).predict(plant)
    assert_array_equal(np.array([row[0] or "nan" for row in rows], arithmetic), expected)


def test_a_table_without_rows_gives_only_the_header(cli, plant):
    cli(f"{FIT} -i flow@1")
    plant[:0].to_csv("plant.csv", index=False)
    assert cli("predict model.json plant.csv") == (0, "level,status\n", "")


@pytest.mark.parametrize(
    ("name", "heading"),
    [('液位 "*/",\n°C', '液位 "*/",\n°C'), ("=1+1", "'=1+1"), ("status", "status (predicted)")],
)
def test_awkward_names_stay_text(cli, plant, name, heading):
    plant.rename(columns={"level": name}).to_csv("plant.csv", index=False)
    cli("fit plant.csv --method linear -o model.json -t", name)
    assert next(csv.reader(io.StringIO(cli("predict model.json plant.csv").out))) == [
        heading,
        "status",
    ]


def test_an_offset_that_float32_cannot_resolve(cli, plant):
    plant.assign(flow=plant.flow + 1e9).to_csv("plant.csv", index=False)
    status, _, err = cli(FIT)
    assert status == 0
    assert "will refuse" in err
    for command in ("predict model.json plant.csv", "export model.json -o tank"):
        status, out, err = cli(command)
        assert (status, out) == (1, "")
        assert "--arithmetic float64, subtract the large offset from 'flow'" in err
        assert not Path("tank").exists()
        assert cli(f"{command} --arithmetic float64").status == 0
    assert sensorkiln.load("tank/model.json").predict(plant).dtype == np.float64
    assert "against float64" not in Path("tank/tank.h").read_text()


def test_wrong_arithmetic_is_named_by_row_and_values(cli, exported):
    need_compiler()
    cli(f"{FIT} --set alpha=50")
    cli("export model.json --name tank -o other")
    Path("other/tank.c").replace(exported / "tank.c")
    status, out, err = cli("verify tank")
    assert status == 1
    assert "verified" not in out
    assert re.search(r"row \d+ is the first.*Python gives \[.+\].*C gives \[.+\]", err)


@pytest.mark.parametrize("file", ["tank.c", "tank.h", "tank_selftest.c", "model.json"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("broken")])
def test_a_damaged_export_fails(cli, exported, file, damage):
    need_compiler()
    damage(exported / file)
    status, out, err = cli("verify tank --json")
    assert status == 1
    assert not json.loads(out)["passed"]
    assert file in err


def test_without_a_compiler_nothing_is_called_verified(cli, exported, monkeypatch):
    monkeypatch.setattr(compilers, "_candidates", lambda chip: iter(()))
    status, out, err = cli("verify tank")
    assert status == 2
    assert "pip install" in err
    assert "verified" not in out + err
