"""An LS-SVM whose kernel, width and penalty are chosen on blocks of its own rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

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
from sensorkiln.algorithms.rounding import first_quiet, sum_noise, tolerable_noise
from sensorkiln.algorithms.selection import NEGLIGIBLE_MSE, ROUNDING_WEIGHT
from sensorkiln.arrays import Floats

CHOICE_ROWS = 2000
N_BLOCKS = 4
PENALTIES = np.logspace(-7, 2, 10)
WIDTHS = (8.0, 3.0, 1.2, 0.5)
"""In units of the root of the input count."""
DEGREES = (2, 3)
HANDICAP_SHARE, HANDICAP_ROWS = 0.02, 8
"""A curve must beat a plane by this share of the squared error, plus that of this many rows."""


@dataclass(frozen=True)
class LocalModel:
    kernel: str
    model: Affine | KernelSum
    mean_square: float
    """Its cross-validated error, which the choice flatters a little."""


@dataclass(frozen=True)
class _Trial:
    kernel: str
    basis: KernelBasis | None
    penalty: float
    mean_square: float
    score: float


def fit_local_model(
    inputs: Floats, targets: Floats, kernels: Sequence[str], max_vectors: int, seed: int
) -> LocalModel:
    """Fit standardised rows with the best of these kernels. A column of zeros is ignored."""
    rows = sample_rows(len(inputs), CHOICE_ROWS, seed)
    judge = partial(_trial, targets=targets[rows])
    trials = [judge("linear", None, inputs[rows])] if "linear" in kernels else []
    for name, kernel in _curved_kernels(inputs[rows]):
        if name in kernels:
            trials.append(judge(name, *pivoted_cholesky(kernel, inputs[rows], max_vectors, seed)))
    best = min(trials, key=lambda trial: trial.score)

    basis = best.basis
    moments = Moments.of(inputs, targets, basis.features if basis else np.asarray)
    path = ridge_path(moments, PENALTIES[best.penalty <= PENALTIES])
    limit = tolerable_noise(np.sqrt(np.array(best.mean_square)), np.ptp(targets, axis=0))
    fit = path[first_quiet(_noise(basis, path), limit)]
    if basis is None:
        return LocalModel(best.kernel, fit, best.mean_square)
    weights = basis.vector_weights(fit.weights)
    model = KernelSum(basis.kernel, basis.vectors, weights, fit.intercepts)
    return LocalModel(best.kernel, model, best.mean_square)


def _curved_kernels(inputs: Floats) -> Iterator[tuple[str, Kernel]]:
    counts = inputs.any(axis=0)
    unit = float(np.sqrt(max(counts.sum(), 1)))
    for degree in DEGREES:
        yield "polynomial", PolynomialKernel(2 * unit, degree)
    for width in WIDTHS:
        yield "gaussian", GaussianKernel(np.where(counts, width * unit, np.inf))


def _trial(name: str, basis: KernelBasis | None, features: Floats, targets: Floats) -> _Trial:
    n_rows = len(targets)
    if n_rows < 2:
        return _Trial(name, basis, PENALTIES[-1], 1.0, 1.0)
    squares = np.zeros(len(PENALTIES))
    for block in np.array_split(np.arange(n_rows), min(N_BLOCKS, n_rows)):
        others = np.delete(np.arange(n_rows), block)
        path = ridge_path(Moments.of(features[others], targets[others]), PENALTIES)
        squares += ((predict_path(path, features[block]) - targets[block]) ** 2).sum(axis=(1, 2))
    squares /= targets.size
    scores = squares + ((ROUNDING_WEIGHT * _noise(basis, path)) ** 2).mean(axis=1)
    best = int(np.argmin(scores))
    score = scores[best] + NEGLIGIBLE_MSE
    if basis:
        score *= 1 + HANDICAP_SHARE + HANDICAP_ROWS / n_rows + len(basis.vectors) / 1000
    return _Trial(name, basis, PENALTIES[best], squares[best], score)


def _noise(basis: KernelBasis | None, path: list[Affine]) -> Floats:
    """Estimate each fit's float32 error, as (fits, targets)."""
    if basis is None:
        return sum_noise(np.stack([fit.weights for fit in path]))
    growth = basis.kernel.degree if isinstance(basis.kernel, PolynomialKernel) else 1
    return sum_noise(basis.path_weights(path), growth * basis.kernel.diagonal(basis.vectors))
