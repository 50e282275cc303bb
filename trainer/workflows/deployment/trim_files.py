"""A trim image as a file: its name, and its form in Intel HEX."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sensorkiln.errors import InputError
from sensorkiln.messages import notes
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.plan.trim import Trim
from sensorkiln.workflows.files import PathLike

TrimSource = PathLike | bytes | bytearray | memoryview
ADDRESS_SPACE = 1 << 32
_PLAIN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def trim_of(record: ModelRecord) -> Trim:
    if not record.plan.trim:
        raise InputError("this model takes no trim: fit it on a pilot lot with --unit COLUMN")
    return record.plan.trim


def file_stems(serials: Sequence[str], others: Sequence[str] = ()) -> list[str]:
    """Name distinct serials' files, so that they differ on every file system.

    A plain serial is its own name, unless only letter case tells it from another, here or among
    the `others`. The rest get a "~", which no plain name holds, and a hash of their spelling.
    """
    spellings = Counter(serial.lower() for serial in {*serials, *others})

    def stem(serial: str) -> str:
        is_plain = _PLAIN.fullmatch(serial) and not _WINDOWS_DEVICE.fullmatch(serial)
        if is_plain and spellings[serial.lower()] == 1:
            return serial
        readable = re.sub(r"[^A-Za-z0-9]", "_", serial[:40])
        return f"{readable}~{hashlib.sha256(serial.encode()).hexdigest()[:16]}"

    return [stem(serial) for serial in serials]


def check_address(address: int, trim: Trim) -> None:
    if not 0 <= address <= ADDRESS_SPACE - trim.image_size:
        raise InputError(
            f"the address must be from 0 to {ADDRESS_SPACE - trim.image_size:#x}, "
            f"so that the image's {trim.image_size} bytes fit in 32 bits of address"
        )


def as_hex(image: bytes, address: int) -> bytes:
    import bincopy

    file = bincopy.BinFile()
    file.add_binary(image, address)
    # Some programmers wrap around within a record, so none may cross a 64 KiB boundary.
    room = -address % (1 << 16)
    per_record = next(size for size in (16, 8, 4, 2, 1) if room >= len(image) or room % size == 0)
    return str(file.as_ihex(per_record)).encode()


def read_image(trim: Trim, source: TrimSource) -> bytes:
    """Return the bytes of a .bin or .hex file, and say why if the C would reject them."""
    if isinstance(source, str | os.PathLike):
        name, image = str(source), Path(source).read_bytes()
    else:
        name, image = "the trim", bytes(source)
    fault = None
    if image.lstrip().startswith(b":"):
        import bincopy

        file = bincopy.BinFile()
        try:
            file.add_ihex(image.decode("ascii"))
            image = next((bytes(segment.data) for segment in file.segments), b"")
        except (bincopy.Error, ValueError, IndexError):
            image, fault = b"", "its Intel HEX records are damaged"
    if fault := fault or trim.fault_of(image):
        notes.warning("%s is rejected, so the outputs are uncalibrated: %s", name, fault)
    return image
