"""Kernel fuzzy c-means, with an LS-SVM per cluster that differential evolution tunes."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.cmeans import Clustering, memberships, restarted_cmeans
from sensorkiln.algorithms.kernels import KernelSum
from sensorkiln.algorithms.local_machines import Choice, LocalMachine, Tuning, fit_machine
from sensorkiln.algorithms.ridge import Moments
from sensorkiln.algorithms.selection import Search
from sensorkiln.arrays import Floats, Ints
from sensorkiln.errors import InputError, unknown
from sensorkiln.estimators.base import PlanRegressor, Problem, Solution
from sensorkiln.estimators.lssvm import kernel_expert
from sensorkiln.estimators.settings import real_number, whole_number
from sensorkiln.messages import progress
from sensorkiln.plan.gates import CMeansGate
from sensorkiln.plan.plan import Plan, Scaling

OPTIMISERS = ("amde", "de")
ASSIGNMENTS = ("soft", "hard")
SEARCH_ROWS = 4000
MOST_RULES_TRIED = 6
GAMMAS = np.outer(10.0 ** np.arange(-2, 8), [1, 3]).ravel()
SIGMAS = np.logspace(-3, 4, 11, base=2)
"""In units of the root of the input count, which is how distances between rows grow."""


@dataclass(frozen=True)
class MultiModel:
    """The membership-weighted sum of a kernel machine per centre, on some of the columns."""

    columns: Ints
    centres: Floats
    softness: float
    machines: tuple[KernelSum, ...]

    def predict(self, inputs: Floats) -> Floats:
        rows = inputs[:, self.columns]
        shares = memberships(rows, self.centres, softness=self.softness)
        local = [machine.predict(rows) for machine in self.machines]
        return np.einsum("nc,cnt->nt", shares, local)


class _Candidate(NamedTuple):
    clustering: Clustering
    choices: list[Choice]


class KFCMLSSVMRegressor(PlanRegressor[MultiModel]):
    """A blend of local Gaussian LS-SVMs. See `PlanRegressor` for what all methods share.

    Parameters
    ----------
    n_rules : int or None
        The number of clusters. None chooses it by validation, from 1 to 6.
    softness : float
        b in the clustering's kernel -sqrt(|x - v|^2 + b^2), on standardised inputs.
    n_starts : int
        Runs of the clustering, of which the best is kept.
    assignment : "soft" or "hard"
        A cluster's machine learns from all rows, weighted by membership, or from its own alone.
    optimiser : "amde" or "de"
        Differential evolution with adaptive mutation, or without.
    sigma : float, a list with one per cluster, or None
        The width in exp(-|a - b|^2 / (2 sigma^2)). None tunes it.
    gamma : float, a (clusters, targets) list, or None
        A larger gamma follows the data more closely. None tunes it.
    max_vectors : int
        The most vectors that each cluster keeps. The targets share them.

    Examples
    --------
    >>> x = np.linspace(0, 3, 50)[:, None]
    >>> KFCMLSSVMRegressor().fit(x, np.sin(x[:, 0])).predict([[1.0]]).round(2)
    array([0.84])
    """

    def __init__(
        self,
        n_rules: int | None = 3,
        *,
        softness: float = 1.0,
        n_starts: int = 5,
        assignment: str = "soft",
        optimiser: str = "amde",
        sigma: Any = None,
        gamma: Any = None,
        max_vectors: int = 128,
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.n_rules = n_rules
        self.softness = softness
        self.n_starts = n_starts
        self.assignment = assignment
        self.optimiser = optimiser
        self.sigma = sigma
        self.gamma = gamma
        self.max_vectors = max_vectors
        self.cv = cv
        self.random_state = random_state

    def _solve(self, problem: Problem) -> Solution[MultiModel]:
        self._check_settings()
        # A stuck column is left out, so that its moving later cannot sway gate or kernels.
        columns = np.flatnonzero(np.ptp(problem.inputs, axis=0))
        columns = columns if len(columns) else np.array([0])
        inputs = problem.inputs[:, columns]
        max_rows = max(SEARCH_ROWS, self.max_vectors)
        sample = inputs[sample_rows(len(inputs), max_rows, problem.seed)]
        n_targets = problem.targets.shape[1]

        if self.n_rules is None or self.sigma is None or self.gamma is None:
            search = problem.search(max_rows)
            for count in [self.n_rules] if self.n_rules else range(1, MOST_RULES_TRIED + 1):
                self._try_count(search, sample, count, problem.seed)
                if not search.end_round(patience=2):
                    break
            (clustering, choices), limit = search.best, search.tolerable_noise()
        else:
            search, limit = None, np.full(n_targets, np.inf)
            clustering = self._cluster(sample, self.n_rules, problem.seed)
            options = self._options(clustering.centres, n_targets)
            choices = [Choice(float(sigmas[0]), gammas[0]) for sigmas, gammas in options]
        if not clustering.converged:
            message = f"kernel c-means did not converge in {clustering.n_rounds} rounds"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

        centres = clustering.centres
        fits: list[tuple[KernelSum, Floats]] = []
        locals_ = self._machines(sample, centres, problem.seed)
        for local, weights, choice in zip(
            locals_, self._weights(inputs, centres), choices, strict=True
        ):
            progress.info("kfcm-lssvm: fitting cluster %d to all rows", len(fits) + 1)
            basis, _ = local.basis(choice.sigma)
            moments = Moments.weighted(inputs, problem.targets, weights, basis.features)
            fits.append(fit_machine(basis, moments, choice.gammas, limit))
        model = MultiModel(columns, centres, float(self.softness), tuple(fit for fit, _ in fits))
        chosen = {
            "n_rules": len(centres),
            "sigma": [choice.sigma for choice in choices],
            "gamma": [gammas.tolist() for _, gammas in fits],
        }
        return Solution(model, chosen, search)

    def _check_settings(self) -> None:
        if self.n_rules is not None:
            whole_number("n_rules", self.n_rules)
        elif not all(given is None or np.isscalar(given) for given in (self.sigma, self.gamma)):
            raise InputError("a sigma or gamma per cluster needs n_rules")
        real_number("softness", self.softness, 1e-3, 1e3)
        whole_number("n_starts", self.n_starts)
        whole_number("max_vectors", self.max_vectors)
        if self.assignment not in ASSIGNMENTS:
            raise unknown("assignment", str(self.assignment), ASSIGNMENTS)
        if self.optimiser not in OPTIMISERS:
            raise unknown("optimiser", str(self.optimiser), OPTIMISERS)

    def _try_count(self, search: Search[_Candidate], rows: Floats, count: int, seed: int) -> None:
        """Cluster the search's rows, tune each cluster's machine, and enter the blend."""
        clustering = self._cluster(rows, count, seed)
        centres = clustering.centres
        options = self._options(centres, search.targets.shape[1])
        adaptive = self.optimiser == "amde"
        tunings: list[Tuning] = []
        for local, (sigmas, gammas) in zip(
            self._machines(rows, centres, seed), options, strict=True
        ):
            progress.info("kfcm-lssvm: tuning cluster %d of %d", len(tunings) + 1, len(centres))
            tunings.append(local.tune(search.targets, search.folds, sigmas, gammas, adaptive))
        tested = np.concatenate([test for _, test in search.folds])
        shares = memberships(rows[tested], centres, softness=self.softness)
        blend = np.einsum("nc,cnt->nt", shares, [tuning.held_out for tuning in tunings])
        noise = shares.mean(axis=0) @ [tuning.noise for tuning in tunings]
        candidate = _Candidate(clustering, [tuning.choice for tuning in tunings])
        search.add(candidate, [blend], len(centres), noise)

    def _cluster(self, rows: Floats, count: int, seed: int) -> Clustering:
        return restarted_cmeans(
            rows, count, n_starts=self.n_starts, seed=seed, softness=self.softness
        )

    def _weights(self, rows: Floats, centres: Floats) -> Floats:
        """Return how much each row counts for each machine, as (clusters, rows)."""
        shares = memberships(rows, centres, softness=self.softness).T
        if self.assignment == "soft":
            return shares
        own = shares == shares.max(axis=0)
        # A centre that is nearest to no row falls back on memberships.
        return np.where(own.any(axis=1, keepdims=True), own, shares)

    def _machines(self, rows: Floats, centres: Floats, seed: int) -> list[LocalMachine]:
        weights = self._weights(rows, centres)
        return [LocalMachine(rows, own, self.max_vectors, seed) for own in weights]

    def _options(self, centres: Floats, n_targets: int) -> list[tuple[Floats, Floats]]:
        """Return the widths and the (options, targets) penalties open to each cluster."""
        count, n_inputs = centres.shape
        sigmas = np.tile((SIGMAS * np.sqrt(n_inputs)).round(2), (count, 1))
        gammas = np.tile(GAMMAS[:, None], (count, 1, n_targets))
        if self.sigma is not None:
            sigmas = _per_cluster("sigma", self.sigma, (count,), 1e-3, 1e6)[:, None]
        if self.gamma is not None:
            gammas = _per_cluster("gamma", self.gamma, (count, n_targets), 1e-30, 1e30)[:, None]
        return list(zip(sigmas, gammas, strict=True))

    def _lower(self, scale: Scaling, unscale: Scaling) -> Plan:
        model, n_inputs = self.model_, len(scale.offset)
        return Plan(
            scale=scale,
            projection=np.eye(n_inputs)[model.columns] if len(model.columns) < n_inputs else None,
            gate=CMeansGate(model.centres, model.softness) if len(model.centres) > 1 else None,
            experts=tuple(kernel_expert(machine) for machine in model.machines),
            unscale=unscale,
        )


def _per_cluster(
    name: str, given: Any, shape: tuple[int, ...], least: float, most: float
) -> Floats:
    """Return a setting that is one number for all, or a table of this shape."""
    table = np.asarray(given, dtype=object)
    if table.shape not in ((), shape):
        raise InputError(f"{name} must be one number or a list of shape {shape}, not {given!r}")
    values = [real_number(name, value, least, most) for value in table.ravel()]
    return np.resize(values, shape)
