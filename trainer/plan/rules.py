"""A plan's rules and affine equations in words, in engineering units."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from sensorkiln.arrays import Floats
from sensorkiln.plan.experts import Expert
from sensorkiln.plan.gates import (
    CMeansGate,
    Gate,
    GaussianGate,
    NearestGate,
    ResidualGate,
    Type2Gate,
)
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.plan import Plan

LINE_WIDTH = 100
ABOUT = '"x is about c ± s" holds to the degree exp(-((x - c) / s)^2 / 2)'
BLEND = "The prediction is the mean of the THEN parts, weighted by their rules' degrees."
NEAR = "{} is near {} (scale {})"
DISTANCE = 'd^2 is the sum of ((x - c) / s)^2 over the parts "x is near c (scale s)".'


def describe_rules(plan: Plan, interface: Interface) -> list[str]:
    """Return the lines of a single model whose experts are affine, and none for any other."""
    if any(expert.kernel for expert in plan.experts) or plan.logs or len(plan.members) > 1:
        return []
    if isinstance(plan.gate, GaussianGate) and not plan.gate.slopes.all():
        return []  # A membership that ignores a feature has no centre in it.
    if isinstance(plan.gate, NearestGate) and plan.gate.exemplars[:, plan.gate.stretch == 0].any():
        return []  # Such an exemplar has a handicap that no premise would show.
    names, units = interface.tap_names, [signal.unit for signal in interface.tap_signals]
    origin, gain = plan.scale.offset, plan.scale.gain
    if plan.tracks_modes:
        features = slice(plan.n_features)
        names, units, origin, gain = (
            names[features],
            units[features],
            origin[features],
            gain[features],
        )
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

    def premise(start: str, form: str, centre: Floats, widths: Floats) -> list[str]:
        """Say where a rule holds. A feature of infinite width has no say."""
        parts = [
            form.format(name, readable(middle, spread), f"{width:.4g} {unit}".rstrip())
            for name, unit, middle, width, spread in zip(
                names, units, origin + centre / gain, widths / gain, 1 / gain, strict=True
            )
            if math.isfinite(width)
        ]
        return _wrapped(start, [*parts[:1], *(f"AND {part}" for part in parts[1:])])

    gate, middle = plan.gate, np.zeros(plan.n_features)
    if gate is None:
        return [*lines, *consequent("", plan.experts[0], middle)]
    for index, expert in enumerate(plan.experts):
        rule, mode = f"Rule {index + 1}: IF", f"Mode {index + 1}:"
        if isinstance(gate, ResidualGate):
            lines += consequent(f"{mode} ", expert, middle)
        elif isinstance(gate, NearestGate):
            scales = np.divide(1, gate.stretch, out=middle + np.inf, where=gate.stretch != 0)
            for count, point in enumerate(gate.exemplars[gate.modes == index]):
                centre = point * np.where(np.isfinite(scales), scales, 0)
                lines += premise("    OR" if count else f"{mode} IF", NEAR, centre, np.abs(scales))
            lines += consequent("    THEN ", expert, middle)
        elif isinstance(gate, CMeansGate):
            lines += premise(rule, NEAR, gate.centres[index], middle + 1)
            lines += consequent("    THEN ", expert, gate.centres[index])
        else:
            bells = gate.primary if isinstance(gate, Type2Gate) else gate
            lines += premise(rule, "{} is about {} ± {}", bells.centres[index], bells.widths[index])
            lines += consequent("    THEN ", expert, bells.centres[index])
    return [*lines, *_legend(gate)]


def _legend(gate: Gate) -> list[str]:
    match gate:
        case GaussianGate():
            return [f"{ABOUT}, and AND multiplies degrees.", BLEND]
        case Type2Gate():
            joins = "takes the least" if gate.least_primary else "multiplies degrees"
            return [
                f"{ABOUT}, and AND {joins}.",
                "A rule's degree is capped by its secondary membership, which is not shown here.",
                BLEND,
            ]
        case CMeansGate(softness=b):
            degree = f"(sqrt(d^2 + {b:g}^2) + {b:g}) / d^2" if b else "1 / d^2"
            return [f"A rule holds to the degree {degree}.", DISTANCE, BLEND]
        case NearestGate():
            return ["The IF or OR line with the least d^2 picks the mode.", DISTANCE]
        case ResidualGate():
            return [
                "The mode with the least misfit predicts. With each measurement, a mode's misfit",
                f"is multiplied by {gate.forgetting:g} and grows by its scaled absolute error.",
            ]


def readable(value: float, spread: float) -> str:
    """Print a value to about a ten-thousandth of the spread of its signal."""
    leading = math.floor(math.log10(min(1e12, max(1.0, abs(float(value)) / float(spread)))))
    return f"{value:.{5 + leading}g}"


def _terms(slopes: Floats, names: Sequence[str], centre: Floats, spread: Floats) -> list[str]:
    return [
        f"{'-' if slope < 0 else '+'} {abs(slope):.5g} "
        f"({name} {'+' if middle < 0 else '-'} {readable(abs(middle), scale)})"
        for slope, name, middle, scale in zip(slopes, names, centre, spread, strict=True)
        if slope
    ]


def _wrapped(start: str, parts: Sequence[str]) -> list[str]:
    """Join parts into lines, and break only between them."""
    lines = [start]
    for part in parts:
        if len(lines[-1]) + len(part) >= LINE_WIDTH:
            lines.append(" " * 8)
        lines[-1] += f" {part}"
    return lines
