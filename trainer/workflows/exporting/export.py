"""From a model to a folder of C."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sensorkiln.codegen.names import check_name, name_from_folder
from sensorkiln.codegen.packages import PLAIN, Package, find_package
from sensorkiln.codegen.sources import KnownAnswers, print_sources
from sensorkiln.errors import InputError
from sensorkiln.messages import notes
from sensorkiln.reference.correction import Assays
from sensorkiln.reference.trim import predict_trimmed
from sensorkiln.verification.stimuli import selftest_cases, selftest_image
from sensorkiln.workflows.deployment.model import Model, as_model, identity_of_fit, load
from sensorkiln.workflows.deployment.summary import describe_rounding, describe_validation
from sensorkiln.workflows.exporting import manifest
from sensorkiln.workflows.exporting.manifest import (
    Manifest,
    is_intact,
    manifest_of,
    read_manifest,
)
from sensorkiln.workflows.files import (
    PathLike,
    check_folder,
    check_model_path,
    check_subfolders,
    remove_files,
    write_files,
)

MODEL_FILE = "model.json"


@dataclass(frozen=True)
class Destination:
    name: str
    package: Package
    leftovers: list[str]
    """Untouched files of an earlier export, which this kind of package does not have."""


def export(
    model: Model | PathLike,
    folder: PathLike,
    *,
    name: str | None = None,
    package: str | None = None,
    **deployment: Any,
) -> Path:
    """Write a model's C, model.json and manifest.json into a folder, and return the folder.

    `name` prefixes the files and symbols, and defaults to the folder's name. `package` is "cmake",
    "arduino", "zephyr" or "plain", and defaults to what the folder holds, or else to "plain".
    Further keywords go to `Model.configured`. Nothing is written if rounding costs more than its
    limit, or if a file is in the way that is not from an earlier export of the same name.
    """
    model, folder = as_model(model).configured(**deployment), Path(folder)
    destination = check_destination(folder, name, package, model)
    files = export_files(model, destination.name, destination.package)
    write_files(folder, files)
    remove_files(folder, destination.leftovers)
    sizing = model.sizing
    if sizing and sizing.budget.has_limits and sizing.arithmetic != model.record.arithmetic:
        notes.warning("the budget was checked in %s; `report` checks it again", sizing.arithmetic)
    return folder


def check_destination(
    folder: Path, name: str | None, kind: str | None, model: Model | None = None
) -> Destination:
    """Refuse a folder in which an export would destroy something, and settle what goes there."""
    check_folder(folder)
    earlier = read_manifest(folder) if (folder / manifest.FILE_NAME).exists() else None
    if name is None:
        name = earlier.name if earlier else name_from_folder(folder.resolve().name)
    check_name(name)
    if earlier and earlier.name != name:
        raise InputError(
            f"{folder} holds the export {earlier.name!r}; use a folder for each export"
        )
    if kind is None:
        kind = earlier.package if earlier else PLAIN
    package = find_package(kind)
    wanted = package.paths(name)
    # These paths come from the layout, so that an edited manifest cannot name others to delete.
    before = find_package(earlier.package).paths(name) if earlier else []
    _check_model_file(folder / MODEL_FILE, earlier, model)
    for file in [*wanted, *before]:
        check_subfolders(folder, file)
        path = folder / file
        is_ours = earlier and is_intact(path, earlier.sha256.get(file))
        if path.is_symlink() or (path.exists() and not is_ours):
            raise InputError(
                f"{path} is not as sensorkiln wrote it; move it away, or choose another folder"
            )
    return Destination(name, package, [file for file in before if file not in wanted])


def _check_model_file(path: Path, earlier: Manifest | None, model: Model | None) -> None:
    """A model that was saved here may be the only copy, unless it is the one being exported."""
    check_model_path(path)
    if not path.exists() or (earlier and is_intact(path, earlier.sha256.get(MODEL_FILE))):
        return
    saved = load(path)
    if not model or identity_of_fit(saved) != identity_of_fit(model) or saved.record.origin:
        raise InputError(
            f"{path} is a saved model, which the export would replace; "
            "move it away, or choose another folder"
        )


def export_files(model: Model, name: str, package: Package) -> dict[str, str]:
    """Return the text of every file of an export, by its path within the folder."""
    record = model.record
    accuracy = describe_validation(record) + describe_rounding(record, model.rounding)
    sources = print_sources(name, record, model.rounding.tables, _known_answers(model), accuracy)
    files = package.arrange(name, sources)
    files[MODEL_FILE] = model.to_json()
    files[manifest.FILE_NAME] = manifest_of(model, name, package, files).encode()
    return files


def _known_answers(model: Model) -> KnownAnswers:
    cases = selftest_cases(model.record, model.rounding.tables)
    warm_up = model.record.interface.warm_up
    rows = np.concatenate([cases[np.arange(warm_up) % (len(cases) - 1)], cases])
    restarts, assay = np.arange(len(rows)) == 0, None
    outputs, status = model.run(rows, restarts)
    if trim := model.record.plan.trim:
        image, same_unit = selftest_image(trim), np.zeros(len(cases), np.int64)
        trimmed = predict_trimmed(trim, model.rounding.tables, cases, [image], same_unit)
        return KnownAnswers(cases, outputs, status, None, image, trimmed)
    if model.record.interface.correction:
        tables, signals = model.rounding.tables, model.record.interface.outputs
        drift = [0.05 * signal.span for signal in signals]
        assay = tables.encode_outputs(tables.decode(outputs[warm_up]) + drift)
        calls = Assays(np.array([warm_up]), np.array([0]), assay[None])
        outputs, status, _ = model.replay(rows, restarts, calls)
    return KnownAnswers(cases, outputs[warm_up:], status[warm_up:], assay)
