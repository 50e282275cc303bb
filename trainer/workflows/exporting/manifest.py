"""manifest.json, which tells tools what an export holds."""

import hashlib
from pathlib import Path

import msgspec

from sensorkiln.codegen.packages import PLAIN
from sensorkiln.errors import InputError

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
