"""Rounds a model for its arithmetic, and measures what that costs in accuracy."""

from dataclasses import dataclass

import numpy as np

from sensorkiln.arithmetic.floats import FLOAT64, FLOAT_FORMATS
from sensorkiln.arrays import Floats, rms
from sensorkiln.errors import CheckFailed
from sensorkiln.plan.floating import FloatTables, round_to_float
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.reference.predict import predict

SHARE_OF_RMSE = 0.2
"""Independent errors add in squares, so this adds 2 % to the RMSE."""
LEAST_SHARE_OF_SPAN = 1e-5
SHARE_OF_SPAN_WITHOUT_LABELS = 1e-4


@dataclass(frozen=True)
class Rounding:
    tables: FloatTables
    error: Floats
    """The RMS difference from float64 on the model's probes, per output."""
    limit: Floats


def rounding_limit(record: ModelRecord) -> Floats:
    spans: Floats = np.array([signal.span for signal in record.interface.outputs])
    if record.max_rounding_error:
        return np.full(len(spans), record.max_rounding_error)
    if record.validation:
        return np.maximum(SHARE_OF_RMSE * record.validation.rmse, LEAST_SHARE_OF_SPAN * spans)
    return SHARE_OF_SPAN_WITHOUT_LABELS * spans


def round_model(record: ModelRecord) -> Rounding:
    """Return the model's tables, unless rounding changes its predictions by more than the limit."""
    exact, _ = predict(round_to_float(record.plan, record.interface, FLOAT64), record.probes)
    number = FLOAT_FORMATS[record.arithmetic]
    tables = round_to_float(record.plan, record.interface, number)
    rounded, _ = predict(tables, number.cast(record.probes))
    rounding = Rounding(tables, rms(rounded - exact), rounding_limit(record))
    if not (rounding.error <= rounding.limit).all():
        raise CheckFailed(_complaint(record, rounding, exact))
    return rounding


def _complaint(record: ModelRecord, rounding: Rounding, exact: Floats) -> str:
    worst = int(np.argmax(rounding.error / rounding.limit))
    output = record.interface.outputs[worst]
    signals = [*record.interface.tap_signals, output]
    values = np.column_stack([record.probes, exact[:, worst]])
    coarseness = rms(rounding.tables.number.cast(values) - values) / [s.span for s in signals]
    if coarseness.max() > 0.1 * rounding.error[worst] / output.span > 1e-7:
        remedy = f"subtract the large offset from {signals[int(np.argmax(coarseness))].name!r}"
    else:
        remedy = "refit with stronger regularisation so that fewer large coefficients cancel"
    return (
        f"{record.arithmetic} rounding changes {output.name!r} by {rounding.error[worst]:.3g} RMS, "
        f"over the limit of {rounding.limit[worst]:.3g}; use --arithmetic float64, {remedy}, "
        "or raise --max-rounding-error"
    )
