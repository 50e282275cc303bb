"""What the runners are given, and what they find."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorkiln.errors import InputError

_DTYPES = {"float": "float32", "double": "float64", "int32_t": "int32"}


class TooLarge(InputError):
    """The code does not fit the chip's memory."""


@dataclass(frozen=True)
class Firmware:
    """A folder with `NAME.h`, `NAME.c` and `NAME_selftest.c`, and the shape of their API."""

    folder: Path
    name: str
    c_type: str
    """`float`, `double` or `int32_t`."""
    n_inputs: int
    n_outputs: int
    has_state: bool
    """Whether it has `NAME_reset` and `NAME_step` in place of `NAME_predict`."""
    has_correction: bool = False
    trim_image: bytes = b""
    """If it has a trim, a sound image. Its cost is then that of `NAME_predict_trimmed`."""
    rows_hold_extras: bool = False
    """Whether `n_inputs` also counts values for a further call, which is made unless the last is
    negative. Its verdict comes back in bits 6 and 7 of the row's status.

    For `NAME_correct` they are a lab value per output and an age. For `NAME_load_trim` and
    `NAME_predict_trimmed` they are the bytes of an image and its size.
    """

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type with the bits of `c_type`."""
        return np.dtype(_DTYPES[self.c_type])

    def check_inputs(self, inputs: NDArray[Any]) -> None:
        """Refuse rows of another type or width, since converting them would change their bits."""
        if inputs.dtype != self.dtype or inputs.shape[1:] != (self.n_inputs,):
            raise ValueError(
                f"{self.name} takes {self.dtype} of shape (rows, {self.n_inputs}), "
                f"not {inputs.dtype} of shape {inputs.shape}"
            )


@dataclass(frozen=True, eq=False)
class Run:
    """What the compiled C returned, a row per input row."""

    outputs: NDArray[Any]
    status: NDArray[np.uint8]
    selftest_passed: bool
    compiler: str


@dataclass(frozen=True)
class Cost:
    """What the model alone takes on a chip. Sizes are in bytes."""

    flash: int
    """Code, constants and initial values, with the compiler's arithmetic helpers."""
    tables: int
    """The share of `flash` that is read-only data."""
    ram: int
    """Variables and one `NAME_state`."""
    stack: int
    """The deepest that any call wrote."""
    symbols: frozenset[str]
    """Every function and variable that was linked."""
    instructions: float | None = None
    """The mean per call, after warm-up. They are not counted on AVR."""
    max_instructions: int | None = None
    cycles: float | None = None
    """The same in clock cycles, which only AVR's simulator knows."""
    max_cycles: int | None = None
