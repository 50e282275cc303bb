"""Exports a model and holds its compiled C against Python."""

import sensorkiln
from sensorkiln.verification import runner, stimuli
from sensorkiln.verification.comparison import compare
from sensorkiln.workflows.verify import firmware_of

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


def run_and_compare(model, firmware, n_rows=600, **options):
    rows, restarts = stimuli.trial(model.record, model.rounding.tables, n_rows)
    run = runner.run(firmware, rows, restarts, **options)
    return compare(rows, model.run(rows, restarts), (run.outputs, run.status)), run


def assert_exact(model, firmware, n_rows=600, **options):
    comparison, run = run_and_compare(model, firmware, n_rows, **options)
    assert comparison.first_mismatch is None
    assert run.selftest_passed


def cost_of(model, firmware, chip, **options):
    n_rows = 8 + model.record.interface.warm_up
    rows = stimuli.typical(model.record, model.rounding.tables, n_rows)
    return runner.measure(firmware, rows, chip=chip, **options)
