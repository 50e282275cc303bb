"""The folder of images and records, which may already hold earlier runs."""

import csv
import hashlib
import io
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec

from sensorkiln.data.writer import as_text_cell
from sensorkiln.errors import InputError
from sensorkiln.messages import notes
from sensorkiln.workflows.deployment.trim_files import as_hex
from sensorkiln.workflows.files import check_folder, remove_files, write_files

TABLE = "units.csv"
LEDGER = "calibration.json"
SUFFIXES = (".bin", ".hex")


class Unit(msgspec.Struct):
    """A row of units.csv."""

    serial: str
    points: int
    rows_left_out: int
    worst_error: float | None
    tolerance: float
    verdict: str
    reason: str
    file: str


class Ledger(msgspec.Struct):
    """What sensorkiln has written to a folder."""

    fingerprint: int
    address: int
    units: list[Unit]
    sha256: dict[str, str]


class LotFolder:
    """Checks a folder before the lot is fitted, and writes to it afterwards."""

    def __init__(self, path: Path, serials: list[str], fingerprint: int, address: int) -> None:
        check_folder(path)
        self.path, self._fingerprint, self.address = path, fingerprint, address
        self._earlier = earlier = _read_ledger(path) or Ledger(fingerprint, address, [], {})
        again = set(serials)
        self.kept = [unit for unit in earlier.units if unit.serial not in again]
        """Units of earlier runs that this lot does not have."""
        if self.kept and (earlier.fingerprint, earlier.address) != (fingerprint, address):
            what = "address" if earlier.fingerprint == fingerprint else "model"
            raise InputError(
                f"{path} holds units of another {what}, like {self.kept[0].serial!r}; "
                "choose another folder"
            )

    def write(self, units: list[Unit], stems: list[str], images: Mapping[str, bytes]) -> None:
        """Write the passing serials' images, and withdraw those of units that now fail."""
        contents = {TABLE: _as_csv(self.kept + units)}
        for unit, stem in zip(units, stems, strict=True):
            if image := images.get(unit.serial):
                contents |= {f"{stem}.bin": image, f"{stem}.hex": as_hex(image, self.address)}
        kept_files = {
            unit.file.removesuffix(".bin") + suffix for unit in self.kept for suffix in SUFFIXES
        }
        digests = {name: sha for name, sha in self._earlier.sha256.items() if name in kept_files}
        claimed = {stem + suffix for stem in stems for suffix in SUFFIXES}
        claimed |= {TABLE, *self._earlier.sha256} - kept_files
        present = self._own_files(claimed, contents)
        outdated = {name: old for name, old in present.items() if old != contents.get(name)}
        self._archive(outdated, units)
        digests |= {name: _digest(content) for name, content in contents.items()}
        ledger = Ledger(self._fingerprint, self.address, self.kept + units, digests)
        remove_files(self.path, outdated)
        fresh = {name: new for name, new in contents.items() if new != present.get(name)}
        write_files(self.path, fresh | {LEDGER: msgspec.json.encode(ledger)})
        if self.kept:
            notes.info("%s also keeps %d units of earlier runs", self.path, len(self.kept))

    def _own_files(self, names: set[str], contents: Mapping[str, bytes]) -> dict[str, bytes]:
        """Read the files of these names, in any letter case. Refuse any that is not ours."""
        folded, found = {name.casefold() for name in names}, {}
        for path in sorted(self.path.iterdir()) if self.path.exists() else []:
            if path.name.casefold() not in folded:
                continue
            old = path.read_bytes() if path.is_file() and not path.is_symlink() else None
            # An interrupted run leaves files that the ledger lacks, but that equal the new ones.
            if old is None or (
                old != contents.get(path.name)
                and _digest(old) != self._earlier.sha256.get(path.name)
            ):
                raise InputError(
                    f"{path} was changed, or not written by sensorkiln; "
                    "move it away or choose another folder"
                )
            found[path.name] = old
        return found

    def _archive(self, outdated: Mapping[str, bytes], units: list[Unit]) -> None:
        """Keep what a run replaces, where no programmer will take it for a current image."""
        earlier = {unit.serial: unit for unit in self._earlier.units}
        is_revised = any(earlier.get(unit.serial, unit) != unit for unit in units)
        if not (is_revised or outdated.keys() - {TABLE}):
            return
        paths = (self.path / f"replaced-{number}.zip" for number in count(1))
        path = next(path for path in paths if not (path.exists() or path.is_symlink()))
        with ZipFile(path, "x", ZIP_DEFLATED) as archive:
            for name, content in {**outdated, TABLE: _as_csv(self._earlier.units)}.items():
                archive.writestr(name, content)
        notes.warning("this run replaces earlier images or records, which are now in %s", path)


def _read_ledger(folder: Path) -> Ledger | None:
    path = folder / LEDGER
    if not (path.exists() or path.is_symlink()):
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=Ledger)
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path} is damaged, or was not written by sensorkiln; choose another folder"
        ) from error


def _as_csv(units: list[Unit]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(Unit.__struct_fields__)
    writer.writerows(
        [as_text_cell(cell) if isinstance(cell, str) else cell for cell in row]
        for row in map(msgspec.structs.astuple, units)
    )
    return text.getvalue().encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
