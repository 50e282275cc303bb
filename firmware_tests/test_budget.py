"""Budgets are held by compiling and running, whatever the estimate said."""

import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import sensorkiln
from firmware_tests.exports import cost_of, exported
from firmware_tests.tools import need_compiler
from sensorkiln.estimators.auto import Option
from sensorkiln.plan.budget import Budget
from sensorkiln.verification.chips import CHIPS
from sensorkiln.verification.estimate import estimate
from sensorkiln.workflows.budgets import pricing
from sensorkiln.workflows.budgets.sizing import Contest, settle
from tests.conftest import cli, plant  # noqa: F401
from tests.random_models import random_model
from tests.sized_models import sized_models

M0, M4 = "cortex-m0plus", "cortex-m4f"


@pytest.fixture(autouse=True)
def _compilers():
    for chip in (M0, M4):
        need_compiler(chip=CHIPS[chip])


@pytest.mark.parametrize(
    ("chip", "arithmetic"),
    [(M0, "fixed"), (M4, "float32"), ("cortex-m33", "float32"), ("atmega328p", "fixed")],
)
def test_the_estimate_is_near_measurements_that_it_was_not_fitted_to(chip, arithmetic):
    if need_compiler(chip=CHIPS[chip]).family != "gcc":
        pytest.skip("the rates are GCC's")
    for model in sized_models(6, arithmetic, seed=1):
        guess = estimate(model.record.plan, model.record.interface.has_state, chip, arithmetic)
        (price,) = pricing.measure(model, [chip], 2)
        assert guess.flash == pytest.approx(price.flash, rel=0.25)
        assert guess.instructions == pytest.approx(price.instructions, rel=0.35)


@pytest.fixture(scope="module")
def ladder():
    """Ever larger models, and the flash of each."""
    models = [random_model("rules", experts=["affine"] * count) for count in (3, 20, 40)]
    return models, [pricing.measure(model, [M4], 1)[0].flash for model in models]


def settled(models, choice, max_flash):
    errors = [np.array([1 / (1 + index)]) for index in range(len(models))]
    front = [Option("rules", m.record.plan, rmse) for m, rmse in zip(models, errors, strict=True)]
    contest = Contest(front, choice, models.__getitem__)
    sizing = settle(contest, Budget((M4,), max_flash), measure_front=True).sizing
    return [point.chosen for point in sizing.front].index(True), sizing.fits


def test_a_choice_that_is_a_byte_too_large_is_stepped_down(ladder):
    models, flash = ladder
    assert settled(models, 2, flash[2]) == (2, True)
    assert settled(models, 2, flash[2] - 1) == (1, True)
    assert settled(models, 2, flash[0] - 1) == (0, False)


def test_an_option_that_only_the_estimate_ruled_out_is_taken(ladder, monkeypatch):
    models, flash = ladder
    monkeypatch.setattr(pricing, "estimate", lambda *shape: replace(estimate(*shape), flash=10**6))
    assert settled(models, 0, flash[1]) == (1, True)


@pytest.mark.parametrize(("choice", "taken"), [(1, 0), (0, 1)])
def test_a_choice_that_rounds_badly_is_stepped_over(ladder, choice, taken):
    models = list(ladder[0])
    models[choice] = models[choice].configured(max_rounding_error=1e-30)
    assert settled(models, choice, 10**6) == (taken, True)


def test_build_stays_within_the_budget_on_every_chip(cli):  # noqa: F811
    limits = f"--chip {M0} --chip {M4} --max-flash 1500 --max-instructions 400"
    status, out, _ = cli(f"build plant.csv -t level --effort 0.1 {limits} -o tank")
    assert status == 0
    assert "in fixed (measured)" in out
    for result in json.loads(cli(f"verify tank --chip {M0} --chip {M4} --json").out)["targets"][1:]:
        assert result["flash"] <= 1500
        assert result["max_instructions"] <= 400
        assert f"{result['target']}: {result['flash']} B of flash" in out
    model = sensorkiln.load("tank/model.json")
    assert model.validation.rmse < 0.5 * model.validation.baselines["linear baseline"]
    assert sum(point.chosen for point in model.sizing.front) == 1


@pytest.mark.parametrize(
    ("method", "said"),
    [("auto --effort 0.1", "smallest possible"), ("linear", "linear model is over")],
)
def test_an_impossible_budget_writes_the_model_and_fails(cli, method, said):  # noqa: F811
    status, _, err = cli(f"fit plant.csv -t level --method {method} --max-flash 10 -o model.json")
    assert status == 1
    assert re.search(rf"check failed: .*{said}.* {M4}: \d+ B of flash \(limit 10\)", err)
    plan = sensorkiln.load(Path("model.json")).record.plan
    assert (plan.gate, plan.n_vectors, plan.logs) == (None, 0, None)


def test_a_free_run_takes_the_rules_that_the_budget_allows():
    random = np.random.default_rng(0)
    u, y = np.repeat(random.uniform(-2, 2, 40), 4), np.zeros(160)
    for step in range(1, 160):
        y[step] = 0.5 * y[step - 1] + np.tanh(2 * u[step])
    frame = pd.DataFrame({"u": u, "y": y + random.normal(0, 0.02, 160)})
    options = {"feedback": "predicted", "chips": M0, "arithmetic": "float32", "effort": 0.1}
    roomy = sensorkiln.fit(frame, "y", ["u", "y@1"], **options)
    limit = roomy.sizing.prices[0].instructions - 1
    tight = sensorkiln.fit(frame, "y", ["u", "y@1"], max_instructions=limit, **options)
    assert [len(model.record.plan.experts) for model in (roomy, tight)] == [2, 1]
    assert (tight.sizing.fits, tight.record.arithmetic) == (True, "float32")
    assert "free run" in roomy.validation.horizon
    assert roomy.validation.rmse < 0.5 * tight.validation.rmse


def test_the_report_holds_the_export_to_the_budget_and_not_the_fit(cli):  # noqa: F811
    fit = f"fit plant.csv -t level --method linear --chip {M0} --max-flash 900 -o model.json"
    for fitted, shipped in (("fixed", "float64"), ("float64", "fixed")):
        assert cli(fit, "--arithmetic", fitted).status == (fitted == "float64")
        assert f"checked in {fitted}" in cli("export model.json -o tank --arithmetic", shipped).err
        is_over = shipped == "float64"
        assert ("over the budget" in cli("report tank").err) == is_over
        assert ("budget is not met" in Path("tank/report.html").read_text("utf-8")) == is_over


@pytest.mark.parametrize("chip", [M0, "rv32imac", "atmega328p"])
def test_a_model_with_a_trim_costs_what_its_trimmed_prediction_does(chip, tmp_path):
    need_compiler(chip=CHIPS[chip])
    model = random_model("trimmed", "fixed")
    firmware = exported(model, tmp_path)
    trimmed, rejected, shared = (
        pricing.as_price(
            chip, cost_of(model, dataclasses.replace(firmware, trim_image=image), CHIPS[chip])
        ).instructions
        for image in (firmware.trim_image, b"blank", b"")
    )
    assert trimmed > max(rejected, shared) + len(model.record.plan.trim.targets)
