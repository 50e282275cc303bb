"""The base of everything that a model file holds."""

import msgspec
import numpy as np

from sensorkiln.arrays import Array
from sensorkiln.errors import InputError


class Record(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """A frozen record that checks itself when it is made, whether by code or from a file."""


def require(condition: object, complaint: str) -> None:
    """Refuse a record that breaks one of its rules."""
    if not condition:
        raise InputError(complaint)


def require_table(name: str, table: Array, *shape: int | None) -> None:
    """Refuse a table that is empty, not finite or of another shape. None allows any length."""
    fits = table.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, table.shape, strict=True)
    )
    require(fits and table.size, f"{name} has the wrong shape, {table.shape}")
    require(np.isfinite(table).all(), f"{name} is not finite")
