"""The least-squares support vector machine."""

from typing import Any, NamedTuple

import numpy as np

from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.kernels import (
    GaussianKernel,
    Kernel,
    KernelBasis,
    KernelSum,
    PolynomialKernel,
    pivoted_cholesky,
)
from sensorkiln.algorithms.ridge import Affine, Moments, predict_path, ridge_path
from sensorkiln.algorithms.rounding import first_quiet, sum_noise
from sensorkiln.algorithms.selection import Search
from sensorkiln.algorithms.sparse_machine import SparseMachine, doubling_sizes, sparse_machines
from sensorkiln.arrays import Floats, Mask
from sensorkiln.errors import InputError, unknown
from sensorkiln.estimators.base import PlanRegressor, Problem, Solution
from sensorkiln.estimators.linear import affine_expert, solve_ridge
from sensorkiln.estimators.settings import flag, real_number, whole_number
from sensorkiln.estimators.sparse_path import sparse_expert
from sensorkiln.messages import progress
from sensorkiln.plan.experts import MAX_DEGREE, Expert, GaussianSum, PolynomialSum
from sensorkiln.plan.plan import Plan, Scaling

KERNELS = ("linear", "polynomial", "gaussian")
SEARCH_ROWS = 10_000
GAMMAS = np.logspace(8, -2, 21)
SIGMAS = {"gaussian": np.logspace(4, -3, 11, base=2), "polynomial": np.logspace(3, -1, 5, base=2)}
"""In units of the root of the input count, which is how distances between rows grow."""
FEWEST_VECTORS = 8
MOST_MOVED_VECTORS = 512
PATIENCE = 2

Machine = Affine | KernelSum | SparseMachine


class _Candidate(NamedTuple):
    sigma: float
    gamma: float
    basis: KernelBasis


class LSSVMRegressor(PlanRegressor[Machine]):
    """LS-SVM on standardised inputs. See `PlanRegressor` for what all methods share.

    With enough vectors to span the rows it solves [0 1'; 1 K + I / gamma] [b; a] = [0; y].
    With fewer it minimises the same loss, over all rows, among sums over those vectors.

    Parameters
    ----------
    kernel : "gaussian", "polynomial" or "linear"
        exp(-|a - b|^2 / (2 sigma^2)), (1 + a . b / sigma^2)^degree, or a . b.
    gamma, sigma : float or None
        None tunes them. A larger gamma follows the data more closely.
    degree : int
        Of the polynomial kernel.
    max_vectors : int
        The most vectors to keep. Tuning keeps fewer if they predict as well.
    sparse : bool
        Place Gaussian vectors freely, on top of a linear term. This needs far fewer of them, and
        learns the penalty and a width per input in place of gamma and sigma.
    n_vectors : int or None
        Of a sparse machine. None tunes it, up to `max_vectors`.
    robust : bool
        Have a sparse machine discount rows whose targets are outliers.

    Examples
    --------
    >>> x = np.linspace(0, 3, 50)[:, None]
    >>> LSSVMRegressor().fit(x, np.sin(x[:, 0])).predict([[1.0]]).round(2)
    array([0.84])
    """

    def __init__(
        self,
        kernel: str = "gaussian",
        *,
        gamma: float | None = None,
        sigma: float | None = None,
        degree: int = 3,
        max_vectors: int = 256,
        sparse: bool = False,
        n_vectors: int | None = None,
        robust: bool = False,
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.sigma = sigma
        self.degree = degree
        self.max_vectors = max_vectors
        self.sparse = sparse
        self.n_vectors = n_vectors
        self.robust = robust
        self.cv = cv
        self.random_state = random_state

    def _solve(self, problem: Problem) -> Solution[Machine]:
        if self.kernel not in KERNELS:
            raise unknown("kernel", str(self.kernel), KERNELS)
        gamma = None if self.gamma is None else real_number("gamma", self.gamma)
        sigma = None if self.sigma is None else real_number("sigma", self.sigma, 1e-3, 1e6)
        degree = whole_number("degree", self.degree, 2, MAX_DEGREE)
        max_vectors = whole_number("max_vectors", self.max_vectors)
        robust = flag("robust", self.robust)
        if flag("sparse", self.sparse):
            return self._solve_sparse(problem, min(max_vectors, MOST_MOVED_VECTORS), robust)
        if robust or self.n_vectors is not None:
            raise InputError(f"{'robust' if robust else 'n_vectors'} needs sparse=true")
        if self.kernel == "linear":
            ridge = solve_ridge(problem, None if gamma is None else 1 / gamma)
            chosen = {"kernel": "linear", "gamma": 1 / ridge.chosen["alpha"]}
            return Solution(ridge.model, chosen, ridge.search)
        return self._solve_dense(problem, gamma, sigma, degree, max_vectors)

    def _solve_dense(
        self,
        problem: Problem,
        gamma: float | None,
        sigma: float | None,
        degree: int,
        max_vectors: int,
    ) -> Solution[Machine]:
        varies = np.ptp(problem.inputs, axis=0) > 0
        gammas = GAMMAS if gamma is None else np.array([gamma])
        max_rows = max(SEARCH_ROWS, max_vectors)
        sample = problem.inputs[sample_rows(len(problem.inputs), max_rows, problem.seed)]
        if gamma is None or sigma is None:
            search = problem.search(max_rows)
            sigmas = [sigma] if sigma else SIGMAS[self.kernel] * np.sqrt(max(varies.sum(), 1))
            for count, tried in enumerate(sigmas, 1):
                progress.info("lssvm: trying kernel width %d of %d", count, len(sigmas))
                kernel = self._kernel(tried, varies)
                basis, features = pivoted_cholesky(kernel, search.inputs, max_vectors, problem.seed)
                _try_basis(search, float(tried), gammas, basis, features)
            sigma, gamma, basis = search.best
            gammas, limit = gammas[gammas <= gamma], search.tolerable_noise()
        else:
            search, limit = None, np.array(np.inf)
            kernel = self._kernel(sigma, varies)
            basis, _ = pivoted_cholesky(kernel, sample, max_vectors, problem.seed)

        progress.info("lssvm: fitting %d vectors to all rows", len(basis.vectors))
        moments = Moments.of(problem.inputs, problem.targets, basis.features)
        path = ridge_path(moments, 1 / gammas)
        weights = basis.path_weights(path)
        # More rows outweigh the penalty further, so the weights can outgrow those of the search.
        final = first_quiet(sum_noise(weights, _term_sizes(basis, sample)), limit)
        model = KernelSum(basis.kernel, basis.vectors, weights[final], path[final].intercepts)
        chosen = {
            "kernel": self.kernel,
            **({"degree": degree} if self.kernel == "polynomial" else {}),
            "gamma": min(float(gammas[final]), 1 / moments.least_penalty),
            "sigma": sigma,
            "max_vectors": len(basis.vectors),
        }
        return Solution(model, chosen, search)

    def _solve_sparse(self, problem: Problem, most: int, robust: bool) -> Solution[Machine]:
        if (self.kernel, self.gamma, self.sigma) != ("gaussian", None, None):
            raise InputError("sparse=true learns a Gaussian kernel: omit kernel, gamma and sigma")
        if self.n_vectors is None:
            search = problem.search(SEARCH_ROWS)
            _try_sizes(search, doubling_sizes(min(most, len(problem.inputs))), robust, problem.seed)
            count = search.best
        else:
            search, count = None, whole_number("n_vectors", self.n_vectors, 1, most)
        progress.info("lssvm: placing %d vectors for all rows", count)
        *_, model = sparse_machines(
            problem.inputs, problem.targets, doubling_sizes(count), seed=problem.seed, robust=robust
        )
        chosen = {"sparse": True, "robust": robust, "n_vectors": len(model.kernel_sum.vectors)}
        return Solution(model, chosen, search)

    def _kernel(self, sigma: float, varies: Mask) -> Kernel:
        if self.kernel == "polynomial":
            return PolynomialKernel(sigma, int(self.degree))
        return GaussianKernel(np.where(varies, sigma, np.inf))

    def _lower(self, scale: Scaling, unscale: Scaling) -> Plan:
        model = self.model_
        if isinstance(model, SparseMachine):
            expert = sparse_expert(model)
        else:
            expert = affine_expert(model) if isinstance(model, Affine) else kernel_expert(model)
        return Plan(scale=scale, experts=(expert,), unscale=unscale)


def kernel_expert(model: KernelSum) -> Expert:
    """Lower a kernel sum."""
    kernel, vectors, weights = model.kernel, model.vectors, np.ascontiguousarray(model.weights)
    if isinstance(kernel, GaussianKernel):
        return Expert(
            model.intercepts, None, GaussianSum.from_widths(vectors, kernel.widths, weights)
        )
    # Each base is scaled to be 1 at its own vector, which keeps the powers of order one.
    peaks = kernel.diagonal(vectors)[:, None]
    offsets = peaks ** (-1 / kernel.degree)
    slopes = vectors * offsets / kernel.sigma**2
    total = PolynomialSum(offsets[:, 0], slopes, weights * peaks, kernel.degree)
    return Expert(model.intercepts, None, total)


def _try_sizes(search: Search[int], sizes: list[int], robust: bool, seed: int) -> None:
    """Enter ever larger sparse machines, until more vectors no longer help."""
    paths = [
        sparse_machines(
            search.inputs[train], search.targets[train], sizes, seed=seed, robust=robust
        )
        for train, _ in search.folds
    ]
    for size in sizes:
        progress.info("lssvm: trying %d vectors", size)
        machines = [next(path) for path in paths]
        predictions = [
            machine.predict(search.inputs[test])
            for machine, (_, test) in zip(machines, search.folds, strict=True)
        ]
        noise = np.mean([machine.rounding_noise() for machine in machines], axis=0)
        search.add(size, predictions, size, noise, robust=robust)
        if not search.end_round(PATIENCE):
            return


def _try_basis(
    search: Search[_Candidate], sigma: float, gammas: Floats, basis: KernelBasis, features: Floats
) -> None:
    """Enter every gamma, on the whole basis and on its first half, quarter and so on."""
    moments = [Moments.of(features[train], search.targets[train]) for train, _ in search.folds]
    term_sizes = _term_sizes(basis, search.inputs)
    count = len(basis.vectors)
    while True:
        leading = basis.leading(count)
        paths = [ridge_path(fold.leading(count), 1 / gammas) for fold in moments]
        predictions = [
            predict_path(path, features[test, :count])
            for path, (_, test) in zip(paths, search.folds, strict=True)
        ]
        noise = [sum_noise(leading.path_weights(path), term_sizes[:count]) for path in paths]
        candidates = (_Candidate(sigma, gamma, leading) for gamma in gammas)
        search.add_path(candidates, predictions, count, noise)
        count //= 2
        if count < FEWEST_VECTORS:
            return


def _term_sizes(basis: KernelBasis, inputs: Floats) -> Floats:
    """Return each vector's RMS kernel value, times the growth of rounding errors in a power."""
    values = basis.kernel(inputs[sample_rows(len(inputs), 1000, seed=0)], basis.vectors)
    growth = basis.kernel.degree if isinstance(basis.kernel, PolynomialKernel) else 1
    return growth * np.sqrt((values**2).mean(axis=0))
