"""A model and its errors in words, for the terminal and the C header."""

from textwrap import wrap

from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.plan.interface import Signal
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.plan.rules import LINE_WIDTH
from sensorkiln.workflows.deployment.rounding import Rounding

SLIGHT_CUT = 0.05
"""Of a span. Noise takes readings about this far beyond the limits of what they measure."""


def summarise(record: ModelRecord) -> list[str]:
    settings = ", ".join(
        f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in record.settings.items()
    )
    model = f"Model: {record.method} with {record.plan.size}" + f" ({settings})" * bool(settings)
    return [
        *wrap(
            model,
            LINE_WIDTH,
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        ),
        f"Inputs: {', '.join(record.interface.tap_names)}",
        *([f"Period: {record.clock.describe()}"] if record.clock else []),
        *describe_validation(record),
    ]


def describe_validation(record: ModelRecord) -> list[str]:
    if not (validation := record.validation):
        return ["Not scored against measurements."]
    lines = [f"Error {validation.scheme}; {validation.n_rows} rows, {validation.horizon}:"]
    for index, signal in enumerate(record.interface.outputs):
        baselines = "; ".join(
            f"{name} {rmse[index]:.4g}" for name, rmse in validation.baselines.items()
        )
        error = f"  {signal.name}: RMSE {_quantity(validation.rmse[index], signal, 4)}"
        lines.append(error + f" ({baselines})" * bool(baselines))
        if validation.bound is not None:
            lines.append(f"    95 % error bound: {_quantity(validation.bound[index], signal, 4)}")
    return lines + range_caveats(record)


def range_caveats(record: ModelRecord) -> list[str]:
    """Validation scores the fit without the user's ranges, which matters if they cut into data."""
    signals = {signal.name: signal for signal in record.interface.inputs + record.interface.outputs}
    return [
        f"The range of {name} cuts into its training data, so expect larger errors there."
        for name, signal in signals.items()
        if signal.limits
        and max(signal.limits[0] - signal.low, signal.high - signal.limits[1])
        > SLIGHT_CUT * signal.span
    ]


def describe_rounding(record: ModelRecord, rounding: Rounding) -> list[str]:
    if record.arithmetic == "float64":
        return ["The model was fitted in float64, so its coefficients are not rounded."]
    figures = zip(record.interface.outputs, rounding.error, rounding.limit, strict=True)
    words = rounding.tables.words if isinstance(rounding.tables, FixedTables) else {}
    sizes = ", ".join(f"{bits}-bit {block}" for block, bits in words.items())
    return [
        f"Rounding error of {record.arithmetic}{f' ({sizes})' * bool(sizes)} against float64:",
        *(
            f"  {signal.name}: RMS {_quantity(error, signal, 2)} (limit {limit:.2g})"
            for signal, error, limit in figures
        ),
    ]


def _quantity(value: float, signal: Signal, digits: int) -> str:
    return f"{value:.{digits}g} {signal.unit}".rstrip()
