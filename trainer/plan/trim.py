"""How one unit may differ from the shared model, and the bytes that say how it does."""

import struct
import zlib

import numpy as np

from sensorkiln.arrays import Floats, Ints
from sensorkiln.plan.record import Record, require, require_table

FULL_SCALE = 1 << 15
CONSTANT = -1
MAX_TERMS = 24
"""With the header and the CRC, that many make an image of 64 bytes."""

MAGIC = b"SKTR"
VERSION = 1
FINGERPRINT_BYTES = 6


class Trim(Record, frozen=True):
    """Term k adds coefficient[k] / FULL_SCALE * reaches[k] * source to its target.

    A source is a scaled input, before any term has changed it, or CONSTANT for 1. Targets count
    through the scaled inputs and then the outputs y. A coefficient is any 16-bit integer.
    """

    targets: Ints
    sources: Ints
    reaches: Floats
    fingerprint: int
    """Ties an image to this model."""

    def __post_init__(self) -> None:
        for name in ("targets", "sources", "reaches"):
            require_table(f"the trim's {name}", getattr(self, name), len(self.targets))
        require(len(self.targets) <= MAX_TERMS, f"a trim has at most {MAX_TERMS} coefficients")
        require(1e-6 <= self.reaches.min() <= self.reaches.max() <= 1e3, "a trim's reach is wrong")
        require(0 <= self.fingerprint < 256**FINGERPRINT_BYTES, "the fingerprint is out of range")

    def require_shape(self, n_inputs: int, n_outputs: int) -> None:
        require(
            CONSTANT <= self.sources.min() <= self.sources.max() < n_inputs, "a term has no source"
        )
        n_targets = n_inputs + n_outputs
        require(0 <= self.targets.min() <= self.targets.max() < n_targets, "a term has no target")

    @property
    def header(self) -> bytes:
        fingerprint = self.fingerprint.to_bytes(FINGERPRINT_BYTES, "little")
        return MAGIC + bytes([VERSION, len(self.targets)]) + fingerprint

    @property
    def image_size(self) -> int:
        return len(self.header) + 2 * len(self.targets) + 4

    def image(self, coefficients: Ints) -> bytes:
        """Return the header, the coefficients and the CRC-32 of both, all little-endian."""
        data = self.header + struct.pack(f"<{len(self.targets)}h", *coefficients)
        return data + struct.pack("<I", zlib.crc32(data))

    def fault_of(self, image: bytes) -> str | None:
        """Say why the C's loader rejects an image, if it does. It ignores any further bytes."""
        data, crc = image[: self.image_size - 4], image[self.image_size - 4 : self.image_size]
        if not image.startswith(MAGIC):
            return "it is blank, or not a trim image"
        if not self.header.startswith(image[: len(self.header)]):
            return "it was made for another model, or is damaged"
        if len(image) < self.image_size:
            return "it is cut short"
        return None if struct.pack("<I", zlib.crc32(data)) == crc else "its CRC does not match"

    def coefficients(self, image: bytes) -> Ints | None:
        """Return an image's coefficients, or None if it is rejected."""
        if self.fault_of(image):
            return None
        return np.frombuffer(image, "<i2", len(self.targets), len(self.header)).astype(np.int64)
