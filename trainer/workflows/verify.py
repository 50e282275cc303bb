"""Compiles an export, runs it, and compares every bit with Python."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sensorkiln import __version__
from sensorkiln.arithmetic.status import Status
from sensorkiln.codegen.names import check_name
from sensorkiln.codegen.packages import find_package
from sensorkiln.errors import CheckFailed
from sensorkiln.messages import progress
from sensorkiln.verification import runner, stimuli
from sensorkiln.verification.chips import Chip, find_chip
from sensorkiln.verification.comparison import Comparison, compare
from sensorkiln.verification.firmware import Cost, Firmware, Run
from sensorkiln.workflows.export import MODEL_FILE, export_files
from sensorkiln.workflows.files import PathLike
from sensorkiln.workflows.manifest import Manifest, digest, is_intact, read_manifest
from sensorkiln.workflows.model import Model, load

HOST = "host"
HOST_ROWS = 20_000
CHIP_ROWS = 2_000
COST_ROWS = 64


@dataclass(frozen=True)
class TargetResult:
    """What happened on the host or on one chip."""

    target: str
    compiler: str
    comparison: Comparison
    selftest_passed: bool
    cost: Cost | None


@dataclass(frozen=True)
class Verification:
    targets: list[TargetResult]
    problems: list[str]

    @property
    def passed(self) -> bool:
        return not self.problems


class VerificationFailed(CheckFailed):
    """The export is not to be trusted. `verification` holds all that was found."""

    def __init__(self, verification: Verification) -> None:
        super().__init__("; ".join(verification.problems))
        self.verification = verification


def verify(
    folder: PathLike, chips: str | Sequence[str] = (), *, flags: Sequence[str] = ("-O2",)
) -> Verification:
    """Check an export on the host and on each named chip, compiled with `flags`.

    Raises VerificationFailed if a file was changed or one bit differs from `Model.predict`.
    """
    folder = Path(folder)
    names = [chips] if isinstance(chips, str) else dict.fromkeys(chips)
    targets = [None, *map(find_chip, names)]
    manifest = read_manifest(folder)
    check_name(manifest.name)
    if missing := [
        f"{file} is missing" for file in manifest.sha256 if not (folder / file).exists()
    ]:
        raise VerificationFailed(Verification([], missing))
    if not is_intact(folder / MODEL_FILE, manifest.sha256.get(MODEL_FILE)):
        raise VerificationFailed(Verification([], [f"{MODEL_FILE} was changed after the export"]))
    model = load(folder / MODEL_FILE)
    sources = folder / find_package(manifest.package).source_folder
    firmware = firmware_of(model, sources, manifest.name)
    results: list[TargetResult] = []
    problems: list[str] = []
    for chip in targets:
        try:
            results.append(result := check_target(model, firmware, chip, flags))
        except CheckFailed as failure:
            problems.append(str(failure))
            continue
        if result.comparison.first_mismatch:
            problems.append(f"on {result.target}, {result.comparison.first_mismatch}")
        if not result.selftest_passed:
            problems.append(f"on {result.target}, the self-test failed")
    problems += [
        f"{file} was changed after the export" for file in _changed(model, folder, manifest)
    ]
    if problems:
        raise VerificationFailed(Verification(results, problems))
    return Verification(results, problems)


def firmware_of(model: Model, folder: Path, name: str) -> Firmware:
    interface = model.record.interface
    shape = (model.rounding.tables.c_type, len(model.inputs), len(model.outputs))
    return Firmware(folder, name, *shape, interface.has_state, interface.correction is not None)


def run_trial(
    model: Model, firmware: Firmware, n_rows: int, **options: Any
) -> tuple[Comparison, Run]:
    """Run the C on about `n_rows` trial inputs, with `runner.run`'s options, and compare it."""
    tables = model.rounding.tables
    rows, restarts = stimuli.trial(model.record, tables, n_rows)
    outputs, status = model.run(rows, restarts)
    if firmware.has_correction:
        assays = stimuli.assays(model.record.interface, tables, outputs)
        outputs, status, verdicts = model.replay(rows, restarts, assays)
        for bit, flag in ((0x40, Status.INVALID_INPUT), (0x80, Status.ASSAY_REJECTED)):
            status[assays.steps[verdicts & np.uint8(flag) > 0]] |= bit
        calls = np.full((len(rows), firmware.n_outputs + 1), -1, rows.dtype)
        calls[assays.steps, :-1], calls[assays.steps, -1] = assays.values, assays.ages
        rows = np.hstack([rows, calls])
        firmware = replace(firmware, n_inputs=rows.shape[1], rows_hold_assays=True)
    run = runner.run(firmware, rows, restarts, **options)
    return compare(rows, (outputs, status), (run.outputs, run.status)), run


def check_target(
    model: Model, firmware: Firmware, chip: Chip | None, flags: Sequence[str]
) -> TargetResult:
    target = chip.name if chip else HOST
    progress.info("compiling and running on %s", target)
    n_rows = CHIP_ROWS if chip else HOST_ROWS
    comparison, run = run_trial(model, firmware, n_rows, chip=chip, flags=flags)
    cost = typical_cost(model, firmware, chip, COST_ROWS, flags) if chip else None
    return TargetResult(target, run.compiler, comparison, run.selftest_passed, cost)


def typical_cost(
    model: Model, firmware: Firmware, chip: Chip, n_rows: int, flags: Sequence[str] = ("-O2",)
) -> Cost:
    """Measure `n_rows` predictions on rows like the training rows."""
    record = model.record
    rows = stimuli.typical(record, model.rounding.tables, n_rows + record.interface.warm_up)
    return runner.measure(firmware, rows, chip=chip, flags=flags)


def _changed(model: Model, folder: Path, manifest: Manifest) -> list[str]:
    """List the files that differ from what was exported, even where no trial input shows it."""
    files = export_files(model, manifest.name, find_package(manifest.package))
    fresh = {file: digest(text.encode()) for file, text in files.items()}
    if manifest.sensorkiln != __version__:
        # Another version may print other text, so its own record of the files has to serve.
        fresh = {file: manifest.sha256[file] for file in fresh if file in manifest.sha256}
    return [file for file, expected in fresh.items() if not is_intact(folder / file, expected)]
