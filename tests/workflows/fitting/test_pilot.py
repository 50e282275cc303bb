"""Fitting a pilot lot, and trimming further units with what it showed."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import sensorkiln
from sensorkiln.data import chamber
from sensorkiln.errors import InputError
from sensorkiln.plan.trim import CONSTANT, FULL_SCALE
from sensorkiln.reference.predict import predict
from sensorkiln.workflows.calibration.trims import fit_trims
from sensorkiln.workflows.deployment.rounding import rounding_limit


@pytest.fixture(scope="module")
def model():
    pilot = chamber.pilot_lot()
    return sensorkiln.fit(pilot, "humidity", unit="serial", method="ts", settings={"n_rules": 5})


def trims_of(model, lot):
    units = pd.factorize(lot["serial"], sort=True)[0]
    return fit_trims(model, lot[model.inputs].to_numpy(), lot[model.outputs].to_numpy(), units)


def errors_of(model, points, coefficients):
    tables, units = model.rounding.tables, pd.factorize(points["serial"], sort=True)[0]
    inputs = tables.encode(points[model.inputs].to_numpy())
    outputs, _ = predict(tables, inputs, trims=coefficients[units])
    return tables.decode(outputs) - points[model.outputs].to_numpy()


def linear_lot(n_units, n_points, seed=0, spread=1.0):
    """Units differ in the offset of `y`, and in how strongly `w` follows `b`."""
    random = np.random.default_rng(seed)
    serial = np.arange(n_units).repeat(n_points)
    a, b = random.uniform(-1, 1, (2, len(serial)))
    offset, slope = spread * random.normal(0, [[0.5], [0.2]], (2, n_units))[:, serial]
    y = 2 * a + b + offset + random.normal(0, 0.05, len(serial))
    w = a - b + slope * b + random.normal(0, 0.01, len(serial))
    return pd.DataFrame({"serial": serial, "a": a, "b": b, "y": y, "w": w})


def fit_linear(lot, target="y", inputs=("a", "b"), **options):
    return sensorkiln.fit(lot, target, inputs, **{"unit": "serial", "method": "linear"} | options)


def test_finds_the_simulated_terms_and_their_spread(model):
    plan, population = model.record.plan, model.record.population
    temperature, reading = map(model.inputs.index, ["temperature", "reading"])
    assert plan.trim.targets.tolist() == [reading] * 3
    assert plan.trim.sources.tolist() == [CONSTANT, temperature, reading]
    deviations = np.sqrt(np.diag(population.covariance)) * plan.trim.reaches
    slope = deviations[1] * plan.scale.gain[temperature] / plan.scale.gain[reading]
    assert (slope, deviations[2]) == pytest.approx((0.01, 0.015), rel=0.45)
    assert chamber.NOISE < population.noise[0] < 1.5 * chamber.NOISE


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
def test_six_points_keep_new_units_within_tolerance(model, arithmetic):
    deployed = model.configured(arithmetic=arithmetic)
    trims = trims_of(deployed, chamber.production_lot(500))
    errors = errors_of(deployed, chamber.lot(500, *chamber.CHECK_GRID, seed=1), trims.coefficients)
    assert np.mean(np.abs(errors).reshape(500, -1).max(axis=1) <= 1) >= 0.95
    assert sum(map(bool, trims.refusals)) <= 2
    assert model.validation.rmse[0] == pytest.approx(errors.std(), rel=0.25)


def test_validation_and_rounding_limit_follow_the_trimmed_error(model):
    assert model.validation.n_rows == 25 * (144 - 6)
    assert model.validation.baselines["shared model alone"] > 5 * model.validation.rmse
    assert rounding_limit(model.record) < 0.05


def test_held_out_error_is_that_of_a_trim_without_the_point(model):
    deployed, lot = model.configured(arithmetic="fixed"), chamber.production_lot(4)
    trims = trims_of(deployed, lot)
    for point in range(6):
        left_out = lot.index % 6 == point
        without = trims_of(deployed, lot[~left_out]).coefficients
        expected = errors_of(deployed, lot[left_out], without)
        np.testing.assert_array_equal(trims.held_out_errors[left_out], expected)
    np.testing.assert_array_equal(trims.fitted_errors, errors_of(deployed, lot, trims.coefficients))


def test_repeats_neither_vouch_for_a_point_nor_count(model):
    lot = chamber.production_lot(1)
    lot.loc[0, "humidity"] += 1
    again = pd.concat([lot, lot, lot.assign(reading=lot["reading"] + 0.05)], ignore_index=True)
    trims = trims_of(model, again)
    assert trims.n_distinct.tolist() == [6]
    assert trims.held_out_errors[0, 0] < -0.7 < trims.fitted_errors[0, 0]
    assert "too few points: 3" in trims_of(model, again[again.index % 6 < 3]).refusals[0]


def test_unit_is_trimmed_alike_in_any_company_and_order(model):
    lot = chamber.production_lot(40).sample(frac=0.9, random_state=0)
    lot.loc[lot["serial"] == "U0003", ["reading", "humidity"]] = 1e300
    together = trims_of(model, lot)
    assert together.refusals[3]
    for unit in (0, 4, 39):
        own = (lot["serial"] == f"U{unit:04}").to_numpy()
        alone = trims_of(model, lot[own][::-1])
        np.testing.assert_array_equal(alone.coefficients[0], together.coefficients[unit])
        np.testing.assert_array_equal(alone.held_out_errors[::-1], together.held_out_errors[own])


def test_units_far_from_the_pilot_are_refused(model):
    lot = chamber.production_lot(3)
    lot["reading"] += np.repeat([0, 10, 40], 6)
    usual, odd, broken = trims_of(model, lot).refusals
    assert usual is None
    assert "unlike the pilot" in odd
    assert "larger trim" in broken


def test_shared_setpoints_do_not_teach_a_staircase():
    pilot = chamber.lot(8, [-30, -10, 15, 40], [10, 30, 50, 70, 95], seed=0)
    fitted = sensorkiln.fit(pilot, "humidity", unit="serial", method="lssvm", arithmetic="float64")
    coefficients = trims_of(fitted, chamber.production_lot(20)).coefficients
    assert errors_of(fitted, chamber.lot(20, *chamber.CHECK_GRID, seed=1), coefficients).std() < 1.5
    assert "average unit at held-out setpoints" in fitted.validation.baselines
    assert list(fit_linear(linear_lot(5, 20)).validation.baselines) == ["shared model alone"]


def test_trim_is_the_posterior_mean():
    fitted = fit_linear(linear_lot(30, 20))
    plan, population = fitted.record.plan, fitted.record.population
    assert plan.trim.sources.tolist() == [CONSTANT]
    # A prior as narrow as the noise weighs as much as one point, so three points take up 3/4.
    lot = linear_lot(1, 3, spread=0)
    lot["y"] = fitted.predict(lot) + 0.1
    per_reach = errors_of(fitted, lot, np.array([[FULL_SCALE - 1]]))[0, 0] + 0.1
    narrow = replace(population, covariance=(population.noise[None] / per_reach) ** 2)
    trims = trims_of(sensorkiln.Model(replace(fitted.record, population=narrow)), lot)
    np.testing.assert_allclose(trims.fitted_errors, -0.1 / 4, atol=1e-3)
    np.testing.assert_allclose(trims.held_out_errors, -0.1 / 3, atol=1e-3)


def test_several_targets_get_their_own_terms():
    fitted = fit_linear(linear_lot(20, 30), ["y", "w"])
    trim = fitted.record.plan.trim
    assert list(zip(trim.targets, trim.sources, strict=True)) == [(2, CONSTANT), (3, 1)]
    assert fitted.record.population.noise == pytest.approx([0.05, 0.01], rel=0.15)


def test_identical_units_are_not_made_worse():
    fitted = fit_linear(linear_lot(10, 30, spread=0))
    assert len(fitted.record.plan.trim.targets) == 1
    assert fitted.validation.rmse < 1.03 * fitted.validation.baselines["shared model alone"]


def test_fingerprint_is_saved_and_differs_between_models(tmp_path):
    first, second = (fit_linear(linear_lot(4, 12, seed)) for seed in (0, 1))
    first.save(tmp_path / "model.json")
    loaded = sensorkiln.load(tmp_path / "model.json")
    ours, again, other = (m.record.plan.trim.fingerprint for m in (first, loaded, second))
    assert ours == again != other
    lot = linear_lot(3, 6, seed=2)
    assert (trims_of(first, lot).coefficients == trims_of(loaded, lot).coefficients).all()


@pytest.mark.parametrize(
    ("lot", "options", "complaint"),
    [
        (linear_lot(3, 20), {}, "too few units"),
        (linear_lot(20, 2), {}, "too few points"),
        (linear_lot(5, 20), {"inputs": ["a@0..1", "b"]}, "lags"),
        (linear_lot(5, 20), {"correction": {}}, "--correct"),
        (linear_lot(5, 20), {"select": 1}, "--select"),
        (linear_lot(5, 20), {"group": "w"}, "--group"),
        (linear_lot(5, 20), {"unit": "serail"}, "serail"),
    ],
)
def test_unusable_pilot_is_refused(lot, options, complaint):
    with pytest.raises(InputError, match=complaint):
        fit_linear(lot, **options)


def test_model_without_a_trim_is_refused():
    lot = linear_lot(5, 10)
    with pytest.raises(InputError, match="--unit"):
        trims_of(fit_linear(lot, unit=None), lot)
