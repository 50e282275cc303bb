"""Chooses the plots of a page, so that its size and time stay bounded."""

from dataclasses import dataclass

from sensorkiln.plan.evidence import Sample
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.reporting.charts import Chart
from sensorkiln.reporting.error_charts import accuracy_charts, input_charts
from sensorkiln.reporting.model_charts import front_charts, membership_charts, response_charts

MAX_TARGETS = 3
MAX_INPUT_CHARTS = 9
MAX_MEMBERSHIP_CHARTS = 6


@dataclass(frozen=True)
class Gallery:
    accuracy: list[Chart]
    inputs: list[Chart]
    shape: list[Chart]
    front: list[Chart]
    n_targets: int
    n_inputs: int
    """How many inputs each target's residual is plotted against."""
    n_memberships: int
    hidden_memberships: int


def gallery(record: ModelRecord, sample: Sample | None, *, bounded: bool = True) -> Gallery:
    targets, memberships = range(record.plan.n_outputs), membership_charts(record)
    n_inputs, shown = len(sample.taps) if sample else 0, memberships
    if bounded:
        targets = targets[:MAX_TARGETS]
        n_inputs = min(n_inputs, MAX_INPUT_CHARTS // len(targets))
        shown = memberships[: MAX_MEMBERSHIP_CHARTS // len(targets)]
    accuracy, inputs, responses, front = [], [], [], []
    for target in targets:
        if sample:
            accuracy += accuracy_charts(record, sample, target)
            inputs += input_charts(record, sample, target, n_inputs)
        responses += response_charts(record, target)
        front += front_charts(record, target)
    counts = len(targets), n_inputs, len(shown), len(memberships) - len(shown)
    return Gallery(accuracy, inputs, responses + shown, front[:1] if bounded else front, *counts)
