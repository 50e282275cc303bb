"""Gates say how much each expert counts at a point z of the feature space."""

import math
from typing import Self

import numpy as np

from sensorkiln.arithmetic.log2 import LN_2
from sensorkiln.arrays import Floats, Ints
from sensorkiln.plan.record import Record, require, require_table

# exp(-u^2 / 2) = 2^-(u * OCTAVES_PER_SIGMA)^2, with the value sqrt(log2(e) / 2).
OCTAVES_PER_SIGMA = math.sqrt(0.5 / LN_2)

LEAST_DISTANCE = 2.0**-40
"""Keeps a distance that is divided by, or that decays, clear of zero and the subnormals."""
MAX_FORGETTING = 0.99


class GaussianGate(Record, frozen=True, tag="gaussian"):
    """Rule i has weight 2^-sum_j (shifts[i, j] + slopes[i, j] z[j])^2, normalised to sum 1.

    An average of models has `members`, the number of rules of each. Weights are then normalised
    within each member, and the members' outputs are added. A slope of 0 ignores a feature.
    """

    slopes: Floats
    shifts: Floats
    members: Ints | None = None

    def __post_init__(self) -> None:
        require_table("the gate's slopes", self.slopes, None, None)
        require_table("the gate's shifts", self.shifts, *self.slopes.shape)
        require((self.slopes >= 0).all(), "a membership's width is negative")
        if self.members is not None:
            require_table("the members' sizes", self.members, None)
            is_split = 0 < self.members.min() <= self.members.max() <= self.members.sum()
            require(is_split and self.members.sum() == self.n_experts, "the members do not add up")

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
        return np.sum((np.abs(self.shifts) + self.slopes * z) ** 2, axis=1)


class Type2Gate(Record, frozen=True, tag="type2"):
    """Rule i has the lesser of a primary and a secondary membership as its strength.

    The primary is the product of Gaussians over the features, or with `least_primary` the least
    of them. The secondary is p_i(z) / sum_k W_k p_k(z) for a Gaussian mixture, held as
    -log2(W_i p_i(z)) = floors[i] + |shifts[i] + whitening[i] @ z|^2 and log_weights = log2(W).
    """

    primary: GaussianGate
    least_primary: bool
    whitening: Floats
    """(rules, features, features), of which only the lower triangles count."""
    shifts: Floats
    floors: Floats
    log_weights: Floats

    def __post_init__(self) -> None:
        n_rules, n_features = self.n_experts, self.n_features
        require(self.primary.members is None, "a type-2 gate cannot be an average")
        require_table("the mixture's whitening", self.whitening, n_rules, n_features, n_features)
        require_table("the mixture's shifts", self.shifts, n_rules, n_features)
        require_table("the mixture's floors", self.floors, n_rules)
        require_table("the mixture's weights", self.log_weights, n_rules)
        require((self.floors >= 0).all(), "the mixture's floors must not be negative")
        require((np.abs(self.log_weights) <= 64).all(), "a weight of the mixture is next to 0")

    @classmethod
    def from_mixture(
        cls,
        primary: GaussianGate,
        least_primary: bool,
        weights: Floats,
        means: Floats,
        covariances: Floats,
    ) -> Self:
        """Make the gate from a mixture over the features, with full covariance matrices."""
        factors = np.linalg.cholesky(covariances)
        whitening = OCTAVES_PER_SIGMA * np.tril(np.linalg.inv(factors))
        log_weights = np.log2(weights)
        floors = np.log2(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1) - log_weights
        shifts = -np.einsum("rij,rj->ri", whitening, means)
        return cls(primary, least_primary, whitening, shifts, floors - floors.min(), log_weights)

    @property
    def n_experts(self) -> int:
        return self.primary.n_experts

    @property
    def n_features(self) -> int:
        return self.primary.n_features

    def largest_distance(self, z: Floats) -> Floats:
        whitened = np.abs(self.shifts) + np.abs(self.whitening) @ z
        mixture = self.floors + np.sum(whitened**2, axis=1)
        return self.primary.largest_distance(z) + mixture


class CMeansGate(Record, frozen=True, tag="cmeans"):
    """Fuzzy c-means memberships with fuzzifier 2: rule i has weight 1 / D_i, normalised.

    D_i is d^2 = |z - centres[i]|^2. With a `softness` b it is the squared distance under the
    multiquadric kernel, 2 d^2 / (sqrt(d^2 + b^2) + b). LEAST_DISTANCE is added to d^2.
    """

    centres: Floats
    softness: float | None = None

    def __post_init__(self) -> None:
        require_table("the gate's centres", self.centres, None, None)
        if self.softness is not None:
            require(1e-3 <= self.softness <= 1e3, "the kernel's b must be from 0.001 to 1000")

    @property
    def n_experts(self) -> int:
        return len(self.centres)

    @property
    def n_features(self) -> int:
        return int(self.centres.shape[1])

    def largest_distance(self, z: Floats) -> Floats:
        return np.sum((np.abs(self.centres) + z) ** 2, axis=1)


class NearestGate(Record, frozen=True, tag="nearest"):
    """Picks the mode of the exemplar that is nearest to stretch * z; the first one in a tie.

    For a mode that the caller gives, the stretch is zero for all features but that one.
    """

    stretch: Floats
    exemplars: Floats
    modes: Ints

    def __post_init__(self) -> None:
        require_table("the gate's stretch", self.stretch, None)
        require_table("the gate's exemplars", self.exemplars, None, len(self.stretch))
        require_table("the exemplars' modes", self.modes, len(self.exemplars))
        require(self.modes.min() >= 0, "a mode is negative")

    @property
    def n_experts(self) -> int:
        return int(self.modes.max()) + 1

    @property
    def n_features(self) -> int:
        return len(self.stretch)

    def largest_distance(self, z: Floats) -> Floats:
        return np.sum((np.abs(self.exemplars) + np.abs(self.stretch) * z) ** 2, axis=1)


class ResidualGate(Record, frozen=True, tag="residual"):
    """Picks the mode whose expert has lately been nearest to the measurements; the first in a tie.

    The plan's last inputs are the outputs' previous measurements, scaled like the experts'
    outputs. They are not features. Whenever the previous step predicted too,
    misfit[i] = forgetting * misfit[i] + LEAST_DISTANCE + sum |measured - expert i's prediction|.
    """

    n_experts: int
    n_features: int
    forgetting: float

    def __post_init__(self) -> None:
        require(0 <= self.forgetting <= MAX_FORGETTING, "forgetting must be from 0 to 0.99")
        require(self.n_experts > 0 and self.n_features > 0, "the gate is empty")

    def largest_distance(self, z: Floats) -> Floats:
        return z


Gate = GaussianGate | Type2Gate | CMeansGate | NearestGate | ResidualGate
