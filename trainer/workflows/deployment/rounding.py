"""Rounds a model for its arithmetic, and measures what that costs in accuracy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sensorkiln.arithmetic.floats import FLOAT64, FLOAT_FORMATS
from sensorkiln.arrays import Floats, rms
from sensorkiln.errors import CheckFailed
from sensorkiln.plan.fixed.proof import Overflow
from sensorkiln.plan.fixed.rounding import round_to_fixed, words_to_try
from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.plan.floating import round_to_float
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.plan.tables import Tables
from sensorkiln.reference.predict import predict
from sensorkiln.workflows.deployment.loop_probes import step_responses

SHARE_OF_RMSE = 0.2
"""Independent errors add in squares, so this adds 2 % to the RMSE."""
LEAST_SHARE_OF_SPAN = 1e-5
SHARE_OF_SPAN_WITHOUT_LABELS = 1e-4
SAFETY = 0.8
"""Narrow words must stay this far within the limit, as other rows may fare worse than probes."""


@dataclass(frozen=True)
class Rounding:
    tables: Tables
    error: Floats
    """The RMS difference from float64 per output, on the probes or in free runs from them."""
    limit: Floats

    @property
    def share_of_limit(self) -> float:
        return float(np.nan_to_num(self.error / self.limit, nan=np.inf).max())


def rounding_limit(record: ModelRecord) -> Floats:
    spans = np.array([signal.span for signal in record.interface.outputs])
    if record.max_rounding_error:
        return np.full(len(spans), record.max_rounding_error)
    if record.validation:
        return np.maximum(SHARE_OF_RMSE * record.validation.rmse, LEAST_SHARE_OF_SPAN * spans)
    return SHARE_OF_SPAN_WITHOUT_LABELS * spans


def round_model(record: ModelRecord) -> Rounding:
    """Return the model's tables, unless rounding changes its predictions by more than the limit."""
    probes = _as_measured(record)
    unrounded = round_to_float(record.plan, record.interface, FLOAT64)
    exact, _ = predict(unrounded, probes)
    runs_free = record.interface.feedback == "predicted"
    responses = step_responses(record.interface, unrounded, probes) if runs_free else None
    signals = [tap.signal for tap in record.interface.taps]

    def measured(tables: Tables) -> Rounding:
        outputs, _ = predict(tables, tables.encode(probes, signals))
        error = rms(tables.decode(outputs) - exact)
        if responses is not None:
            in_loop = rms(step_responses(record.interface, tables, probes) - responses)
            error = np.maximum(error, in_loop)
        return Rounding(tables, error, rounding_limit(record))

    if record.fixed:
        return measured(record.fixed)
    if number := FLOAT_FORMATS.get(record.arithmetic):
        rounding = measured(round_to_float(record.plan, record.interface, number))
    else:
        rounding = _in_narrowest_words(record, probes, measured)
    if rounding.share_of_limit > 1:
        raise CheckFailed(_complaint(record, rounding, np.column_stack([probes, exact])))
    return rounding


def _in_narrowest_words(
    record: ModelRecord, probes: Floats, measured: Callable[[Tables], Rounding]
) -> Rounding:
    """Widen the words until the error is safely within the limit, or else return the least."""
    tried = []
    for words in words_to_try(record.plan):
        try:
            tried.append(measured(round_to_fixed(record.plan, record.interface, probes, words)))
        except Overflow as overflow:
            reason = overflow
        if tried and tried[-1].share_of_limit <= SAFETY:
            break
    if not tried:
        raise CheckFailed(
            f"the model cannot be exported in integers: {reason}; set another --resolution or "
            "--range, or use --arithmetic float32"
        )
    return min(tried, key=lambda rounding: rounding.share_of_limit)


def _as_measured(record: ModelRecord) -> Floats:
    """Return the probes, on the user's resolution wherever the data were no finer than that."""
    probes = record.probes.copy()
    for column, signal in zip(probes.T, record.interface.tap_signals, strict=True):
        if record.arithmetic == "fixed" and 0 < (signal.resolution or 0) <= 1.001 * signal.step:
            column[:] = np.rint(column / signal.resolution) * signal.resolution
    return probes


def _complaint(record: ModelRecord, rounding: Rounding, values: Floats) -> str:
    """Say by how much the limit is missed, and whether a signal or the model is the cause."""
    interface, tables = record.interface, rounding.tables
    worst = int(np.argmax(rounding.error / rounding.limit))
    output = interface.outputs[worst]
    signals = [*interface.tap_signals, *interface.outputs]
    if isinstance(tables, FixedTables):
        of_taps = tables.input_resolutions[[tap.signal for tap in interface.taps]]
        steps = np.append(of_taps, tables.output_resolutions)
        held, remedy = np.rint(values / steps) * steps, "set a finer --resolution for {!r}"
    else:
        held, remedy = tables.encode(values), "subtract the large offset from {!r}"
    coarseness = rms(held - values) / [signal.span for signal in signals]
    if coarseness.max() > 0.1 * rounding.error[worst] / output.span > 1e-7:
        remedy = remedy.format(signals[int(np.argmax(coarseness))].name)
    else:
        remedy = "refit with stronger regularisation so that fewer large coefficients cancel"
    return (
        f"{record.arithmetic} rounding changes {output.name!r} by {rounding.error[worst]:.3g} RMS, "
        f"over the limit of {rounding.limit[worst]:.3g}; use --arithmetic float64, {remedy}, "
        "or raise --max-rounding-error"
    )
