"""A plan's rules and affine equations in words, in engineering units."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from sensorkiln.arrays import Floats
from sensorkiln.plan.experts import Expert
from sensorkiln.plan.gates import GaussianGate
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.plan import Plan

LINE_WIDTH = 100
LEGEND = (
    '"x is about c ± s" holds to the degree exp(-((x - c) / s)^2 / 2), and AND multiplies degrees.',
    "The prediction is the mean of the THEN parts, weighted by their rules' degrees.",
)


def describe_rules(plan: Plan, interface: Interface) -> list[str]:
    """Return the lines of a linear or Takagi-Sugeno model, and none for any other."""
    if any(expert.kernel for expert in plan.experts):
        return []
    names, units = interface.tap_names, [signal.unit for signal in interface.tap_signals]
    origin, gain = plan.scale.offset, plan.scale.gain
    lines = []
    if plan.projection is not None:
        scores = [f"score_{index + 1}" for index in range(plan.n_features)]
        for score, row in zip(scores, plan.projection, strict=True):
            lines += _wrapped(f"{score} =", _terms(row * gain, names, origin, 1 / gain))
        names, units = scores, [""] * len(scores)
        origin, gain = np.zeros(len(scores)), np.ones(len(scores))

    def consequent(start: str, expert: Expert, centre: Floats) -> Iterator[str]:
        assert expert.slopes is not None
        at_centre = expert.intercepts + expert.slopes @ centre
        values = plan.unscale.offset + plan.unscale.gain * at_centre
        slopes = plan.unscale.gain[:, None] * expert.slopes * gain
        for signal, value, row in zip(interface.outputs, values, slopes, strict=True):
            terms = _terms(row, names, origin + centre / gain, 1 / gain)
            yield from _wrapped(f"{start}{signal.name} = {readable(value, signal.span)}", terms)

    if not isinstance(plan.gate, GaussianGate):
        return [*lines, *consequent("", plan.experts[0], np.zeros(plan.n_features))]
    rules = zip(plan.gate.centres, plan.gate.widths, plan.experts, strict=True)
    for number, (centre, width, expert) in enumerate(rules, start=1):
        first, *others = (
            f"{name} is about {readable(middle, spread)} ± {deviation:.4g} {unit}".rstrip()
            for name, unit, middle, deviation, spread in zip(
                names, units, origin + centre / gain, width / gain, 1 / gain, strict=True
            )
        )
        lines += _wrapped(f"Rule {number}: IF {first}", [f"AND {other}" for other in others])
        lines += consequent("    THEN ", expert, centre)
    return [*lines, *LEGEND]


def readable(value: float, spread: float) -> str:
    """Print a value to about a ten-thousandth of the spread of its signal."""
    leading = math.floor(math.log10(max(abs(value), spread) / spread))
    return f"{value:.{min(17, 5 + leading)}g}"


def _terms(slopes: Floats, names: Sequence[str], centre: Floats, spread: Floats) -> list[str]:
    return [
        f"{'-' if slope < 0 else '+'} {abs(slope):.5g} "
        f"({name} {'+' if middle < 0 else '-'} {readable(abs(middle), scale)})"
        for slope, name, middle, scale in zip(slopes, names, centre, spread, strict=True)
    ]


def _wrapped(start: str, parts: Sequence[str]) -> list[str]:
    """Join parts into lines, and break only between them."""
    lines = [start]
    for part in parts:
        if len(lines[-1]) + len(part) >= LINE_WIDTH:
            lines.append(" " * 8)
        lines[-1] += f" {part}"
    return lines
