"""A plan's rules and affine equations in words, in engineering units."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
BELL = "{} is about {} ± {}"
NEAR = "{} is near {} (scale {})"
DISTANCE = 'd^2 is the sum of ((x - c) / s)^2 over the parts "x is near c (scale s)".'


def describe_rules(plan: Plan, interface: Interface) -> list[str]:
    """Return the lines of a single model whose experts are affine, and none for any other."""
    if not _has_words(plan):
        return []
    features, lines = _features(plan, interface)
    words, gate, middle = _Words(plan, interface, features), plan.gate, np.zeros(plan.n_features)
    if gate is None:
        return [*lines, *words.consequent("", plan.experts[0], middle)]
    for index, expert in enumerate(plan.experts):
        rule, mode = f"Rule {index + 1}: IF", f"Mode {index + 1}:"
        if isinstance(gate, ResidualGate):
            lines += words.consequent(f"{mode} ", expert, middle)
        elif isinstance(gate, NearestGate):
            scales = np.divide(1, gate.stretch, out=middle + np.inf, where=gate.stretch != 0)
            for count, point in enumerate(gate.exemplars[gate.modes == index]):
                centre = point * np.where(np.isfinite(scales), scales, 0)
                start = "    OR" if count else f"{mode} IF"
                lines += words.premise(start, NEAR, centre, np.abs(scales))
            lines += words.consequent("    THEN ", expert, middle)
        elif isinstance(gate, CMeansGate):
            lines += words.premise(rule, NEAR, gate.centres[index], middle + 1)
            lines += words.consequent("    THEN ", expert, gate.centres[index])
        else:
            bells = gate.primary if isinstance(gate, Type2Gate) else gate
            lines += words.premise(rule, BELL, bells.centres[index], bells.widths[index])
            lines += words.consequent("    THEN ", expert, bells.centres[index])
    return [*lines, *_legend(gate)]


def _has_words(plan: Plan) -> bool:
    if any(expert.kernel for expert in plan.experts) or plan.logs or len(plan.members) > 1:
        return False
    if isinstance(plan.gate, GaussianGate):
        # A membership that ignores a feature has no centre in it.
        return bool(plan.gate.slopes.all())
    if isinstance(plan.gate, NearestGate):
        # An exemplar that is off an ignored axis has a handicap that no premise would show.
        return not plan.gate.exemplars[:, plan.gate.stretch == 0].any()
    return True


class _Features(NamedTuple):
    """What the rules speak of. The plan sees (value - origin) * gain."""

    names: list[str]
    units: list[str]
    origin: Floats
    gain: Floats


def _features(plan: Plan, interface: Interface) -> tuple[_Features, list[str]]:
    """Return the inputs, or else the scores of a projection with the lines that define them."""
    count = plan.n_features if plan.tracks_modes else plan.n_inputs
    names, origin, gain = (
        interface.tap_names[:count],
        plan.scale.offset[:count],
        plan.scale.gain[:count],
    )
    if plan.projection is None:
        units = [signal.unit for signal in interface.tap_signals[:count]]
        return _Features(names, units, origin, gain), []
    scores, lines = [f"score_{index + 1}" for index in range(plan.n_features)], []
    for score, row in zip(scores, plan.projection, strict=True):
        lines += _wrapped(f"{score} =", _terms(row * gain, names, origin, 1 / gain))
    return _Features(scores, [""] * len(scores), np.zeros(len(scores)), np.ones(len(scores))), lines


@dataclass(frozen=True)
class _Words:
    """Spells the halves of a rule. Centres and widths are given as the plan has them."""

    plan: Plan
    interface: Interface
    features: _Features

    def premise(self, start: str, form: str, centre: Floats, widths: Floats) -> list[str]:
        """Say where a rule holds. A feature of infinite width has no say."""
        names, units, origin, gain = self.features
        parts = [
            form.format(name, readable(middle, spread), f"{width:.4g} {unit}".rstrip())
            for name, unit, middle, width, spread in zip(
                names, units, origin + centre / gain, widths / gain, 1 / gain, strict=True
            )
            if math.isfinite(width)
        ]
        return _wrapped(start, [*parts[:1], *(f"AND {part}" for part in parts[1:])])

    def consequent(self, start: str, expert: Expert, centre: Floats) -> Iterator[str]:
        assert expert.slopes is not None
        names, _, origin, gain = self.features
        unscale = self.plan.unscale
        values = unscale.offset + unscale.gain * (expert.intercepts + expert.slopes @ centre)
        slopes = unscale.gain[:, None] * expert.slopes * gain
        for signal, value, row in zip(self.interface.outputs, values, slopes, strict=True):
            terms = _terms(row, names, origin + centre / gain, 1 / gain)
            yield from _wrapped(f"{start}{signal.name} = {readable(value, signal.span)}", terms)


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
