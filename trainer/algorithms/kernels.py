"""Kernels, and features that turn a kernel machine into a ridge regression."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from sensorkiln.algorithms.ridge import Affine
from sensorkiln.arrays import Floats

RANK_TOLERANCE = 1e-10
"""A row is spanned once this share of its own kernel value is left."""


@dataclass(frozen=True)
class GaussianKernel:
    """exp(-|(a - b) / widths|^2 / 2). An infinite width leaves its input out."""

    widths: Floats

    def __call__(self, rows: Floats, vectors: Floats) -> Floats:
        values = cdist(rows / self.widths, vectors / self.widths, "sqeuclidean")
        values *= -0.5
        # The floor keeps subnormal numbers, which are very slow, out of later products.
        return np.exp(np.maximum(values, -100.0, out=values), out=values)

    def diagonal(self, rows: Floats) -> Floats:
        return np.ones(len(rows))


@dataclass(frozen=True)
class PolynomialKernel:
    """(1 + a . b / sigma^2)^degree."""

    sigma: float
    degree: int

    def __call__(self, rows: Floats, vectors: Floats) -> Floats:
        return (1 + rows @ vectors.T / self.sigma**2) ** self.degree

    def diagonal(self, rows: Floats) -> Floats:
        return (1 + (rows**2).sum(axis=1) / self.sigma**2) ** self.degree


Kernel = GaussianKernel | PolynomialKernel


@dataclass(frozen=True)
class KernelSum:
    """kernel(rows, vectors) @ weights + intercepts."""

    kernel: Kernel
    vectors: Floats
    weights: Floats
    intercepts: Floats

    def predict(self, rows: Floats) -> Floats:
        return self.kernel(rows, self.vectors) @ self.weights + self.intercepts


@dataclass(frozen=True)
class KernelBasis:
    """Vectors, and the lower Cholesky factor of the kernel matrix between them.

    Products of its features equal the kernel wherever the vectors span the rows. Ridge regression
    on them with penalty 1 / gamma is then the least-squares support vector machine.
    """

    kernel: Kernel
    vectors: Floats
    factor: Floats

    def features(self, rows: Floats) -> Floats:
        values = self.kernel(rows, self.vectors)
        solved = solve_triangular(self.factor, values.T, lower=True, check_finite=False)
        return solved.T

    def vector_weights(self, feature_weights: Floats) -> Floats:
        """Turn (features, columns) weights into those of the same sum over kernel values."""
        return solve_triangular(self.factor, feature_weights, lower=True, trans="T")

    def path_weights(self, path: list[Affine]) -> Floats:
        """Return the weights of the kernel values as (fits, vectors, targets)."""
        flat = self.vector_weights(np.hstack([fit.weights for fit in path]))
        return flat.reshape(len(flat), len(path), -1).swapaxes(0, 1)

    def leading(self, count: int) -> "KernelBasis":
        """Return the basis of the first vectors. Its features are the first features."""
        return KernelBasis(self.kernel, self.vectors[:count], self.factor[:count, :count])


def pivoted_cholesky(
    kernel: Kernel, rows: Floats, max_vectors: int, seed: int, weights: Floats | float = 1.0
) -> tuple[KernelBasis, Floats]:
    """Pick vectors until they span the rows, or `max_vectors`. Also return the rows' features.

    A pivot is drawn in proportion to what is left of its diagonal, times its row's weight. Always
    taking the largest would spend the vectors on outliers, and let rounding decide between ties.
    """
    draws = np.random.default_rng(seed).random(min(max_vectors, len(rows)))
    left = kernel.diagonal(rows)
    spanned = RANK_TOLERANCE * left
    columns = np.empty((len(draws), len(rows)))
    pivots: list[int] = []
    for rank, draw in enumerate(draws):
        cumulative = np.cumsum(left * weights)
        if cumulative[-1] == 0:
            break
        pivot = int(np.searchsorted(cumulative, draw * cumulative[-1], side="right"))
        column = kernel(rows[[pivot]], rows)[0] - columns[:rank, pivot] @ columns[:rank]
        columns[rank] = column / np.sqrt(left[pivot])
        left -= columns[rank] ** 2
        left[pivot] = 0
        left[left <= spanned] = 0
        pivots.append(pivot)
    features = np.ascontiguousarray(columns[: len(pivots)].T)
    return KernelBasis(kernel, rows[pivots], np.tril(features[pivots])), features
