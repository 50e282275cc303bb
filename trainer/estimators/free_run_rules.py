"""Takagi-Sugeno rules, trained and chosen on the error of free runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sensorkiln.algorithms.ridge import Moments, ridge_path
from sensorkiln.algorithms.rule_refinement import START_WIDTH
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
MAX_COPIES = 4
"""A short recording is cut in several ways, so that the model learns to forget a noisy start."""
SEARCH_STEPS = 4096
FINAL_STEPS = 30_000
START_PENALTY = 1e-4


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
            _differences(taps),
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
        n_copies = int(np.clip(max_steps // len(runs.starts), 1, MAX_COPIES))
        runs = runs.staggered(SEGMENT, n_copies).sample(max_steps, self.seed)
        features = runs.inputs[runs.labelled] @ self.projection.T
        moments = Moments.of(features, runs.targets[runs.labelled])
        (ridge,) = ridge_path(moments, np.array([START_PENALTY * len(features)]))

        def started(centres: Floats, consequents: Floats) -> RunRefinement:
            shared = np.repeat(consequents, len(centres), axis=1)
            widths = np.full_like(centres, START_WIDTH)
            return RunRefinement(Rules(centres, widths, shared, self.projection), runs, limits)

        one_step = np.column_stack([ridge.weights.T, ridge.intercepts])[:, None]
        refinement = started(moments.feature_means[None], one_step)
        linear = refinement.relax(SHRINKAGES[0], STEPS_PER_SHRINKAGE)
        if n_rules > 1:
            refinement = started(kmeans_centres(features, n_rules, self.seed), linear.consequents)
        stages = (*(usual for usual in SHRINKAGES if usual > shrinkages[0]), *shrinkages)
        path = [refinement.relax(stage * n_copies, STEPS_PER_SHRINKAGE) for stage in stages]
        return path[-len(shrinkages) :]


def _differences(taps: Sequence[tuple[int, int]]) -> Floats:
    """Return the projection to each signal's newest lag and the changes between its lags.

    Neighbouring lags are nearly collinear, so their own weights would be large and cancel. The
    changes are not rescaled: they are mostly noise, which the memberships should not follow.
    """
    projection = np.eye(len(taps))
    order = sorted(range(len(taps)), key=taps.__getitem__)
    for newer, older in pairwise(order):
        if taps[newer][0] == taps[older][0]:
            projection[older, [newer, older]] = 1, -1
    return projection
