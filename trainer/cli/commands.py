"""The commands. Each imports its workflow when it runs, so that --help answers at once."""

import sys
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

import sensorkiln
from sensorkiln.cli import printing
from sensorkiln.cli.calibration import calibrate
from sensorkiln.cli.console import say
from sensorkiln.cli.options import (
    Arithmetic,
    AssayOptions,
    Chips,
    DeploymentOptions,
    FitOptions,
    ModelPath,
    Name,
    Package,
    Scheduler,
    option,
    with_option_groups,
)
from sensorkiln.cli.reading import Data, FileOptions, LabReading, inspect
from sensorkiln.errors import CheckFailed
from sensorkiln.messages import notes
from sensorkiln.verification.chips import find_chips

if TYPE_CHECKING:
    from sensorkiln.data.sources import Source
    from sensorkiln.data.table import Table
    from sensorkiln.workflows.deployment.model import Model

app = Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Folder = Annotated[Path, option("--output", "-o", metavar="DIR", help="The folder for the C.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        say([f"sensorkiln {sensorkiln.__version__}"])
        raise Exit


@app.callback()
def sensorkiln_command(
    _: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Turn a table of measurements into microcontroller C that equals Python to the bit."""


@app.command()
@with_option_groups
def build(
    data: Data,
    fitting: FitOptions,
    deployment: DeploymentOptions,
    file: FileOptions,
    lab_file: LabReading = None,
    *,
    output: Folder,
    name: Name = None,
    package: Package = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a model, write it as C, verify the C and write a report."""
    from sensorkiln.reporting.pages import own_page
    from sensorkiln.workflows.exporting.export import check_destination

    # What can be refused is refused before the fit, which takes time.
    check_destination(output, name, package)
    own_page(output, "model")
    model = _fit(
        file.read(data), fitting, deployment, scheduler, file.read_lab(fitting.lab, lab_file)
    )
    _export(model, output, name, package)
    _verify_and_report(output, fitting.chips, model=model)
    _check_budget(model)


@app.command()
@with_option_groups
def fit(
    data: Data,
    fitting: FitOptions,
    deployment: DeploymentOptions,
    file: FileOptions,
    lab_file: LabReading = None,
    *,
    output: Annotated[Path, option("--output", "-o", metavar="MODEL.json", help="The model file.")],
    keep_rows: Annotated[
        bool, Option("--keep-rows", help="Also save held-out rows of the data, for report --model.")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """Fit and cross-validate a model, and save it."""
    from sensorkiln.workflows.files import check_model_path

    check_model_path(output)
    model = _fit(
        file.read(data), fitting, deployment, scheduler, file.read_lab(fitting.lab, lab_file)
    )
    model.save(output, keep_rows=keep_rows)
    try:
        printing.print_rounding(model)
    except CheckFailed as refusal:
        notes.warning("predict and export will refuse this model as it stands: %s", refusal)
    say([f"Wrote {output}"])
    _check_budget(model)


app.command()(calibrate)
app.command()(inspect)


@app.command()
@with_option_groups
def predict(
    model_path: ModelPath,
    data: Data,
    file: FileOptions,
    arithmetic: Arithmetic = None,
    trim: Annotated[
        Path | None, option(metavar="FILE", help="One unit's .bin or .hex image.")
    ] = None,
) -> None:
    """Print, as CSV, exactly what the C returns for each row."""
    model = sensorkiln.load(model_path).configured(arithmetic=arithmetic)
    table = file.read(data)
    printing.print_predictions(model.outputs, *model.predict(table, trim=trim, return_status=True))


@app.command()
@with_option_groups
def backtest(
    model_path: ModelPath,
    data: Data,
    assays: AssayOptions,
    deployment: DeploymentOptions,
    file: FileOptions,
    lab_file: LabReading = None,
) -> None:
    """Replay history with late lab values, and print the error with and without correction."""
    model = sensorkiln.load(model_path)
    keywords = vars(assays) | deployment.keywords()
    keywords["lab"] = file.read_lab(assays.lab, lab_file)
    say(str(sensorkiln.backtest(model, file.read(data), **keywords)).split("\n"))


@app.command()
@with_option_groups
def export(
    model_path: ModelPath,
    deployment: DeploymentOptions,
    output: Folder,
    name: Name = None,
    package: Package = None,
) -> None:
    """Write a model as dependency-free C."""
    from sensorkiln.workflows.deployment.summary import range_caveats

    model = sensorkiln.load(model_path).configured(**deployment.keywords())
    _export(model, output, name, package)
    for caveat in range_caveats(model.record):
        notes.warning("%s", caveat)
    if (output / "report.html").exists():
        notes.warning("report.html is from before this export; `sensorkiln report` remakes it")


@app.command()
def verify(
    folder: Annotated[Path, Argument(metavar="DIR", help="An export.")],
    chips: Chips = None,
    cflags: Annotated[str, Option(metavar="FLAGS", help="Compile with these flags.")] = "-O2",
    as_json: Annotated[bool, Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Compile an export, run it and compare every bit with Python."""
    from sensorkiln.workflows.exporting.verify import VerificationFailed

    show = printing.print_verification_json if as_json else printing.print_verification
    try:
        show(sensorkiln.verify(folder, chips, flags=cflags))
    except VerificationFailed as failure:
        show(failure.verification)
        raise


@app.command()
@with_option_groups
def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="An export.")],
    file: FileOptions,
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="A further table to score the model on.")
    ] = None,
    model: Annotated[
        Path | None,
        option(metavar="MODEL.json", help="Take held-out rows from this fit --keep-rows."),
    ] = None,
    chips: Chips = None,
) -> None:
    """Verify an export again, and remake its report.html."""
    _verify_and_report(folder, chips, data=file.read(data) if data else None, model=model)


@app.command()
def demo(chips: Chips = None) -> None:
    """Take a simulated humidity chamber to verified C, in a new folder."""
    from sensorkiln.data import chamber

    find_chips(chips)
    candidates = (Path("sensorkiln-demo" + f"-{n}" * (n > 1)) for n in count(1))
    folder = next(path for path in candidates if not path.exists())
    folder.mkdir()
    data = folder / "simulated_chamber.csv"
    chamber.calibration_points().to_csv(data, index=False, float_format="%.3f")
    say([f"Wrote {data}: a simulated humidity sensor that reads low in the cold."], to=sys.stderr)
    units = [f"{name}={unit}" for name, unit in chamber.UNITS.items()]
    fitting = FitOptions(["humidity"], split="shuffle", effort=0.3)
    model = _fit(data, fitting, DeploymentOptions(units=units))
    _export(model, folder, "humidity")
    _verify_and_report(folder, chips, model=model)


def _verify_and_report(
    folder: Path,
    chips: list[str] | None,
    data: "Table | None" = None,
    model: "Model | Path | None" = None,
) -> None:
    from sensorkiln.workflows.assessment.report import write_report
    from sensorkiln.workflows.exporting.verify import VerificationFailed

    try:
        printing.print_verification(write_report(folder, data, model, chips))
    except VerificationFailed as failure:
        printing.print_verification(failure.verification)
        raise
    say([f"Wrote {folder / 'report.html'}"])


def _check_budget(model: "Model") -> None:
    from sensorkiln.workflows.budgets.wording import budget_complaint

    if complaint := budget_complaint(model.record):
        raise CheckFailed(complaint)


def _fit(
    data: "Source",
    fitting: FitOptions,
    deployment: DeploymentOptions,
    scheduler: str | None = None,
    lab: "Source | None" = None,
) -> "Model":
    keywords: dict[str, Any] = fitting.keywords() | {"lab": lab}
    with sensorkiln.on_cluster(scheduler):
        model = sensorkiln.fit(data, **keywords, **deployment.keywords())
    printing.print_model(model)
    return model


def _export(model: "Model", folder: Path, name: str | None, package: str | None = None) -> None:
    from sensorkiln.workflows.exporting.manifest import read_manifest

    sensorkiln.export(model, folder, name=name, package=package)
    printing.print_rounding(model)
    say([f"Wrote {', '.join(read_manifest(folder).sha256)} and manifest.json to {folder}"])
