"""Foreseeing what float32 will do to a model, so that fitting can stay clear of it."""

import numpy as np

from sensorkiln.arrays import Floats

FLOAT32_EPSILON = float(np.finfo(np.float32).eps)


def sum_noise(weights: Floats, term_sizes: Floats | float = 1.0) -> Floats:
    """Estimate the RMS float32 error of sum_i weights[..., i, target] * term_i.

    Each term is rounded, and so is each partial sum; the errors add as independent noise.
    `term_sizes` holds the terms' RMS values. The result has the shape (..., targets).
    """
    n_terms = weights.shape[-2]
    norm = np.linalg.norm(weights * np.reshape(term_sizes, (-1, 1)), axis=-2)
    return FLOAT32_EPSILON * (1 + np.sqrt(n_terms) / 4) * norm


def tolerable_noise(rmse: Floats, span: Floats) -> Floats:
    """Return a quarter of the rounding error at which an export is refused by default."""
    return np.maximum(rmse / 5, 1e-5 * span) / 4


def first_quiet(noise: Floats, limit: Floats) -> int:
    """Return the first fit whose (fits, targets) noise is within the limit, or else the last."""
    quiet = (noise <= limit).all(axis=1)
    return int(np.argmax(quiet)) if quiet.any() else len(noise) - 1
