"""Compiles an export, runs it, and compares every bit with Python."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sensorkiln import __version__
from sensorkiln.codegen.names import check_name
from sensorkiln.codegen.packages import find_package
from sensorkiln.errors import CheckFailed, InputError
from sensorkiln.messages import progress
from sensorkiln.verification import runner, stimuli
from sensorkiln.verification.chips import Chip, find_chips
from sensorkiln.verification.comparison import Comparison
from sensorkiln.verification.firmware import Cost, Firmware
from sensorkiln.workflows.deployment.model import Model, load
from sensorkiln.workflows.exporting.export import MODEL_FILE, export_files
from sensorkiln.workflows.exporting.manifest import Manifest, digest, is_intact, read_manifest
from sensorkiln.workflows.exporting.trial import run_trial
from sensorkiln.workflows.files import PathLike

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

    def __str__(self) -> str:
        found, cost = self.comparison, self.cost
        text = (
            f"{self.target} ({self.compiler}): {found.compared} outputs compared, "
            f"{found.differing or 'none'} differ"
        )
        if not cost:
            return text
        unit, mean, most = "instructions", cost.instructions, cost.max_instructions
        if cost.cycles is not None:
            unit, mean, most = "cycles", cost.cycles, cost.max_cycles
        return (
            f"{text}\n  flash {cost.flash} B (tables {cost.tables} B), RAM {cost.ram} B, "
            f"stack {cost.stack} B, {mean:.0f} {unit} per prediction (at most {most})"
        )


@dataclass(frozen=True)
class Verification:
    targets: list[TargetResult]
    problems: list[str]

    @property
    def passed(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        verdict = ["The C is verified: it equals Python in every bit of output and status."]
        return "\n".join([*map(str, self.targets), *verdict * self.passed])


class VerificationFailed(CheckFailed):
    """The export is not to be trusted. `verification` holds all that was found."""

    def __init__(self, verification: Verification) -> None:
        super().__init__("; ".join(verification.problems))
        self.verification = verification


def verify(
    folder: PathLike,
    chips: str | Sequence[str] | None = None,
    *,
    flags: str | Sequence[str] = runner.FLAGS,
) -> Verification:
    """Check an export on the host and on each named chip, compiled with `flags`.

    Raises VerificationFailed if a file was changed or one bit differs from `Model.predict`.
    """
    folder, targets, flags = Path(folder), [None, *find_chips(chips)], _as_words(flags)
    manifest = read_manifest(folder)
    check_name(manifest.name)
    model = _exported_model(folder, manifest)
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


def _exported_model(folder: Path, manifest: Manifest) -> Model:
    """Load what the C is held against, unless the export is too damaged to be run."""
    if missing := [file for file in manifest.sha256 if not (folder / file).exists()]:
        raise VerificationFailed(Verification([], [f"{file} is missing" for file in missing]))
    if not is_intact(folder / MODEL_FILE, manifest.sha256.get(MODEL_FILE)):
        raise VerificationFailed(Verification([], [f"{MODEL_FILE} was changed after the export"]))
    return load(folder / MODEL_FILE)


def _as_words(flags: str | Sequence[str]) -> Sequence[str]:
    try:
        return shlex.split(flags) if isinstance(flags, str) else flags
    except ValueError as error:
        raise InputError(f"cannot read --cflags {flags!r}: {error}") from error


def firmware_of(model: Model, folder: Path, name: str) -> Firmware:
    interface, trim = model.record.interface, model.record.plan.trim
    return Firmware(
        folder,
        name,
        c_type=model.rounding.tables.c_type,
        n_inputs=len(interface.inputs),
        n_outputs=len(interface.outputs),
        has_state=interface.has_state,
        has_correction=interface.correction is not None,
        trim_image=stimuli.selftest_image(trim) if trim else b"",
    )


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
    model: Model, firmware: Firmware, chip: Chip, n_rows: int, flags: Sequence[str] = runner.FLAGS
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
