"""Exports a model and holds its compiled C against Python."""

import sensorkiln
from sensorkiln.verification import runner, stimuli
from sensorkiln.workflows.exporting.trial import run_trial
from sensorkiln.workflows.exporting.verify import firmware_of

WARNINGS = [
    "-Wall",
    "-Wextra",
    "-Wpedantic",
    "-Wconversion",
    "-Wdouble-promotion",
    "-Wshadow",
    "-Werror",
]


def exported(model, folder, name="sensor"):
    return firmware_of(model, sensorkiln.export(model, folder, name=name), name)


def assert_exact(model, firmware, n_rows=600, **options):
    comparison, run = run_trial(model, firmware, n_rows, **options)
    assert comparison.first_mismatch is None
    assert run.selftest_passed


def cost_of(model, firmware, chip, **options):
    n_rows = 8 + model.record.interface.warm_up
    rows = stimuli.typical(model.record, model.rounding.tables, n_rows)
    return runner.measure(firmware, rows, chip=chip, **options)
