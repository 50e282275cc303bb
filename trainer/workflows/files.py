"""Writes files whole or not at all."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from sensorkiln.errors import InputError
from sensorkiln.plan.model_file import looks_like_model

PathLike = str | os.PathLike[str]


def write_files(folder: Path, contents: Mapping[str, str]) -> None:
    """Write everything aside first, so that a full disk leaves the folder as it was."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".sensorkiln-", dir=folder) as staging:
        for name, text in contents.items():
            Path(staging, name).write_bytes(text.encode())
        for name in contents:
            Path(staging, name).replace(folder / name)


def check_model_path(path: Path) -> None:
    """Refuse to write a model over anything but a model."""
    if path.exists() and not (path.is_file() and looks_like_model(path.read_bytes())):
        raise InputError(f"{path} exists and is not a sensorkiln model; choose another path")
