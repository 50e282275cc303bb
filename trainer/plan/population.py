"""What a pilot lot showed about how units differ."""

import numpy as np

from sensorkiln.arrays import Floats
from sensorkiln.plan.record import Record, require, require_table


class Population(Record, frozen=True, kw_only=True):
    unit: str
    """The column that named the pilot's units."""
    n_units: int
    covariance: Floats
    """Of a new unit's coefficients, each as a share of its reach. Their mean is zero."""
    noise: Floats
    """Per output and in its units, the RMS error that no trim removes."""
    min_points: int
    """The fewest distinct points that fix a trim with any one of them left out."""
    max_distance: float
    """The Mahalanobis distance beyond which a unit is unlike the pilot's."""

    def __post_init__(self) -> None:
        n_terms = len(np.atleast_1d(self.covariance))
        require_table("the units' covariance", self.covariance, n_terms, n_terms)
        require_table("the units' noise", self.noise, None)
        is_symmetric = np.array_equal(self.covariance, self.covariance.T)
        is_covariance = is_symmetric and np.linalg.eigvalsh(self.covariance).min() > 0
        require(is_covariance, "the units' covariance is not positive definite")
        require(self.noise.min() > 0 and self.max_distance > 0, "the units' spread is not positive")
        require(self.min_points >= 2, "a trim needs at least two points")
