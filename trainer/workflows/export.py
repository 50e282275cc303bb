"""From a model to a folder of C."""

from pathlib import Path
from typing import Any

import numpy as np

from sensorkiln import __version__
from sensorkiln.codegen.names import check_name, name_from_folder
from sensorkiln.codegen.sources import KnownAnswers, print_sources
from sensorkiln.errors import InputError
from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.plan.interface import Signal
from sensorkiln.verification.stimuli import selftest_cases
from sensorkiln.workflows import manifest
from sensorkiln.workflows.files import PathLike, check_model_path, write_files
from sensorkiln.workflows.manifest import Bound, Entry, Manifest, digest, is_intact, read_manifest
from sensorkiln.workflows.model import Model, load
from sensorkiln.workflows.summary import describe_rounding, describe_validation

MODEL_FILE = "model.json"


def export(
    model: Model | PathLike, folder: PathLike, *, name: str | None = None, **deployment: Any
) -> Path:
    """Write a model's C, model.json and manifest.json into a folder, and return the folder.

    `name` prefixes the files and symbols, and defaults to the folder's name. Further keywords go
    to `Model.configured`. Nothing is written if rounding costs more than its limit, or if a file
    is in the way that is not from an earlier export of the same name.
    """
    model, folder = model if isinstance(model, Model) else load(model), Path(folder)
    name = check_destination(folder, name)
    write_files(folder, export_files(model.configured(**deployment), name))
    return folder


def check_destination(folder: Path, name: str | None) -> str:
    """Refuse a folder in which an export would destroy something, and return the export's name."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but an export needs a folder")
    earlier = read_manifest(folder) if (folder / manifest.FILE_NAME).exists() else None
    if name is None:
        name = earlier.name if earlier else name_from_folder(folder.resolve().name)
    check_name(name)
    if earlier and earlier.name != name:
        raise InputError(
            f"{folder} holds the export {earlier.name!r}; use a folder for each export"
        )
    check_model_path(folder / MODEL_FILE)
    for path in (folder / f"{name}{ending}" for ending in (".h", ".c", "_selftest.c")):
        if path.exists() and not (earlier and is_intact(path, earlier.sha256.get(path.name))):
            raise InputError(
                f"{path} is not as sensorkiln wrote it; move it away, or choose another folder"
            )
    return name


def export_files(model: Model, name: str) -> dict[str, str]:
    """Return the text of every file of an export, by its name."""
    record = model.record
    accuracy = describe_validation(record) + describe_rounding(record, model.rounding)
    files = print_sources(name, record, model.rounding.tables, _known_answers(model), accuracy)
    files[MODEL_FILE] = model.to_json()
    files[manifest.FILE_NAME] = _manifest(model, name, files).encode()
    return files


def _known_answers(model: Model) -> KnownAnswers:
    cases = selftest_cases(model.record, model.rounding.tables)
    warm_up = model.record.interface.warm_up
    rows = np.concatenate([cases[np.arange(warm_up) % (len(cases) - 1)], cases])
    outputs, status = model.run(rows, np.arange(len(rows)) == 0)
    return KnownAnswers(cases, outputs[warm_up:], status[warm_up:])


def _manifest(model: Model, name: str, files: dict[str, str]) -> Manifest:
    record, interface = model.record, model.record.interface
    fixed = model.rounding.tables if isinstance(model.rounding.tables, FixedTables) else None
    bounds = fixed.prove(record.plan, interface).bounds if fixed else {}

    def entry(signal: Signal, **more: Any) -> Entry:
        return Entry(signal.name, signal.unit, (signal.low, signal.high), signal.limits, **more)

    def rounded(figure: float) -> float:
        return float(f"{figure:.4g}")

    return Manifest(
        sensorkiln=__version__,
        name=name,
        method=record.method,
        arithmetic=record.arithmetic,
        warm_up=interface.warm_up,
        inputs=[
            entry(
                signal,
                lags=[tap.lag for tap in interface.taps if tap.signal == index],
                previous_measurement=is_target,
                resolution=fixed and float(fixed.input_resolutions[index]),
            )
            for index, (signal, is_target) in enumerate(
                zip(interface.inputs, interface.fed_back, strict=True)
            )
        ],
        outputs=[
            entry(
                signal,
                resolution=fixed and float(fixed.output_resolutions[index]),
                validation_rmse=record.validation and rounded(record.validation.rmse[index]),
                rounding_error=rounded(model.rounding.error[index]),
                rounding_limit=rounded(model.rounding.limit[index]),
            )
            for index, signal in enumerate(interface.outputs)
        ],
        sha256={file: digest(text.encode()) for file, text in files.items()},
        word_bits=fixed.words if fixed else {},
        bounds={name: Bound(*bound) for name, bound in bounds.items()},
    )
