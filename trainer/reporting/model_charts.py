"""Plots of the model itself, which need no measurements."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from sensorkiln.arithmetic.floats import FLOAT64
from sensorkiln.arrays import Floats, rms
from sensorkiln.plan.budget import Sizing
from sensorkiln.plan.floating import round_to_float
from sensorkiln.plan.gates import CMeansGate, GaussianGate, Type2Gate
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.reference.predict import predict
from sensorkiln.reporting.charts import BLUE, INK, ORANGE, PALETTE, Chart, dots, labelled

CURVE_POINTS = 160
GRID_POINTS = 40
MAX_CURVES = 32
NEAR_READING = 0.2
"""An output within this share of its span from an input is that input, corrected."""


def membership_charts(record: ModelRecord) -> list[Chart]:
    """Plot each rule's degree along each feature. An average shows its largest member."""
    plan, interface = record.plan, record.interface
    gate = plan.gate.primary if isinstance(plan.gate, Type2Gate) else plan.gate
    if not isinstance(gate, GaussianGate | CMeansGate):
        return []
    rules = max(plan.members, key=lambda member: member.stop - member.start)
    if rules.stop - rules.start < 2:
        return []

    def scaled(rows: Floats) -> Floats:
        values = (rows - plan.scale.offset) * plan.scale.gain
        return plan.logs.apply(values) if plan.logs else values

    if plan.projection is None:
        lows, highs = np.array([(tap.low, tap.high) for tap in interface.tap_signals]).T
        x = np.linspace(lows, highs, CURVE_POINTS)
        z, names = scaled(x), interface.tap_names
        units = [signal.unit for signal in interface.tap_signals]
    else:
        scores = scaled(record.probes) @ plan.projection.T
        x = z = np.linspace(scores.min(axis=0), scores.max(axis=0), CURVE_POINTS)
        names = [f"score_{index + 1}" for index in range(plan.n_features)]
        units = [""] * len(names)

    def draw(feature: int, axes: Axes) -> None:
        for rule in range(rules.start, rules.stop)[:MAX_CURVES]:
            degrees = _degrees(gate, rule, feature, z[:, feature])
            colour = PALETTE[(rule - rules.start) % len(PALETTE)]
            axes.plot(x[:, feature], degrees, color=colour, label=f"Rule {rule - rules.start + 1}")
        axes.set_ylim(0, 1.04)

    return [
        Chart(f"Memberships of {name}", labelled(name, unit), "degree", partial(draw, feature))
        for feature, (name, unit) in enumerate(zip(names, units, strict=True))
        if isinstance(gate, CMeansGate) or gate.slopes[rules, feature].any()
    ]


def _degrees(gate: GaussianGate | CMeansGate, rule: int, feature: int, z: Floats) -> Floats:
    if isinstance(gate, GaussianGate):
        return np.exp2(-((gate.shifts[rule, feature] + gate.slopes[rule, feature] * z) ** 2))
    # These memberships do not factor by input, so this is a cut through the rule's own centre.
    points = np.tile(gate.centres[rule], (len(z), 1))
    points[:, feature] = z
    squares = ((points[:, None] - gate.centres) ** 2).sum(axis=2) + 1e-12
    strengths = (np.sqrt(squares + b**2) + b if (b := gate.softness) else 1) / squares
    return strengths[:, rule] / strengths.sum(axis=1)


def response_charts(record: ModelRecord, output: int) -> list[Chart]:
    """Plot the output over one or two inputs, less any input that it is a correction of."""
    plan, interface = record.plan, record.interface
    if plan.n_inputs > 2 or plan.tracks_modes:
        return []
    signal, taps, names = interface.outputs[output], interface.tap_signals, interface.tap_names
    tables = round_to_float(plan, interface, FLOAT64)
    usual = predict(tables, record.probes)[0][:, output]
    distances = rms(usual[:, None] - record.probes)
    nearest = int(distances.argmin())
    corrects = distances[nearest] < NEAR_READING * signal.span and taps[nearest].unit == signal.unit
    quantity = labelled(
        f"{signal.name} - {names[nearest]}" if corrects else signal.name, signal.unit
    )
    labels = [labelled(name, tap.unit) for name, tap in zip(names, taps, strict=True)]

    def draw(axes: Axes) -> None:
        count = GRID_POINTS if len(taps) == 2 else CURVE_POINTS
        grid = np.meshgrid(*(np.linspace(tap.low, tap.low + tap.span, count) for tap in taps))
        rows = np.column_stack([side.ravel() for side in grid])
        values = predict(tables, rows)[0][:, output] - corrects * rows[:, nearest]
        if len(taps) == 1:
            axes.plot(rows[:, 0], values, color=BLUE)
            return
        colours = {"cmap": "RdBu_r", "norm": CenteredNorm()} if corrects else {"cmap": "YlGnBu"}
        filled = axes.contourf(*grid, values.reshape(count, count), 12, **colours)
        axes.grid(False)
        axes.set_position((0.17, 0.15, 0.65, 0.79))
        bar = axes.figure.colorbar(filled, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
        bar.ax.set_frame_on(False)
        sample = record.validation and record.validation.sample
        if sample:
            x, y = sample.inputs[:, np.argsort(sample.taps)].T
            dots(axes, x, y, color=INK, markersize=1.8, alpha=0.4)

    kind = ("Correction " if corrects else "Response ") + ("curve", "surface")[len(taps) - 1]
    return [Chart(f"{kind}: {quantity}", labels[0], [*labels, quantity][1], draw)]


def front_charts(record: ModelRecord, output: int) -> list[Chart]:
    if not (sizing := record.sizing) or not sizing.front:
        return []
    signal = record.interface.outputs[output]
    return [
        Chart(
            f"{signal.name}: error against flash",
            f"flash on {sizing.front[0].price.chip} [bytes]",
            labelled("search RMSE", signal.unit),
            partial(_front, sizing, output),
        )
    ]


def _front(sizing: Sizing, output: int, axes: Axes) -> None:
    points = sorted(sizing.front, key=lambda point: point.price.flash)
    flash = np.array([point.price.flash for point in points], float)
    errors = np.array([point.rmse[output] for point in points])
    chosen = np.array([point.chosen for point in points])
    axes.plot(flash, errors, "o-", color=BLUE, linewidth=1, markersize=4)
    dots(axes, flash[chosen], errors[chosen], color=ORANGE, markersize=9, alpha=1, label="chosen")
    if limit := sizing.budget.max_flash:
        axes.axvline(limit, color=ORANGE, linewidth=1, linestyle="--", label="budget")
    if flash[-1] > 10 * flash[0]:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:.0f}"))
    axes.set_ylim(bottom=0)
    axes.legend(loc="upper right")
