"""Compares what the C returned with what Python predicts, bit by bit."""

from dataclasses import dataclass

import numpy as np

from sensorkiln.arrays import Array


@dataclass(frozen=True)
class Comparison:
    compared: int
    differing: int
    """Outputs whose bits differ, or whose row has another status."""
    first_mismatch: str | None


def compare(inputs: Array, python: tuple[Array, Array], c: tuple[Array, Array]) -> Comparison:
    """Compare two pairs of outputs and status."""
    as_bits = f"u{inputs.itemsize}"
    differs = (python[0].view(as_bits) != c[0].view(as_bits)) | (python[1] != c[1])[:, None]
    if not differs.any():
        return Comparison(differs.size, 0, None)
    row = int(np.argmax(differs.any(axis=1)))
    answers = [
        f"{_spelled(outputs[row])} with status {status[row]}" for outputs, status in (python, c)
    ]
    return Comparison(
        differs.size,
        int(differs.sum()),
        f"row {row} is the first to differ: for the inputs {_spelled(inputs[row])}, "
        f"Python gives {answers[0]} and C gives {answers[1]}",
    )


def _spelled(values: Array) -> str:
    return "[" + ", ".join(map(str, values)) + "]"
