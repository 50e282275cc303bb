"""Verifies an export, and writes what is known about it as one page."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec.structs import replace

from sensorkiln.codegen.names import check_name
from sensorkiln.codegen.packages import find_package
from sensorkiln.data.sources import Source
from sensorkiln.errors import InputError
from sensorkiln.messages import notes, progress
from sensorkiln.plan.evidence import Origin, Sample
from sensorkiln.reporting.charts import PALETTE
from sensorkiln.reporting.gallery import gallery
from sensorkiln.reporting.pages import FILE_NAME, own_page, render_page
from sensorkiln.reporting.rule_table import rule_table
from sensorkiln.verification.chips import find_chips
from sensorkiln.workflows.assessment.scoring import Score, score
from sensorkiln.workflows.budgets.pricing import as_verified
from sensorkiln.workflows.budgets.wording import budget_complaint, work_unit
from sensorkiln.workflows.deployment.model import Model, as_model, identity_of_fit, load
from sensorkiln.workflows.deployment.summary import range_caveats
from sensorkiln.workflows.exporting.export import MODEL_FILE, export_files
from sensorkiln.workflows.exporting.manifest import read_manifest
from sensorkiln.workflows.exporting.verify import Verification, VerificationFailed, verify
from sensorkiln.workflows.files import PathLike, write_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evidence(msgspec.Struct):
    """What a page carries, so that it can be made again without a fit."""

    fit: str
    """Identifies the fit that the rest belongs to."""
    origin: Origin | None
    sample: Sample | None
    chips: list[str]


def report(
    folder: PathLike,
    data: Source | None = None,
    *,
    model: Model | PathLike | None = None,
    chips: str | Sequence[str] | None = None,
) -> Path:
    """Verify an export, write report.html into it, and return the page's path.

    Held-out rows and the data's hash come from `model`, as `fit` returned it or as it was saved
    with `keep_rows`, or else from the folder's earlier report. `data` is a further table to score
    the exported model on. `chips` default to those of the earlier report. If verification fails or
    cannot run, the page says so and the error is raised.

    >>> report(export(model, "humidity"), model=model, chips="cortex-m4f")
    """
    write_report(Path(folder), data, model, chips)
    return Path(folder) / FILE_NAME


def write_report(
    folder: Path,
    data: Source | None,
    fitted: Model | PathLike | None,
    chips: str | Sequence[str] | None,
) -> Verification:
    """Do the work of `report`, and return the verification if it passed."""
    check_name(read_manifest(folder).name)
    model, evidence = _with_evidence(folder, None if fitted is None else as_model(fitted))
    evidence.chips = [chip.name for chip in find_chips(chips or evidence.chips)]
    known = evidence.origin.datasets.get("data") if evidence.origin else None
    extra = None if data is None else score(model, data, known)
    if extra and extra.is_training and evidence.sample:
        notes.info("the model was fitted on that table, so the plots keep to held-out rows")
        extra = None
    if not evidence.sample:
        notes.warning(
            "the report has no held-out rows to plot: use build, or fit --keep-rows and then "
            "report --model MODEL.json"
        )

    def write(verification: Verification | None, problems: list[str]) -> None:
        progress.info("drawing the report")
        page = _page(folder, model, evidence, extra, verification, problems)
        write_files(folder, {FILE_NAME: page})

    try:
        verification = verify(folder, evidence.chips)
    except VerificationFailed as failure:
        write(failure.verification, failure.verification.problems)
        raise
    except InputError as obstacle:
        write(None, [str(obstacle)])
        raise
    write(verification, [])
    return verification


def plots(source: Model | PathLike) -> dict[str, "Figure"]:
    """Return a model's or an export's plots by title, also those that the page has no room for.

    Plots of errors need a model that kept its rows from `fit`, or an export with its report.

    >>> plots(model)["humidity: predicted against measured"].savefig("parity.png")
    """
    if not isinstance(source, Model):
        path = Path(source)
        source = _with_evidence(path, None)[0] if path.is_dir() else load(path)
    record = source.record
    found = gallery(record, record.validation.sample if record.validation else None, bounded=False)
    charts = found.accuracy + found.inputs + found.shape + found.front
    return {chart.title: chart.figure() for chart in charts}


def _with_evidence(folder: Path, fitted: Model | None) -> tuple[Model, Evidence]:
    """Return the exported model, with what `fitted` or the earlier page knows of its fit."""
    page, model = own_page(folder, "model"), load(folder / MODEL_FILE)
    record, identity = model.record, identity_of_fit(model)
    evidence = _embedded(page) if page else None
    if not evidence or evidence.fit != identity:
        chips = record.sizing.budget.chips if record.sizing else ()
        evidence = Evidence(identity, None, None, list(chips))
    if fitted:
        if identity_of_fit(fitted) != identity:
            raise InputError(f"{folder} holds another model; export this one first")
        if fitted.validation and fitted.validation.sample:
            evidence.origin, evidence.sample = fitted.record.origin, fitted.validation.sample
    validation = record.validation and replace(record.validation, sample=evidence.sample)
    return Model(replace(record, validation=validation)), evidence


def _embedded(page: bytes) -> Evidence | None:
    found = re.search(rb'<script type="application/json" id="evidence">(.*?)</script>', page)
    try:
        return msgspec.json.decode(
            found[1] if found else b"", type=Evidence, dec_hook=lambda _, x: np.array(x, float)
        )
    except (ValueError, msgspec.DecodeError):
        return None


def _page(
    folder: Path,
    model: Model,
    evidence: Evidence,
    extra: Score | None,
    verification: Verification | None,
    problems: list[str],
) -> bytes:
    manifest, record = read_manifest(folder), model.record
    files = export_files(model, manifest.name, find_package(manifest.package))
    header = next(text for path, text in files.items() if Path(path).name == f"{manifest.name}.h")
    if complaint := budget_complaint(as_verified(record, verification) if verification else record):
        notes.warning("%s", complaint)
    return render_page(
        "model",
        manifest=manifest,
        record=record,
        rounding=model.rounding,
        verification=verification,
        problems=[_without_folders(problem, folder) for problem in problems],
        over_budget=complaint,
        caveats=range_caveats(record),
        sample=evidence.sample,
        origin=evidence.origin,
        gallery=gallery(record, evidence.sample),
        extra=extra,
        extra_charts=gallery(record, extra.sample).accuracy if extra else [],
        table=rule_table(record),
        palette=PALETTE,
        work_unit=work_unit,
        usage=_usage(header),
        header=header,
        evidence=json.loads(msgspec.json.encode(evidence, enc_hook=np.ndarray.tolist)),
    )


def _usage(header: str) -> str:
    """Take the example from the header's first comment, so that the two cannot disagree."""
    lines = header.partition("\n * Usage:\n *\n")[2].partition("\n * Generated by")[0].split("\n")
    code = (line[7:] if line[3:7].isspace() else line[3:] and f"/* {line[3:]} */" for line in lines)
    return "\n".join(code).strip()


def _without_folders(message: str, folder: Path) -> str:
    """A compiler's complaint names paths of this machine, which a reviewer has no use for."""
    message = message.replace(str(folder.resolve()), folder.resolve().name)
    return re.sub(r"(?<![\w.])(?:[A-Za-z]:)?(?:[/\\][^\s/\\:'\"]+)+[/\\]", "", message)
