"""Gates say how much each expert counts at a point z of the feature space."""

import math
from typing import Self

import numpy as np

from sensorkiln.arrays import Floats
from sensorkiln.plan.record import Record, require, require_table

# exp(-u^2 / 2) = 2^-(u * OCTAVES_PER_SIGMA)^2, with the value sqrt(log2(e) / 2).
OCTAVES_PER_SIGMA = math.sqrt(0.5 / 0.6931471805599453)


class GaussianGate(Record, frozen=True, tag="gaussian"):
    """Rule i has weight 2^-sum_j (shifts[i, j] + slopes[i, j] z[j])^2, normalised to sum 1."""

    slopes: Floats
    shifts: Floats

    def __post_init__(self) -> None:
        require_table("the gate's slopes", self.slopes, None, None)
        require_table("the gate's shifts", self.shifts, *self.slopes.shape)
        require((self.slopes > 0).all(), "a membership has no width")

    @classmethod
    def from_widths(cls, centres: Floats, widths: Floats) -> Self:
        """Make the gate with memberships exp(-((z - centre) / width)^2 / 2), (rules, features)."""
        slopes = OCTAVES_PER_SIGMA / widths
        return cls(slopes, -centres * slopes)

    @property
    def centres(self) -> Floats:
        return -self.shifts / self.slopes

    @property
    def widths(self) -> Floats:
        return OCTAVES_PER_SIGMA / self.slopes

    @property
    def n_experts(self) -> int:
        return len(self.slopes)

    @property
    def n_features(self) -> int:
        return int(self.slopes.shape[1])

    def largest_distance(self, z: Floats) -> Floats:
        """Bound each rule's distance, for features of magnitude up to z."""
        return np.asarray(np.sum((np.abs(self.shifts) + self.slopes * z) ** 2, axis=1))


Gate = GaussianGate
