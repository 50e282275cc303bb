"""A bias that late lab values move, to follow a drifting process."""

import math

import numpy as np

from sensorkiln.arrays import Floats
from sensorkiln.plan.record import Record, require

MAX_AGE = 10_000
GAIN_BITS = 12
SHARE_OF_SPAN = 0.5


class Correction(Record, frozen=True):
    """bias += gain * (lab value - the uncorrected prediction for its time - bias).

    A full correction would copy the lab's noise, and the model's, into every later prediction.
    """

    gain: float = 0.3
    max_age: int = 63
    """In steps. The state holds a prediction for each."""
    max_bias: float | None = None
    """A lab value further than this from its prediction is rejected, so the bias stays within it.
    The default is half of each output's training span."""

    def __post_init__(self) -> None:
        require(0.001 <= self.gain <= 1, "the correction's gain must be from 0.001 to 1")
        require(0 <= self.max_age <= MAX_AGE, f"a lab value's age can be up to {MAX_AGE} steps")
        is_positive = self.max_bias is None or 0 < self.max_bias < math.inf
        require(is_positive, "the largest bias must be a positive number")

    def largest_biases(self, spans: list[float]) -> Floats:
        return np.array([self.max_bias or SHARE_OF_SPAN * span for span in spans])
