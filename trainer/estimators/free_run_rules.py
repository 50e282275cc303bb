"""Takagi-Sugeno rules, trained and chosen on the error of free runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sensorkiln.algorithms.ridge import Moments, ridge_path
from sensorkiln.algorithms.rules import Rules, kmeans_centres
from sensorkiln.algorithms.run_refinement import RunRefinement, Stepper
from sensorkiln.algorithms.runs import Runs
from sensorkiln.algorithms.scaling import standardise
from sensorkiln.algorithms.selection import Search
from sensorkiln.arrays import Floats, Ints
from sensorkiln.estimators.rule_plans import gaussian_plan
from sensorkiln.messages import progress
from sensorkiln.plan.plan import Plan, Scaling

RULE_COUNTS = (1, 2, 3, 5)
SHRINKAGES = (1000.0, 100.0, 10.0, 1.0)
"""Fits pass through these in turn, each starting where the one before ended."""
STEPS_PER_SHRINKAGE = 12
PATIENCE = 2
SEGMENT = 256
"""Training restarts from measurements this often, so that segments can run side by side."""
SEARCH_STEPS = 4000
FINAL_STEPS = 30_000
START_WIDTHS = (1.5, 0.8)
START_PENALTY = 1e-4
POWER = 0


class Candidate(NamedTuple):
    n_rules: int
    shrinkage: float


class Fold(NamedTuple):
    train: Ints
    test: Ints
    """Both count among the labelled steps."""
    limits: Floats


@dataclass(frozen=True)
class RuleTrainer:
    """Trains on standardised runs. Its methods take and give engineering units."""

    runs: Runs
    projection: Floats
    scale: Scaling
    unscale: Scaling
    seed: int

    @classmethod
    def on(cls, runs: Runs, taps: Sequence[tuple[int, int]], seed: int) -> "RuleTrainer":
        """`taps` hold each input's signal and lag."""
        _, input_mean, input_spread = standardise(runs.inputs[runs.labelled])
        _, mean, spread = standardise(runs.targets[runs.labelled])
        # A signal's lags share one scaling, and a fed target's is that of the output.
        signals = [signal for signal, _ in taps]
        firsts = [signals.index(signal) for signal in signals]
        input_mean, input_spread = input_mean[firsts], input_spread[firsts]
        fed, sources, _ = runs.loops.T
        input_mean[fed], input_spread[fed] = mean[sources], spread[sources]
        inputs = (runs.inputs - input_mean) / input_spread
        return cls(
            replace(runs, inputs=inputs, targets=(runs.targets - mean) / spread),
            _differences(inputs, taps),
            Scaling(input_mean, 1 / input_spread),
            Scaling(mean, spread),
            seed,
        )

    def search(
        self,
        folds: Sequence[Fold],
        rule_counts: Sequence[int],
        shrinkages: Sequence[float],
        horizon: int,
    ) -> tuple[Candidate, Floats]:
        """Return the best candidate, and each fold's free run by the best on the other folds."""
        rows = self.runs.labelled
        splits = [(fold.train, fold.test) for fold in folds]
        search: Search[Candidate] = Search(
            self.runs.inputs[rows], self.runs.targets[rows], splits, len(rows), self.seed
        )
        search.start_series()
        for n_rules in rule_counts:
            progress.info("free run: trying %d rules", n_rules)
            stages = shrinkages if n_rules > 1 else shrinkages[-1:]
            predictions, noise = [], []
            for train, test, limits in folds:
                scaled, held_out = self._scaled(limits), self.runs.through(test).cut(horizon)
                path = self._path(self.runs.through(train), SEARCH_STEPS, scaled, n_rules, stages)
                outputs = np.stack([held_out.simulate(Stepper(rules), scaled)[0] for rules in path])
                predictions.append(outputs[:, held_out.labelled])
                noise.append(np.stack([rules.rounding_noise() for rules in path]))
            candidates = (Candidate(n_rules, shrinkage) for shrinkage in stages)
            search.add_path(candidates, predictions, n_rules, noise)
            if not search.end_round(PATIENCE):
                break
        return search.best, self.unscale.offset + self.unscale.gain * search.held_out()

    def fit(self, best: Candidate, limits: Floats) -> Plan:
        progress.info("free run: fitting %d rules to all rows", best.n_rules)
        (rules,) = self._path(
            self.runs, FINAL_STEPS, self._scaled(limits), best.n_rules, [best.shrinkage]
        )
        if len(rules.centres) == 1:
            slopes, intercepts = np.split(rules.consequents, [-1], axis=2)
            folded = np.concatenate([slopes @ self.projection, intercepts], axis=2)
            rules = replace(rules, consequents=folded, projection=None)
        return gaussian_plan(rules, self.scale, self.unscale)

    def _scaled(self, limits: Floats) -> Floats:
        return (limits - self.unscale.offset) / self.unscale.gain

    def _path(
        self, runs: Runs, max_steps: int, limits: Floats, n_rules: int, shrinkages: Sequence[float]
    ) -> list[Rules]:
        """Return the rules at each of the falling shrinkages, after the usual stronger ones.

        All start as one linear model, which is fitted one step ahead and then as a free run.
        """
        runs = runs.cut(SEGMENT).sample(max_steps, self.seed)
        features = runs.inputs[runs.labelled] @ self.projection.T
        moments = Moments.of(features, runs.targets[runs.labelled])
        (ridge,) = ridge_path(moments, np.array([START_PENALTY * len(features)]))

        def started(centres: Floats, consequents: Floats, width: float = 1.0) -> RunRefinement:
            shared = np.repeat(consequents, len(centres), axis=1)
            widths = np.full_like(centres, width)
            return RunRefinement(Rules(centres, widths, shared, self.projection), runs, limits)

        one_step = np.column_stack([ridge.weights.T, ridge.intercepts])[:, None]
        refinement = started(moments.feature_means[None], one_step)
        linear = refinement.relax(SHRINKAGES[0], STEPS_PER_SHRINKAGE)
        rivals = [refinement]
        if n_rules > 1:
            rivals = [
                started(kmeans_centres(features, n_rules, self.seed ^ n), linear.consequents, width)
                for n, width in enumerate(START_WIDTHS)
            ]
        stages = (*(usual for usual in SHRINKAGES if usual > shrinkages[0]), *shrinkages)
        path = []
        for shrinkage in stages:
            for rival in rivals:
                rival.relax(shrinkage, STEPS_PER_SHRINKAGE)
            path.append(min(rivals, key=lambda rival: rival.objective(shrinkage)).rules)
        return path[-len(shrinkages) :]


def _differences(inputs: Floats, taps: Sequence[tuple[int, int]]) -> Floats:
    """Return the projection to each signal's newest lag and the changes between its lags.

    Neighbouring lags are nearly collinear, so their own weights would be large and cancel.
    """
    projection = np.eye(len(taps))
    order = sorted(range(len(taps)), key=taps.__getitem__)
    for newer, older in zip(order, order[1:], strict=False):
        if taps[newer][0] == taps[older][0]:
            projection[older, [newer, older]] = 1, -1
    spread = np.maximum((inputs @ projection.T).std(axis=0), 0.01)
    return np.asarray(projection / spread[:, None] ** POWER)
