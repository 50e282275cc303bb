"""Measures of (rows, targets) errors that a minority of wild rows cannot sway."""

import numpy as np

from sensorkiln.arrays import Floats

MEDIAN_TO_SIGMA = 1.4826
STUDENT_DEGREES = 4.0
WORST_SIGMAS = 3.0


def robust_spread(errors: Floats) -> Floats:
    """Estimate each target's standard deviation about zero. It is never zero."""
    sizes = np.abs(errors)
    median, upper = np.quantile(sizes, [0.5, 0.8], axis=0)
    # The floors are for a target that mostly rests at one value.
    floor = np.maximum(0.2 * upper, 1e-4 * sizes.mean(axis=0) + 1e-12)
    return np.maximum(MEDIAN_TO_SIGMA * median, floor)


def student_weights(errors: Floats) -> Floats:
    """Weigh each row as Student's t would, by its worst target."""
    worst = (np.abs(errors) / robust_spread(errors)).max(axis=1)
    return 1 / (1 + worst**2 / STUDENT_DEGREES)


def clip_outliers(errors: Floats) -> Floats:
    """Limit the errors to a few robust standard deviations."""
    limit = WORST_SIGMAS * robust_spread(errors)
    return np.clip(errors, -limit, limit)
