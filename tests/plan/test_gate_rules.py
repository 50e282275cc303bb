"""The printed rules of the gates that are not Gaussian, read back as a user would."""

import re

import numpy as np
import pytest

from sensorkiln.plan.experts import Expert
from sensorkiln.plan.gates import CMeansGate, GaussianGate, NearestGate, ResidualGate, Type2Gate
from sensorkiln.plan.interface import Interface, Signal, Tap
from sensorkiln.plan.plan import Plan, Scaling
from sensorkiln.plan.rules import describe_rules
from tests.formulas import evaluate

CENTRES = np.array([[-1.0, 0.5], [0.7, -0.2], [0.1, 1.5]])
EXPERTS = tuple(Expert(np.array([n - 1.0]), np.array([[n + 1, -0.5]])) for n in range(3))
A, B, Y = (Signal(name, "", 0, 20) for name in "aby")
ROWS = np.random.default_rng(0).uniform(0, 20, (200, 2))


def described(gate):
    is_tracked = isinstance(gate, ResidualGate)
    count = 2 + is_tracked
    plan = Plan(
        scale=Scaling(np.array([10.0, 8, 3])[:count], np.array([0.2, 0.25, 0.5])[:count]),
        gate=gate,
        experts=EXPERTS[: gate.n_experts],
        unscale=Scaling(np.array([3.0]), np.array([2.0])),
    )
    taps = (Tap(0, 0), Tap(1, 0), Tap(2, 1))[:count]
    interface = Interface((A, B, Y)[:count], (Y,), taps, "measured" if is_tracked else None)
    return plan, "\n".join(describe_rules(plan, interface))


def read(text):
    """Return d^2 and the THEN value for each IF or OR line, as (lines, rows)."""
    signals, squares, values = {"a": ROWS[:, 0], "b": ROWS[:, 1]}, [], []
    for line in text.splitlines():
        if parts := re.findall(r"([ab]) is near (\S+) \(scale (\S+)\)", line):
            squares.append(sum(((signals[x] - float(c)) / float(s)) ** 2 for x, c, s in parts))
        elif "THEN y =" in line:
            value = eval(line.split("=")[1].replace(" (", " * ("), signals.copy())
            values += [value] * (len(squares) - len(values))
    return np.array(squares), np.array(values)


@pytest.mark.parametrize("softness", [None, 0.8])
def test_cmeans_rules(softness):
    plan, text = described(CMeansGate(CENTRES, softness))
    squares, values = read(text)
    formula = re.search(r"to the degree (.*)\.", text)[1].replace("d^2", "d2").replace("^", "**")
    degrees = eval(formula, {"d2": squares, "sqrt": np.sqrt})
    blended = np.average(values, axis=0, weights=degrees)
    np.testing.assert_allclose(blended, evaluate(plan, ROWS)[:, 0], atol=1e-3)


@pytest.mark.parametrize("stretch", [[1.0, 2.0], [0.0, 1.0]])
def test_nearest_modes(stretch):
    plan, text = described(NearestGate(np.array(stretch), CENTRES * stretch, np.array([1, 0, 1])))
    squares, values = read(text)
    picked = values[squares.argmin(axis=0), np.arange(len(ROWS))]
    np.testing.assert_allclose(picked, evaluate(plan, ROWS)[:, 0], atol=1e-3)


def test_exemplars_that_words_would_misplace_are_not_described():
    assert not described(NearestGate(np.array([0.0, 1.0]), CENTRES, np.arange(3)))[1]


def test_tracked_modes_leave_the_measurement_out():
    _, text = described(ResidualGate(2, 2, 0.6))
    assert "Mode 2: y = 3 + 0.8 (a - 10) - 0.25 (b - 8)\n" in text
    assert "multiplied by 0.6" in text


def test_type2_rules_own_up_to_their_secondary_membership():
    primary = GaussianGate.from_widths(CENTRES, np.ones((3, 2)))
    mixture = np.full(3, 1 / 3), CENTRES, np.tile(np.eye(2), (3, 1, 1))
    _, text = described(Type2Gate.from_mixture(primary, True, *mixture))
    assert "Rule 1: IF a is about 5 ± 5 AND b is about 10 ± 4" in text
    assert "AND takes the least" in text
    assert "secondary membership" in text
