import json
import re

import numpy as np
import pytest

import sensorkiln
from sensorkiln.algorithms.error_bound import error_bound


@pytest.mark.parametrize(("n_rows", "rank"), [(19, 19), (38, 38), (39, 38), (100, 96)])
def test_the_bound_is_the_finite_sample_quantile(n_rows, rank):
    errors = np.random.default_rng(0).permutation(np.arange(1.0, n_rows + 1))
    assert error_bound(np.column_stack([errors, -2 * errors])).tolist() == [rank, 2 * rank]


def test_too_few_rows_give_no_bound(plant, tmp_path):
    model = sensorkiln.fit(plant[:18], "level", method="linear")
    assert model.validation.bound is None
    assert "ERROR_BOUND" not in (sensorkiln.export(model, tmp_path, name="m") / "m.h").read_text()


@pytest.mark.parametrize("select", [None, 1])
def test_the_bound_covers_fresh_rows_with_heavy_tails(select):
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (22_000, 2))
    y = 3 * X[:, 0] + random.standard_t(2, len(X))
    model = sensorkiln.fit(X[:2000], y[:2000], method="linear", split="shuffle", select=select)
    covered = np.abs(model.predict(X[2000:]) - y[2000:]) <= model.validation.bound
    assert covered.mean() == pytest.approx(0.95, abs=0.012)


def test_the_bound_holds_within_each_stretch_however_short():
    errors, rows = np.arange(1.0, 101)[:, None], np.arange(100)
    assert error_bound(errors, [rows < 50, rows < 0]) == 96
    assert error_bound(errors, [rows < 60, rows >= 60]) == 99
    assert error_bound(errors, [rows >= 95]) == 100


@pytest.mark.parametrize("select", [None, 1])
def test_the_bound_covers_a_rough_stretch_that_is_a_fifth_of_the_recording(select):
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (5000, 2))
    y = 3 * X[:, 0] + random.normal(0, np.repeat([1, 1, 1, 3, 1], 1000))
    model = sensorkiln.fit(X, y, method="linear", select=select)
    assert model.validation.bound == pytest.approx(1.96 * 3, rel=0.06)


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
def test_the_model_the_manifest_and_the_header_agree(plant, tmp_path, arithmetic):
    model = sensorkiln.fit(plant, "level", method="linear", arithmetic=arithmetic)
    sensorkiln.export(model, tmp_path, name="tank")
    (bound,) = sensorkiln.load(tmp_path / "model.json").validation.bound
    (entry,) = json.loads((tmp_path / "manifest.json").read_text())["outputs"]
    header = (tmp_path / "tank.h").read_text()
    (literal,) = re.findall(r"#define TANK_ERROR_BOUND_LEVEL ([\d.]+)", header)
    assert entry["error_bound_95"] == pytest.approx(bound, rel=1e-3)
    assert float(literal) * entry.get("resolution", 1) == pytest.approx(bound, rel=1e-3)
