"""Fitting and scoring with predicted feedback, on simulated plants."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import sensorkiln
from sensorkiln.algorithms.rules import Rules
from sensorkiln.algorithms.run_refinement import RunRefinement, Stepper
from sensorkiln.algorithms.runs import Runs
from sensorkiln.arrays import rms
from sensorkiln.errors import InputError

INPUTS = ["u@1", "y@1"]


def plant(seed, n_rows=400, noise=0.2, bend=lambda u: u):
    """A slow lag behind a noisy sensor, which biases any fit one step ahead."""
    random = np.random.default_rng(seed)
    u = np.repeat(random.uniform(-2, 2, n_rows // 20), 20)
    clean = lfilter([0, 0.1], [1, -0.9], bend(u))
    return pd.DataFrame({"u": u, "y": clean + random.normal(0, noise, n_rows)}), clean


def free(frame, method="linear", inputs=INPUTS, **options):
    return sensorkiln.fit(frame, "y", inputs, method=method, feedback="predicted", **options)


def error(model, frame, clean):
    return rms((model.predict(frame) - clean)[30:])


@pytest.fixture(scope="module")
def linear():
    return free(plant(0)[0])


def test_training_on_the_run_beats_fitting_one_step_ahead(linear):
    one_step = free(plant(0)[0], settings={"alpha": 0})
    assert error(linear, *plant(1)) < 0.04 < 0.1 < error(one_step, *plant(1))
    assert linear.validation.rmse < 0.23 < one_step.validation.rmse
    assert one_step.validation.baselines["linear baseline"] == linear.validation.rmse
    assert linear.validation.horizon == "free run of up to 80 steps"


def test_rules_follow_a_bent_plant():
    model = free(plant(0, noise=0.05, bend=np.abs)[0], "ts", settings={"n_rules": 2})
    assert error(model, *plant(1, bend=np.abs)) < 0.05
    assert model.validation.rmse < 0.4 * model.validation.baselines["linear baseline"]


def test_a_run_goes_on_between_rare_labels():
    frame, _ = plant(0, noise=0.01)
    frame.loc[frame.index % 7 > 0, "y"] = np.nan
    model = free(frame)
    assert model.validation.n_rows == 57
    assert error(model, *plant(1)) < 0.02


def test_a_random_walk_is_easy_one_step_ahead_and_hopeless_as_a_free_run():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"u": random.normal(size=500), "y": random.normal(size=500).cumsum()})
    ahead = sensorkiln.fit(frame, "y", INPUTS, method="linear", feedback="measured").validation
    assert ahead.horizon == "one step ahead"
    assert ahead.baselines["repeat the last value"][0] == pytest.approx(rms(np.diff(frame.y)))
    assert free(frame).validation.rmse > 3 * ahead.rmse


def test_later_measurements_are_not_read(linear):
    frame, _ = plant(1)
    blind = frame.assign(y=frame.y.where(frame.index < 1))
    np.testing.assert_array_equal(linear.predict(frame), linear.predict(blind))


def test_outputs_stay_near_the_training_range(linear):
    y = plant(0)[0].y[1:]
    outputs = linear.predict(pd.DataFrame({"u": np.full(200, 1e30), "y": 0.0}))
    assert np.nanmax(outputs) == pytest.approx(y.max() + 0.1 * np.ptp(y))


def test_the_users_range_is_trained_with():
    frame, _ = plant(0)
    level = np.zeros(len(frame))
    for row in range(1, len(frame)):
        level[row] = np.clip(0.9 * level[row - 1] + 0.1 * frame.u[row - 1], -0.5, 0.5)
    noisy = frame.assign(y=level + np.random.default_rng(0).normal(0, 0.01, len(frame)))
    model = free(noisy, ranges={"y": (-0.5, 0.5)})
    assert error(model, frame.assign(y=level), level) < 0.003


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
def test_the_rounding_check_foresees_the_deployed_run(arithmetic):
    frame, _ = plant(0, noise=0.02)
    model = free(frame, inputs=["u@1..3", "y@1..2"], arithmetic=arithmetic)
    exact = model.configured(arithmetic="float64").predict(frame)
    drift = rms((model.predict(frame) - exact)[3:])
    assert drift < 3 * model.rounding.error
    assert drift < model.rounding.limit


def test_bad_choices_are_named():
    frame, _ = plant(0)
    with pytest.raises(InputError, match="--split time"):
        free(frame, split="shuffle")
    with pytest.raises(InputError, match="from low to high"):
        free(frame, ranges={"y": (1, 0)})
    with pytest.raises(InputError, match="--feedback predicted"):
        sensorkiln.fit(frame, "y", INPUTS)


def test_a_run_holds_its_output_across_a_hole_and_restarts_with_a_recording():
    inputs = np.array([[10.0], [99], [np.nan], [99], [20], [99]])
    restarts = np.array([1, 0, 0, 0, 1, 0], bool)
    runs = Runs.of(inputs, np.zeros((6, 1)), np.arange(6), restarts, np.array([[0, 0, 1]]))
    outputs, _ = runs.simulate(lambda past: past + 1, np.array([[0.0], [50]]))
    assert outputs.ravel().tolist() == [11, 12, 13, 21, 22]


def test_sensitivities_match_finite_differences_with_two_coupled_targets():
    random = np.random.default_rng(0)
    steps, loops = np.arange(40), np.array([[1, 0, 1], [2, 1, 2]])
    runs = Runs(*np.split(random.normal(size=(40, 5)), [3], axis=1), steps, steps % 25 == 0, loops)
    rules = Rules(
        random.normal(size=(2, 3)),
        np.full((2, 3), 1.5),
        0.4 * random.normal(size=(2, 2, 4)),
        np.eye(3) - np.eye(3, k=1),
    )
    limits = np.array([[-0.8, -5], [0.8, 5]])
    np.testing.assert_allclose(Stepper(rules)(runs.inputs), rules.predict(runs.inputs))

    def squares(field, nudge):
        moved = replace(rules, **{field: getattr(rules, field) + nudge})
        return ((runs.simulate(moved.predict, limits)[0] - runs.targets) ** 2).sum()

    _, descent = RunRefinement(rules, runs, limits)._normal_equations(runs.inputs, runs.targets)
    for field, analytic in (("centres", descent[:6]), ("consequents", descent[12:])):
        nudges = 1e-6 * np.eye(len(analytic)).reshape(-1, *getattr(rules, field).shape)
        numeric = [(squares(field, -nudge) - squares(field, nudge)) / 4e-6 for nudge in nudges]
        np.testing.assert_allclose(analytic, numeric, atol=1e-5)
