"""The type-2 Takagi-Sugeno fuzzy model."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from sensorkiln.algorithms.type2 import Type2Rules, fit_type2
from sensorkiln.arrays import Floats
from sensorkiln.errors import InputError, unknown
from sensorkiln.estimators.base import PlanRegressor, Problem, Solution
from sensorkiln.estimators.clustered_rules import feature_count, grow_rules
from sensorkiln.estimators.rule_plans import gaussian_plan, report_rule_count
from sensorkiln.estimators.settings import real_number, whole_number
from sensorkiln.plan.gates import GaussianGate, Type2Gate
from sensorkiln.plan.plan import Plan, Scaling

RADII = (0.5, 0.35, 0.25, 0.18, 0.12, 0.08)
"""As shares of the diagonal of the unit cube in which the rows are clustered."""
PATIENCE = 4
MAX_FOUND_TERMS = 240
MAX_TERMS = 2000
CONJUNCTIONS = ("product", "minimum")


class Type2TakagiSugenoRegressor(PlanRegressor[Type2Rules]):
    """Rules from density-adaptive clusters, each limited by a secondary membership.

    See `PlanRegressor` for what all methods share.

    Parameters
    ----------
    n_rules : int or None
        Alone, it sets the radius so as to give this many rules. With a radius, it is a limit.
    radius : float or None
        Of a cluster at mean density, with inputs and targets on [0, 1]. It decides the number
        of rules. If both are None, it is tuned.
    blur : float
        The share of the global covariance that is added to each cluster's own.
    mixture : bool
        False leaves out the secondary memberships, which gives the type-1 model.
    conjunction : "product" or "minimum"
        How a rule combines its primary memberships. "minimum" needs the mixture.
    shrinkage : float or None
        How firmly consequents are held at a shared linear model, relative to the mean squared
        error. None tunes it.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(-2, 2, 50)[:, None]
    >>> Type2TakagiSugenoRegressor(n_rules=4).fit(x, x[:, 0] ** 2).predict([[1.0]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        n_rules: int | None = None,
        *,
        radius: float | None = None,
        blur: float = 0.2,
        mixture: bool = True,
        conjunction: str = "product",
        shrinkage: float | None = None,
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.n_rules = n_rules
        self.radius = radius
        self.blur = blur
        self.mixture = mixture
        self.conjunction = conjunction
        self.shrinkage = shrinkage
        self.cv = cv
        self.random_state = random_state

    def _solve(self, problem: Problem) -> Solution[Type2Rules]:
        blur, least_primary = real_number("blur", self.blur, 1e-3, 100), self._least_primary()

        def fit_path(
            features: Floats, targets: Floats, size: tuple[float | None, int], path: Sequence[float]
        ) -> list[Type2Rules]:
            return fit_type2(
                features,
                targets,
                *size,
                path,
                blur=blur,
                mixture=self.mixture,
                least_primary=least_primary,
                seed=problem.seed,
            )

        rules, (radius, _), shrinkage, search = grow_rules(
            "type2-ts", problem, fit_path, self._sizes(problem), self.shrinkage, PATIENCE
        )
        n_rules = report_rule_count(rules.centres, self.n_rules if radius is None else None)
        chosen = {"n_rules": n_rules, "radius": radius, "shrinkage": shrinkage}
        return Solution(rules, chosen, search)

    def _least_primary(self) -> bool:
        if self.mixture not in (True, False):
            raise InputError(f"mixture must be true or false, not {self.mixture!r}")
        if self.conjunction not in CONJUNCTIONS:
            raise unknown("conjunction", str(self.conjunction), CONJUNCTIONS)
        if self.conjunction == "minimum" and not self.mixture:
            raise InputError("the conjunction 'minimum' needs the mixture")
        return self.conjunction == "minimum"

    def _sizes(self, problem: Problem) -> list[tuple[float | None, int]]:
        """Return the pairs of a radius and a limit on the rules to choose from."""
        n_features = feature_count(problem.inputs, problem.targets)
        radius = None if self.radius is None else real_number("radius", self.radius)
        if self.n_rules is not None:
            most = max(MAX_TERMS // (n_features + 1), 1)
            return [(radius, whole_number("n_rules", self.n_rules, 1, most))]
        most = max(MAX_FOUND_TERMS // (n_features + 1), 2)
        if radius is not None:
            return [(radius, most)]
        diagonal = math.sqrt(n_features + problem.targets.shape[1])
        return [(None, 1), *((round(share * diagonal, 3), most) for share in RADII)]

    def _lower(self, scale: Scaling, unscale: Scaling) -> Plan:
        plan, mixture = gaussian_plan(self.model_, scale, unscale), self.model_.mixture
        if mixture is None:
            return plan
        assert isinstance(plan.gate, GaussianGate)
        gate = Type2Gate.from_mixture(
            plan.gate,
            self.model_.least_primary,
            mixture.weights,
            mixture.means,
            mixture.covariances,
        )
        return replace(plan, gate=gate)
