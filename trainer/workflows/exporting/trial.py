"""Runs every entry point of an export on trial inputs, and compares it with Python."""

from dataclasses import replace
from typing import Any

import numpy as np

from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Array, Mask
from sensorkiln.plan.trim import Trim
from sensorkiln.reference.trim import predict_trimmed
from sensorkiln.verification import runner, stimuli
from sensorkiln.verification.comparison import Comparison, compare
from sensorkiln.verification.firmware import Firmware, Run
from sensorkiln.workflows.deployment.model import Model


def run_trial(
    model: Model, firmware: Firmware, n_rows: int, **options: Any
) -> tuple[Comparison, Run]:
    """Run the C on about `n_rows` inputs, with the options of `runner.run`."""
    rows, restarts = stimuli.trial(model.record, model.rounding.tables, n_rows)
    outputs, status = model.run(rows, restarts)
    extras = None
    if firmware.has_correction:
        extras = _with_assays(model, rows, restarts, outputs, status)
    elif trim := model.record.plan.trim:
        extras = _with_trims(model, trim, rows, outputs, status)
    if extras is not None:
        rows = np.hstack([rows, extras])
        firmware = replace(firmware, n_inputs=rows.shape[1], rows_hold_extras=True)
    run = runner.run(firmware, rows, restarts, **options)
    return compare(rows, (outputs, status), (run.outputs, run.status)), run


def _with_assays(model: Model, rows: Array, restarts: Mask, outputs: Array, status: Array) -> Array:
    """Return the extras that call `NAME_correct`, and amend the expected outputs and status."""
    assays = stimuli.assays(model.record.interface, model.rounding.tables, outputs)
    outputs[:], status[:], verdicts = model.replay(rows, restarts, assays)
    for bit, flag in ((0x40, Status.INVALID_INPUT), (0x80, Status.ASSAY_REJECTED)):
        status[assays.steps[verdicts & np.uint8(flag) > 0]] |= bit
    extras = np.full((len(rows), outputs.shape[1] + 1), -1, rows.dtype)
    extras[assays.steps, :-1], extras[assays.steps, -1] = assays.values, assays.ages
    return extras


def _with_trims(model: Model, trim: Trim, rows: Array, outputs: Array, status: Array) -> Array:
    """Return the extras that trim three rows in four, and amend the expected outputs and status."""
    trimmed = np.flatnonzero(np.arange(len(rows)) % 4)
    images = stimuli.images(trim, len(trimmed))
    outputs[trimmed], status[trimmed] = predict_trimmed(
        trim, model.rounding.tables, rows[trimmed], images, np.arange(len(images))
    )
    status[status & np.uint8(Status.UNCALIBRATED) > 0] |= 0x80
    n_words = -(-max(map(len, images)) // rows.itemsize)
    padded = b"".join(image.ljust(n_words * rows.itemsize, b"\0") for image in images)
    extras = np.full((len(rows), n_words + 1), -1, rows.dtype)
    extras[trimmed, :-1] = np.frombuffer(padded, rows.dtype).reshape(-1, n_words)
    extras[trimmed, -1] = list(map(len, images))
    return extras
