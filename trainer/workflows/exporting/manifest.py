"""manifest.json, which tells tools what an export holds."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec

from sensorkiln import __version__
from sensorkiln.codegen.packages import PLAIN, Package
from sensorkiln.errors import InputError
from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.plan.interface import Signal
from sensorkiln.workflows.deployment.model import Model

FILE_NAME = "manifest.json"


class Entry(msgspec.Struct, omit_defaults=True):
    """An element of the C's `in[]` or `out[]`."""

    name: str
    unit: str
    training_range: tuple[float, float]
    limits: tuple[float, float] | None = None
    resolution: float | None = None
    lags: list[int] | None = None
    previous_measurement: bool = False
    validation_rmse: float | None = None
    error_bound_95: float | None = None
    rounding_error: float | None = None
    rounding_limit: float | None = None


class Bound(msgspec.Struct):
    """The largest magnitude of a signed intermediate, for any input, and the bits that it has."""

    magnitude: int
    bits: int


class Manifest(msgspec.Struct, omit_defaults=True):
    sensorkiln: str
    """The version that wrote the export."""
    name: str
    method: str
    arithmetic: str
    warm_up: int
    inputs: list[Entry]
    outputs: list[Entry]
    sha256: dict[str, str]
    """Of every other file of the export."""
    package: str = PLAIN
    word_bits: dict[str, int] = {}
    bounds: dict[str, Bound] = {}

    def encode(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"


def manifest_of(model: Model, name: str, package: Package, files: dict[str, str]) -> Manifest:
    record, tables = model.record, model.rounding.tables
    fixed = tables if isinstance(tables, FixedTables) else None
    bounds = fixed.prove(record.plan, record.interface).bounds if fixed else {}
    return Manifest(
        sensorkiln=__version__,
        name=name,
        method=record.method,
        arithmetic=record.arithmetic,
        warm_up=record.interface.warm_up,
        inputs=_inputs(model, fixed),
        outputs=_outputs(model, fixed),
        sha256={file: digest(text.encode()) for file, text in files.items()},
        package=package.kind,
        word_bits=fixed.words if fixed else {},
        bounds={name: Bound(*bound) for name, bound in bounds.items()},
    )


def _inputs(model: Model, fixed: FixedTables | None) -> list[Entry]:
    interface = model.record.interface
    fed_back = interface.fed_back
    return [
        _entry(
            signal,
            lags=[tap.lag for tap in interface.taps if tap.signal == index],
            previous_measurement=fed_back[index],
            resolution=fixed and float(fixed.input_resolutions[index]),
        )
        for index, signal in enumerate(interface.inputs)
    ]


def _outputs(model: Model, fixed: FixedTables | None) -> list[Entry]:
    validation, rounding = model.validation, model.rounding
    bound = validation.bound if validation else None
    return [
        _entry(
            signal,
            resolution=fixed and float(fixed.output_resolutions[index]),
            validation_rmse=validation and _rounded(validation.rmse[index]),
            error_bound_95=None if bound is None else _rounded(bound[index]),
            rounding_error=_rounded(rounding.error[index]),
            rounding_limit=_rounded(rounding.limit[index]),
        )
        for index, signal in enumerate(model.record.interface.outputs)
    ]


def _entry(signal: Signal, **more: Any) -> Entry:
    return Entry(signal.name, signal.unit, (signal.low, signal.high), signal.limits, **more)


def _rounded(figure: float) -> float:
    return float(f"{figure:.4g}")


def read_manifest(folder: Path) -> Manifest:
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(f"{folder} is not an export: it has no {FILE_NAME}")
    try:
        return msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a sensorkiln manifest: {error}") from error


def digest(content: bytes) -> str:
    """Hash a text file. Version control may have changed its line ends, which is harmless."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def is_intact(path: Path, expected_digest: str | None) -> bool:
    return path.is_file() and digest(path.read_bytes()) == expected_digest
