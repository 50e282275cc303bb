"""The IEEE 754 formats, and how the C looks at their bits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sensorkiln.arrays import Array


@dataclass(frozen=True)
class FloatFormat:
    name: str
    c_type: str
    real: type[np.floating[Any]]
    unsigned: type[np.unsignedinteger[Any]]
    signed: type[np.signedinteger[Any]]

    @property
    def width(self) -> int:
        return np.finfo(self.real).bits

    @property
    def fraction_bits(self) -> int:
        return np.finfo(self.real).nmant

    @property
    def ceiling(self) -> float:
        """No intermediate may reach this, which leaves room for rounding below infinity."""
        return float(2 ** (np.finfo(self.real).maxexp - 8))

    def cast(self, values: ArrayLike) -> Array:
        """Round to the format as a C cast does. What is too large becomes infinite."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(values, dtype=self.real)

    def bits(self, value: float) -> np.unsignedinteger[Any]:
        return self.real(value).view(self.unsigned)

    def rank(self, values: Array) -> Array:
        """Return integers that sort as the values do, with NaN beyond infinity and -0 as +0."""
        bits = values.view(self.signed)
        magnitude = bits & np.iinfo(self.signed).max
        return np.where(bits < 0, -magnitude, magnitude)


FLOAT32 = FloatFormat("float32", "float", np.float32, np.uint32, np.int32)
FLOAT64 = FloatFormat("float64", "double", np.float64, np.uint64, np.int64)
FLOAT_FORMATS = {number.name: number for number in (FLOAT32, FLOAT64)}
