"""How well a few Gaussian kernels on top of a linear term explain the rows, and its gradient.

The weights are integrated out, as in a sparse Gaussian process, so that minimising the loss over
vectors, widths and penalties needs no held-out rows. See docs/methods/lssvm.md for the equations.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize

from sensorkiln.algorithms.kernels import GaussianKernel, KernelBasis
from sensorkiln.arrays import Array, Floats

TERM_NOISE = 2.0**-14
"""Weights are penalised as if each term had this error, so that 16-bit words can hold the sum."""
LEAST_JITTER = 1e-5
FLOAT32_CONDITION = 5e4
WIDTHS = (0.02, 200.0)
PENALTIES = (1e-7, 1e5)
WIDTH_SPREAD = 1.0
"""Of the prior on each log-width, around the root of the input count."""
LEAST_EXPONENT = -25.0
"""Keeps subnormal numbers, which are very slow, out of float32 products."""
CAUTION = 0.7
"""The variational term counts this much per coordinate to place and per row, and at most once."""


@dataclass(frozen=True)
class Layout:
    """All that the loss depends on: (vectors, inputs) positions, widths and two penalties."""

    vectors: Floats
    widths: Floats
    kernel_penalty: float
    slope_penalty: float

    def jitter(self, n_rows: float) -> float:
        """Return what the prior adds to the diagonal of the kernel between the vectors."""
        return LEAST_JITTER + n_rows * TERM_NOISE**2 / self.kernel_penalty

    def prior(self, n_rows: float) -> Floats:
        """Return the matrix M of the weights' penalty, which is kernel_penalty w' M w."""
        between = GaussianKernel(self.widths)(self.vectors, self.vectors)
        return between + self.jitter(n_rows) * np.eye(len(between))

    def basis(self, n_rows: float) -> KernelBasis:
        """Return the basis in which the weights' penalty is a plain ridge."""
        factor = cholesky(self.prior(n_rows), lower=True, check_finite=False)
        return KernelBasis(GaussianKernel(self.widths), self.vectors, factor)


class Evidence:
    """The loss on standardised rows, each of which counts `weights` times.

    Arrays have the rows last, and those as long as the rows are float32 while that suffices.
    """

    def __init__(self, inputs: Floats, targets: Floats, weights: Floats) -> None:
        self.n_rows, self._n_inputs = inputs.shape
        self._needs_float64 = False
        self._total = float(weights.sum())
        self._roots = np.sqrt(weights)
        self._log_roots = np.log(self._roots)
        self._affine = np.vstack([inputs.T, np.ones(self.n_rows)]).astype(np.float32)
        self._squares = np.ascontiguousarray(inputs.T**2)
        self.linear = (self._affine * self._roots).astype(np.float32)
        self.targets = (targets.T * self._roots).astype(np.float32)

    def kernel_values(self, layout: Layout) -> Array:
        """Return (vectors, rows) kernel values, times the roots of the rows' weights."""
        sharpness = layout.widths**-2
        own = self._log_roots - 0.5 * sharpness @ self._squares
        lengths = layout.vectors**2 @ sharpness
        left = np.column_stack([layout.vectors * sharpness, -0.5 * lengths, np.ones(len(lengths))])
        values = left.astype(np.float32) @ np.vstack([self._affine, own], dtype=np.float32)
        np.clip(values, LEAST_EXPONENT, 0.0, out=values)
        return np.exp(values, out=values)

    def linear_penalties(self, layout: Layout) -> Floats:
        """Return the penalties of the slopes and the intercept."""
        penalties = np.full(self._n_inputs + 1, self.n_rows * TERM_NOISE**2)
        penalties[:-1] += layout.slope_penalty
        return penalties

    def loss(self, layout: Layout) -> tuple[float, Floats]:
        """Return the loss, and its gradient by the vectors, log-widths and log-penalties."""
        n, m, penalty = self.n_rows, len(layout.vectors), layout.kernel_penalty
        prior = layout.prior(n)
        whitening, _ = _inverse_factor(prior)
        values = self.kernel_values(layout)
        features = np.empty((m + len(self.linear), n), np.float32)
        np.matmul(whitening.astype(np.float32), values, out=features[:m])
        features[m:] = self.linear
        penalties = np.append(np.full(m, penalty), self.linear_penalties(layout))
        features, gram, inverse, log_det = self._normal_equations(features, penalties)
        precision = features.dtype
        weights = np.zeros((len(features), len(self.targets)))
        errors = self.targets
        for _ in range(2):  # The second pass mends what float32 cost the first.
            weights += inverse @ (features @ errors.T - penalties[:, None] * weights)
            errors = self.targets - weights.T.astype(precision) @ features
        squares = np.square(errors, dtype=float).sum(axis=1) + penalties @ weights**2
        squares += n * TERM_NOISE**2

        # What the vectors leave of the full kernel. Few vectors on many rows need not cover it.
        caution = min(CAUTION * layout.vectors.size / n, 1.0)
        unspanned = max(self._total - np.trace(gram[:m, :m]), 0.0) / penalty
        log_widths = np.log(layout.widths / np.sqrt(self._n_inputs)) / WIDTH_SPREAD
        loss = 0.5 * (
            n * np.log(squares).mean()
            + log_det
            - np.log(penalties).sum()
            + caution * n * np.log1p(unspanned / n)
            + log_widths @ log_widths
            + 2 * np.log1p(n / penalty)  # A prior for staying linear, which matters on few rows.
        )

        pulls = weights * n / (squares * len(squares))
        by_unspanned = caution / (1 + unspanned / n)
        by_penalties = inverse + pulls @ weights.T - np.diag(1 / penalties)
        by_prior = penalty * by_penalties[:m, :m] + by_unspanned / penalty * gram[:m, :m]
        by_prior = 0.5 * whitening.T @ by_prior @ whitening
        mixing = inverse[:m] - by_unspanned / penalty * np.eye(m, len(inverse))
        by_values = (whitening.T @ mixing).astype(precision) @ features
        by_values -= np.dot((whitening.T @ pulls[:m]).astype(precision), errors)
        by_values *= values

        vectors = layout.vectors
        on_rows = (by_values @ self._affine.T).astype(float)
        by_between = 2 * by_prior * prior
        towards = on_rows[:, :-1] - on_rows[:, -1:] * vectors
        apart = by_between @ vectors - by_between.sum(axis=1)[:, None] * vectors
        spread = self._squares @ by_values.sum(axis=0)
        spread -= ((on_rows[:, :-1] + towards + apart) * vectors).sum(axis=0)
        diagonal = 0.5 * by_penalties.diagonal()
        by_kernel_penalty = (
            penalty * diagonal[:m].sum()
            - 0.5 * by_unspanned * unspanned
            - n / (n + penalty)
            - np.trace(by_prior) * (layout.jitter(n) - LEAST_JITTER)
        )
        gradient = (
            ((towards + apart) / layout.widths**2).ravel(),
            spread / layout.widths**2 + log_widths / WIDTH_SPREAD,
            [by_kernel_penalty, layout.slope_penalty * diagonal[m:-1].sum()],
        )
        return float(loss), np.concatenate(gradient)

    def _normal_equations(
        self, features: Array, penalties: Floats
    ) -> tuple[Array, Floats, Floats, float]:
        """Return the features in a precision that suffices, and `_inverted` of them."""
        if not self._needs_float64:
            with suppress(np.linalg.LinAlgError):
                gram, inverse, log_det = _inverted(features, penalties)
                if (gram.diagonal() * inverse.diagonal()).max() < FLOAT32_CONDITION:
                    return features, gram, inverse, log_det
            self._needs_float64 = True
        features = features.astype(float)
        return features, *_inverted(features, penalties)

    def improve(self, start: Layout, n_steps: int) -> Layout:
        """Lower the loss by L-BFGS, in about `n_steps` evaluations."""
        n_vectors, n_inputs = start.vectors.shape
        # A width acts on every vector, so its steps must be shorter than theirs.
        units = np.concatenate(
            [
                np.tile(np.minimum(start.widths, 3.0), n_vectors),
                np.full(n_inputs, n_vectors**-0.5),
                [1.0, 1.0],
            ]
        )
        limits = np.log([*[WIDTHS] * n_inputs, PENALTIES, PENALTIES])

        def layout_at(point: Floats) -> Layout:
            vectors, logs = np.split(point * units, [start.vectors.size])
            scales = np.exp(np.clip(logs, *limits.T))
            return Layout(vectors.reshape(n_vectors, n_inputs), scales[:-2], *scales[-2:])

        def scaled_loss(point: Floats) -> tuple[float, Floats]:
            loss, gradient = self.loss(layout_at(point))
            # Beyond a limit, a spring pulls back. This is much quicker than bounded L-BFGS.
            logs = (point * units)[-len(limits) :]
            excess = logs - np.clip(logs, *limits.T)
            gradient[-len(limits) :] = np.where(excess, 2 * excess, gradient[-len(limits) :])
            return loss + excess @ excess, gradient * units

        logs = np.log([*start.widths, start.kernel_penalty, start.slope_penalty])
        point = np.append(start.vectors, logs) / units
        options = {"maxfun": n_steps, "maxiter": n_steps, "maxls": 8, "ftol": 1e-7}
        return layout_at(
            minimize(scaled_loss, point, jac=True, method="L-BFGS-B", options=options).x
        )


def _inverted(features: Array, penalties: Floats) -> tuple[Floats, Floats, float]:
    """Return the Gram matrix, and the inverse and log-determinant of it plus the penalties."""
    gram = (features @ features.T).astype(float)
    root, log_det = _inverse_factor(gram + np.diag(penalties))
    return gram, root.T @ root, log_det


def _inverse_factor(matrix: Floats) -> tuple[Floats, float]:
    """Return the inverse of the lower Cholesky factor, and the matrix's log-determinant."""
    factor = cholesky(matrix, lower=True, check_finite=False)
    return dtrtri(factor, lower=1)[0], 2 * float(np.log(factor.diagonal()).sum())
