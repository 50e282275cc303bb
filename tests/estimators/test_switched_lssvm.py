"""All data here is simulated."""

import numpy as np
import pytest

from sensorkiln import SwitchedLSSVMRegressor
from sensorkiln.data.switched import line_and_parabola, switched_arx
from sensorkiln.errors import InputError
from tests.formulas import evaluate

GRID = np.linspace(-4.5, 0.5, 11)[:, None]
CURVES = np.hstack([2 * GRID - 1, GRID**2 / 2])


def arx(seed):
    frame = switched_arx(400, seed)
    return np.column_stack([frame.y, frame.u])[:-1], np.array(frame.y)[1:]


def test_crossing_curves_are_parted_and_each_gets_its_kernel():
    frame = line_and_parabola(n_each=150)
    model = SwitchedLSSVMRegressor(cv=2).fit(frame[["x"]].to_numpy(), frame.y)
    assert model.kernels_[0] == "linear" != model.kernels_[1]
    assert np.mean(model.modes_ == frame["mode"]) > 0.9
    # Where the curves cross, assigning rows by residual pushes them apart by up to the noise.
    errors = np.abs(model.predict_modes(GRID)[..., 0] - CURVES)
    assert errors[:-1].max() < 0.3
    assert errors[-1].max() < 0.5
    # No selector on x can do better than the mean of the curves.
    assert np.std(model.held_out_[:, 0] - frame.y) > 4
    assert "cannot tell the 2 modes apart" in model.caveats()[0]


def test_a_piecewise_system_is_selected_by_its_inputs():
    random = np.random.default_rng(0)
    X, fresh = random.uniform(-1, 1, (2, 2000, 2))

    def plant(X):
        return np.where(X[:, :1] > 0.4 * X[:, 1:], 2 + X, -X[:, ::-1])

    model = SwitchedLSSVMRegressor(cv=2).fit(X, plant(X) + random.normal(0, 0.02, X.shape))
    assert (model.kernels_, model.caveats()) == (["linear", "linear"], [])
    assert np.mean(np.abs(model.predict(fresh) - plant(fresh)) < 0.01) > 0.99
    np.testing.assert_allclose(evaluate(model.to_plan(), fresh), model.predict(fresh), atol=1e-10)


@pytest.mark.parametrize("noise", ["standard_normal", "laplace"])
def test_noise_is_not_taken_for_modes(noise):
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (400, 2))
    y = np.sin(2 * X[:, 0]) + 0.2 * getattr(random, noise)(size=400)
    assert SwitchedLSSVMRegressor(cv=2).fit(X, y).kernels_ == ["gaussian"]


def test_a_given_label_picks_the_mode_and_nothing_else():
    frame = line_and_parabola(n_each=150)
    X = np.column_stack([frame.x, 7 - 10 * frame["mode"]])
    model = SwitchedLSSVMRegressor(selector="given").fit(X, frame.y)
    for label, curve in zip((7, -3), CURVES.T, strict=True):
        exact, near = (np.hstack([GRID, 0 * GRID + label + off]) for off in (0, 2))
        np.testing.assert_allclose(model.predict(exact), curve, atol=0.3)
        np.testing.assert_allclose(evaluate(model.to_plan(), near)[:, 0], model.predict(exact))


def test_tracking_is_what_the_plan_does_and_never_looks_ahead():
    model = SwitchedLSSVMRegressor(selector="residual").fit(*arx(0))
    X, y = arx(1)
    tracked, modes = model.track(X, y)
    assert set(modes) == {0, 1, 2}
    assert np.median(np.abs(tracked - y)) < 0.05
    planned = evaluate(model.to_plan(), np.column_stack([X, np.roll(y, 1)]))
    np.testing.assert_allclose(planned[:, 0], tracked, atol=1e-10)
    y[200:] = 9
    np.testing.assert_array_equal(model.track(X, y)[0][:201], tracked[:201])
    np.testing.assert_allclose(model.predict(X[::-1])[::-1], model.predict(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"selector": "best"}, "selector"),
        ({"kernel": "rbf"}, "kernel"),
        ({"n_modes": 0}, "n_modes"),
        ({"forgetting": 0.5}, "only to selector=residual"),
        ({"selector": "residual", "forgetting": 1}, "forgetting must"),
        ({"selector": "given"}, "has 399 values"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        SwitchedLSSVMRegressor(**settings).fit(*arx(0))
