"""How a model's steps relate to time."""

import math

from sensorkiln.plan.record import Record, require


class Clock(Record, frozen=True):
    column: str
    period: float
    """In seconds if the column holds date-times, or else in the column's own unit."""
    is_dated: bool
    resamples: bool
    """Whether rows that are off the period are resampled, or else refused."""

    def __post_init__(self) -> None:
        require(0 < self.period < math.inf, "the period must be a positive number")

    def describe(self) -> str:
        if self.is_dated:
            return f"{self.period:.9g} s"
        return f"{self.period:.9g} in the unit of {self.column!r}"
