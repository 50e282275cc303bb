import re

import numpy as np
import pytest

import sensorkiln


def evaluate(text, frame):
    """Compute a model's `level` from nothing but its printed rules."""
    signals, degrees, outputs = dict(frame), [], []

    def affine(formula):
        constant = re.match(r" *(-?\d\S*)", formula)
        terms = re.findall(r"([-+]) (\S+) \((\w+) ([-+]) (\S+)\)", formula)
        return float(constant[1] if constant else 0) + sum(
            float(sign + slope) * (signals[name] + float(shift_sign + shift))
            for sign, slope, name, shift_sign, shift in terms
        )

    for line in re.sub(r"\n +", " ", text).splitlines():
        if score := re.match(r"(score_\d+) =(.*)", line):
            signals[score[1]] = affine(score[2])
        elif "level =" in line:
            premises = re.findall(r"(\w+) is about (\S+) ± (\S+)", line)
            squares = (((signals[x] - float(c)) / float(s)) ** 2 for x, c, s in premises)
            degrees.append(np.exp(-sum(squares) / 2))
            outputs.append(affine(line.split("level =")[1]))
    return sum(map(np.multiply, degrees, outputs)) / sum(degrees)


@pytest.mark.parametrize(
    ("method", "settings", "offset", "n_extra"),
    [
        ("linear", {}, 0, 0),
        ("ts", {"n_rules": 3}, 0, 0),
        ("ts", {"n_rules": 3}, 1e9, 0),
        ("ts", {"n_rules": 2}, 0, 30),
    ],
)
def test_printed_rules_predict_what_the_model_does(plant, method, settings, offset, n_extra):
    noise = np.random.default_rng(1).normal(0, 0.1, (n_extra, len(plant)))
    frame = plant.assign(**{f"x{n}": plant.flow + row for n, row in enumerate(noise)}) + offset
    model = sensorkiln.fit(frame, "level", method=method, settings=settings, arithmetic="float64")
    gap = evaluate(model.rules(), frame) - model.predict(frame)
    assert np.abs(gap.to_numpy()).max() < 1e-3 * np.ptp(frame.level)
