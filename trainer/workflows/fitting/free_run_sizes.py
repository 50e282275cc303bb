"""What `auto` searches for a free run: Takagi-Sugeno models of rising size, trained as runs."""

from collections.abc import Callable

import numpy as np

from sensorkiln.algorithms.scaling import standardise
from sensorkiln.algorithms.selection import Search
from sensorkiln.arrays import rms
from sensorkiln.estimators.auto import Option
from sensorkiln.estimators.free_run_rules import RULE_COUNTS
from sensorkiln.estimators.takagi_sugeno import TakagiSugenoRegressor
from sensorkiln.plan.plan import Plan
from sensorkiln.workflows.fitting.free_run import Fitted, FreeRun


class FreeRunSizes:
    """`front` and `choice` are as `AutoRegressor` has them. `effort` scales the most rules."""

    def __init__(self, run: FreeRun, effort: float, cost: Callable[[Plan], float] | None) -> None:
        data = run.data
        scaled, mean, spread = standardise(data.targets)
        search: Search[int] = Search(data.inputs, scaled, data.folds, len(scaled), data.seed)
        self.front: list[Option] = []
        self._fits: list[Fitted] = []
        least = np.inf
        for n_rules in TakagiSugenoRegressor().rule_counts(scaled, data.n_inputs):
            if n_rules > max(effort * max(RULE_COUNTS), 2):
                break
            best, held_out = run.search(n_rules) if n_rules > 1 else run.linear
            plan, chosen = run.fit_rules(best)
            rmse = rms(held_out - data.targets)
            fits = cost is None or cost(plan) <= 1
            if fits or n_rules == 1:
                by_fold = [(held_out[test] - mean) / spread for _, test in search.folds]
                search.add(len(self._fits), by_fold, n_rules, noise=np.zeros(1))
            # Only a size that beats the smaller ones can be the choice, or is worth listing.
            if (score := float(np.mean((rmse / spread) ** 2))) < least or n_rules == 1:
                least = score
                description = f"ts, {n_rules} rules" if n_rules > 1 else "linear"
                self.front.append(Option(description, plan, rmse))
                self._fits.append((plan, chosen, run.validation(held_out)))
            if not fits:
                break
        self.choice = search.best
        plan, chosen, _ = self._fits[self.choice]
        self._fits[self.choice] = plan, chosen, run.validation(mean + spread * search.held_out())

    def fitted(self, index: int) -> Fitted:
        """Return an option. The choice is scored by what the other folds would have chosen."""
        return self._fits[index]
