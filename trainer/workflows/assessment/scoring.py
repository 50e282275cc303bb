"""Scores an exported model on a table of the user's choice."""

from dataclasses import dataclass

import numpy as np

from sensorkiln.arrays import Floats, complete_rows, rms
from sensorkiln.data.sources import Source
from sensorkiln.errors import InputError
from sensorkiln.plan.evidence import Dataset, Sample
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.deployment.recording import read_recording
from sensorkiln.workflows.preparation.evidence import dataset_of, draw_sample
from sensorkiln.workflows.preparation.history import History


@dataclass(frozen=True)
class Score:
    dataset: Dataset
    n_rows: int
    rmse: Floats
    sample: Sample
    is_training: bool
    """Whether the table has the hash of the training data."""


def score(model: Model, data: Source, training: Dataset | None) -> Score:
    record, recording = model.record, read_recording(model, data)
    history = History(recording.table, model.outputs, recording.timeline, clock=record.clock)
    measured = history.measured()
    outputs = model.rounding.tables.decode(model.run(recording.rows, recording.restarts)[0])
    predicted = np.asarray(outputs, np.float64)
    scored = complete_rows(predicted - measured)
    if not scored.any():
        raise InputError("no row of the table has both a prediction and a measurement")
    sample = draw_sample(history, record.interface, np.arange(len(measured)), measured, predicted)
    dataset = dataset_of(data)
    is_training = bool(training and dataset.sha256 and training.sha256 == dataset.sha256)
    rmse = rms((predicted - measured)[scored])
    return Score(dataset, int(scored.sum()), rmse, sample, is_training)
