"""Plots of predictions against measurements."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from sensorkiln.arrays import Floats
from sensorkiln.plan.evidence import Sample
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.reporting.charts import BLUE, GREY, ORANGE, Chart, dots, labelled


def accuracy_charts(record: ModelRecord, sample: Sample, output: int) -> list[Chart]:
    signal, residuals = record.interface.outputs[output], sample.residuals[:, output]
    bound, residual = _bound(record, output), labelled("predicted - measured", signal.unit)
    return [
        Chart(
            f"{signal.name}: predicted against measured",
            labelled("measured", signal.unit),
            labelled("predicted", signal.unit),
            partial(_parity, sample.measured[:, output], sample.predicted[:, output]),
        ),
        Chart(
            f"{signal.name}: residual over time",
            sample.time_label,
            residual,
            partial(_residuals, sample.times, residuals, bound),
        ),
        Chart(
            f"{signal.name}: distribution of the residual",
            residual,
            "rows",
            partial(histogram, residuals, [] if bound is None else [-bound, bound]),
        ),
    ]


def input_charts(record: ModelRecord, sample: Sample, output: int, count: int) -> list[Chart]:
    """Plot the residual against the `count` inputs that it follows most, in the model's order."""
    interface, bound = record.interface, _bound(record, output)
    signal, names, signals = interface.outputs[output], interface.tap_names, interface.tap_signals
    return [
        Chart(
            f"{signal.name}: residual against {names[tap]}",
            labelled(names[tap], signals[tap].unit),
            labelled("predicted - measured", signal.unit),
            partial(_residuals, sample.inputs[:, column], sample.residuals[:, output], bound),
        )
        for tap, column in sorted((tap, column) for column, tap in enumerate(sample.taps[:count]))
    ]


def histogram(values: Floats, limits: list[float], axes: Axes) -> None:
    """Count values, and mark limits unless they lie so far out that the bars would vanish."""
    if not len(values):
        return
    # Values that differ only in their last digits cannot be split into bins.
    margin = 1e-9 * float(np.abs(values).max())
    counts, edges = np.histogram(values, 30, (values.min() - margin, values.max() + margin))
    axes.stairs(counts, edges, fill=True, color=BLUE, alpha=0.75)
    for limit in limits:
        if abs(limit) <= 10 * np.abs(values).max():
            axes.axvline(limit, color=ORANGE, linewidth=1, linestyle="--")


def _bound(record: ModelRecord, output: int) -> float | None:
    bounds = record.validation.bound if record.validation else None
    return None if bounds is None else float(bounds[output])


def _parity(measured: Floats, predicted: Floats, axes: Axes) -> None:
    ends = [measured.min(), measured.max()]
    axes.plot(ends, ends, color=GREY, linewidth=1)
    dots(axes, measured, predicted)


def _residuals(x: Floats, residuals: Floats, bound: float | None, axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=1)
    for level in [] if bound is None else [-bound, bound]:
        axes.axhline(level, color=ORANGE, linewidth=1, linestyle="--")
    dots(axes, x, residuals)
