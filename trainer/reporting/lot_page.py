"""The report of a calibrated lot."""

from functools import partial

import numpy as np
import pandas as pd

from sensorkiln.arrays import rms
from sensorkiln.plan.evidence import Dataset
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
    worst, edge = units["worst_error"].dropna().to_numpy(), FAR * tolerance
    charts = [
        Chart(
            "Worst held-out error of each unit",
            labelled("worst error", unit),
            "units",
            partial(histogram, np.minimum(worst, edge), [tolerance]),
        )
    ]
    spreads = []
    for index, signal in enumerate(outputs):
        values = errors[signal.name].to_numpy()
        values = values[np.isfinite(values)]
        if not len(values):
            continue
        sizes = np.quantile(np.abs(values), [0.5, 0.95, 1])
        spreads.append((signal, len(values), [rms(values[:, None])[0], *sizes]))
        if index < MAX_TARGETS:
            draw = partial(histogram, values.clip(-edge, edge), [-tolerance, tolerance])
            label = labelled("error", signal.unit)
            charts.append(
                Chart(f"{signal.name}: held-out error of each point", label, "points", draw)
            )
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
        far=FAR if (worst > edge).any() else None,
        spreads=spreads,
        rows_left_out=int(units["rows_left_out"].sum()) + rows_without_serial,
        dataset=dataset,
        address=address,
        n_earlier=n_earlier,
    )
