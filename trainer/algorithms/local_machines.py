"""Gaussian LS-SVMs on weighted rows: fitting one, and choosing its width and penalties."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sensorkiln.algorithms.evolution import differential_evolution
from sensorkiln.algorithms.kernels import GaussianKernel, KernelBasis, KernelSum, pivoted_cholesky
from sensorkiln.algorithms.nested_folds import inner_folds
from sensorkiln.algorithms.ridge import Affine, Moments, predict_path, ridge_path
from sensorkiln.algorithms.rounding import first_quiet, sum_noise
from sensorkiln.algorithms.selection import ROUNDING_WEIGHT
from sensorkiln.arrays import Floats, Folds, Ints

MEMBERS_PER_DIMENSION = 6
MOST_MEMBERS = 60
N_GENERATIONS = 30


class Choice(NamedTuple):
    """A kernel width, and a penalty per target."""

    sigma: float
    gammas: Floats


class Assessment(NamedTuple):
    """How one width fares with every gamma."""

    costs: Floats
    """(contests, gammas, targets): weighted mean squares of errors and of float32 noise."""
    predictions: list[Floats]
    """(gammas, test rows, targets) for each fold of the last contest."""
    noise: Floats
    """(gammas, targets), in the last contest."""


class Tuning(NamedTuple):
    """The choice made on all folds, and how choosing in that way fares on unseen rows."""

    choice: Choice
    held_out: Floats
    """(tested rows, targets), each fold by a choice that was made without its targets."""
    noise: Floats
    """The float32 error of `choice`, per target."""


@dataclass(frozen=True)
class LocalMachine:
    """Minimises |w|^2 + gamma sum_k weights[k] error[k]^2, with vectors from among `inputs`."""

    inputs: Floats
    weights: Floats
    max_vectors: int
    seed: int

    def basis(self, sigma: float) -> tuple[KernelBasis, Floats]:
        """Return the vectors for a width, heavy rows first, and the features of all rows."""
        kernel = GaussianKernel(np.full(self.inputs.shape[1], sigma))
        return pivoted_cholesky(kernel, self.inputs, self.max_vectors, self.seed, self.weights)

    def assess(
        self, targets: Floats, contests: list[Folds], sigma: float, gammas: Floats
    ) -> Assessment:
        """Cross-validate one width with every gamma, on each list of folds."""
        basis, features = self.basis(sigma)
        # Two folds' contests train on the same rows when each tests on the other.
        fitted: dict[bytes, tuple[list[Affine], Floats]] = {}
        costs = np.zeros((len(contests), len(gammas), targets.shape[1]))
        predictions: list[Floats] = []
        noises: list[Floats] = []
        for cost, folds in zip(costs, contests, strict=True):
            predictions, noises, total = [], [], np.finfo(float).tiny
            for train, test in folds:
                if (key := train.tobytes()) not in fitted:
                    moments = Moments.weighted(features[train], targets[train], self.weights[train])
                    path = ridge_path(moments, 1 / gammas)
                    fitted[key] = path, sum_noise(basis.path_weights(path))
                path, noise = fitted[key]
                predictions.append(predict_path(path, features[test]))
                noises.append(noise)
                squares = (predictions[-1] - targets[test]) ** 2
                cost += self.weights[test] @ (squares + (ROUNDING_WEIGHT * noise[:, None]) ** 2)
                total += self.weights[test].sum()
            cost /= total
        return Assessment(costs, predictions, np.mean(noises, axis=0))

    def tune(
        self, targets: Floats, folds: Folds, sigmas: Floats, gammas: Floats, adaptive: bool
    ) -> Tuning:
        """Evolve a choice among `sigmas` and (options, targets) `gammas`, by nested validation.

        There is a run inside each fold's training rows, and a last one on all folds. Steps in
        width, rather than a continuum, let the runs share the factorisations, the bulk of the work.
        """
        contests = [*(inner_folds(folds, outer) for outer in range(len(folds))), folds]
        columns = np.arange(targets.shape[1])
        counts = np.array([len(sigmas), *[len(gammas)] * len(columns)])
        distinct, places = np.unique(gammas, return_inverse=True)
        places = places.reshape(gammas.shape)

        @cache
        def assessed(width: int) -> Assessment:
            return self.assess(targets, contests, sigmas[width], distinct)

        def steps(points: Floats) -> tuple[Any, Ints]:
            whole = np.minimum(points, counts - 1).astype(np.int64)
            return whole[..., 0].tolist(), places[whole[..., 1:], columns]

        def evolve(contest: int) -> tuple[Assessment, float, Ints]:
            def cost(points: Floats) -> Floats:
                widths, penalties = steps(points)
                tables = np.array([assessed(width).costs[contest] for width in widths])
                return np.take_along_axis(tables, penalties[:, None], 1).mean(axis=(1, 2))

            n_members = min(MEMBERS_PER_DIMENSION * len(counts), MOST_MEMBERS)
            optimum = differential_evolution(
                cost,
                np.zeros(len(counts)),
                counts,
                adaptive=adaptive,
                n_members=n_members,
                n_evaluations=n_members * N_GENERATIONS,
                seed=self.seed,
            )
            width, penalties = steps(optimum.point)
            return assessed(width), float(sigmas[width]), penalties

        *inner, (last, sigma, chosen) = map(evolve, range(len(contests)))
        held_out = [
            assessment.predictions[fold][penalties, :, columns].T
            for fold, (assessment, _, penalties) in enumerate(inner)
        ]
        choice = Choice(sigma, distinct[chosen])
        return Tuning(choice, np.concatenate(held_out), last.noise[chosen, columns])


def fit_machine(
    basis: KernelBasis, moments: Moments, gammas: Floats, noise_limit: Floats
) -> tuple[KernelSum, Floats]:
    """Fit each target with its gamma, lowered while float32 noise is over its limit.

    Also return the gammas in effect. More rows than were searched can make the weights larger.
    """
    falling = gammas[:, None] * np.logspace(0, -4, 9)
    paths = ridge_path(moments, 1 / falling.ravel())
    fits: list[Affine] = []
    used = np.empty(len(gammas))
    for target, tried in enumerate(falling):
        path = [
            Affine(fit.weights[:, [target]], fit.intercepts[[target]])
            for fit in paths[target * len(tried) : (target + 1) * len(tried)]
        ]
        quiet = first_quiet(sum_noise(basis.path_weights(path)), noise_limit[target])
        fits.append(path[quiet])
        used[target] = tried[quiet]
    weights = basis.vector_weights(np.hstack([fit.weights for fit in fits]))
    intercepts = np.concatenate([fit.intercepts for fit in fits])
    return KernelSum(basis.kernel, basis.vectors, weights, intercepts), used
