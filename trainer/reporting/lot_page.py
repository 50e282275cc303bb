"""The report of a calibrated lot."""

from functools import partial

import numpy as np
import pandas as pd

from sensorkiln.arrays import Floats, rms
from sensorkiln.plan.evidence import Dataset
from sensorkiln.plan.interface import Signal
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.reporting.charts import Chart, labelled
from sensorkiln.reporting.error_charts import histogram
from sensorkiln.reporting.gallery import MAX_TARGETS
from sensorkiln.reporting.pages import render_page

MAX_LISTED = 50
FAR = 4
"""Errors beyond this many tolerances are drawn at that edge, so that the rest stay visible."""


def lot_page(
    record: ModelRecord,
    units: pd.DataFrame,
    errors: pd.DataFrame,
    *,
    dataset: Dataset,
    address: int,
    n_earlier: int,
    rows_without_serial: int,
) -> bytes:
    tolerance, outputs = float(units["tolerance"].iloc[0]), record.interface.outputs
    unit = outputs[0].unit if len({signal.unit for signal in outputs}) == 1 else ""
    worst = units["worst_error"].dropna().to_numpy()
    by_output = [(signal, _finite(errors[signal.name].to_numpy())) for signal in outputs]
    charts = [_chart_of_units(worst, unit, tolerance)] + [
        _chart_of_points(signal, values, tolerance)
        for signal, values in by_output[:MAX_TARGETS]
        if len(values)
    ]
    spreads = [(signal, len(values), _sizes(values)) for signal, values in by_output if len(values)]
    failed = units[units["verdict"] != "pass"].sort_values(
        "worst_error", ascending=False, kind="stable"
    )
    return render_page(
        "lot",
        record=record,
        n_units=len(units),
        n_failed=len(failed),
        failed=failed.head(MAX_LISTED).to_dict("records"),
        tolerance=tolerance,
        unit=unit,
        charts=charts,
        far=FAR if (worst > FAR * tolerance).any() else None,
        spreads=spreads,
        rows_left_out=int(units["rows_left_out"].sum()) + rows_without_serial,
        dataset=dataset,
        address=address,
        n_earlier=n_earlier,
    )


def _finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def _sizes(errors: Floats) -> list[float]:
    """Return the RMS, and the median, 95th percentile and largest of the magnitudes."""
    return [rms(errors[:, None])[0], *np.quantile(np.abs(errors), [0.5, 0.95, 1])]


def _chart_of_units(worst: Floats, unit: str, tolerance: float) -> Chart:
    draw = partial(histogram, np.minimum(worst, FAR * tolerance), [tolerance])
    return Chart("Worst held-out error of each unit", labelled("worst error", unit), "units", draw)


def _chart_of_points(signal: Signal, errors: Floats, tolerance: float) -> Chart:
    edge, title = FAR * tolerance, f"{signal.name}: held-out error of each point"
    draw = partial(histogram, errors.clip(-edge, edge), [-tolerance, tolerance])
    return Chart(title, labelled("error", signal.unit), "points", draw)
