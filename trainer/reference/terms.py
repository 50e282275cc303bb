"""Adds a trim's terms to their targets, in either arithmetic."""

from sensorkiln.arrays import Array, Ints


def add_changes(values: Array, targets: Ints, changes: Array) -> None:
    """Add each change, in order, to its row of `values`, if there is one."""
    for target, change in zip(targets, changes, strict=True):
        if 0 <= target < len(values):
            values[target] += change
