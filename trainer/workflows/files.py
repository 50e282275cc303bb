"""Writes files whole or not at all."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from sensorkiln.errors import InputError
from sensorkiln.plan.model_file import looks_like_model

PathLike = str | os.PathLike[str]


def write_files(folder: Path, contents: Mapping[str, str | bytes]) -> None:
    """Write everything aside first, so that a full disk leaves the folder as it was."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".sensorkiln-", dir=folder) as staging:
        staged = {name: Path(staging, str(number)) for number, name in enumerate(contents)}
        for name, content in contents.items():
            staged[name].write_bytes(content.encode() if isinstance(content, str) else content)
        for name in contents:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name in contents:
            staged[name].replace(folder / name)


def remove_files(folder: Path, names: Iterable[str]) -> None:
    """Delete files, and the subfolders that this leaves empty."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
        for subfolder in _subfolders(folder, name):
            if subfolder.is_dir() and not any(subfolder.iterdir()):
                subfolder.rmdir()


def check_subfolders(folder: Path, name: str) -> None:
    """Refuse a path that leads through a file, or through a link to somewhere else."""
    for subfolder in _subfolders(folder, name):
        if subfolder.is_symlink() or (subfolder.exists() and not subfolder.is_dir()):
            raise InputError(f"{subfolder} is a file or a link, but the export needs a folder")


def _subfolders(folder: Path, name: str) -> list[Path]:
    return [folder / parent for parent in Path(name).parents[:-1]]


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to, before any work is done for it."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, but a folder is needed")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"there is no permission to write to {nearest}")


def check_model_path(path: Path) -> None:
    """Refuse to write a model over anything but a model."""
    check_folder(path.parent)
    if path.exists() and not (path.is_file() and looks_like_model(path.read_bytes())):
        raise InputError(f"{path} exists and is not a sensorkiln model; choose another path")
