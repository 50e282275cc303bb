"""Picking a row's mode without its target: by the nearest exemplar, or by earlier residuals."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.signal import lfilter
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import kmeans_plusplus

from sensorkiln.arrays import Floats, Ints

EXEMPLARS_PER_MODE = (1, 2, 4, 8)
SHARPNESSES = (3.0, 30.0)
STEPS = 30
TETHER = 0.1
"""Holds an exemplar near its start, where the rows are, when moving it gains next to nothing."""
LEAST_LIKELIHOOD = 1e-3
FORGETTINGS = (0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.97)


@dataclass(frozen=True)
class Exemplars:
    """Points in the space of stretch * inputs, and the mode of each."""

    stretch: Floats
    points: Floats
    modes: Ints

    def select(self, inputs: Floats) -> Ints:
        nearest = cdist(inputs * self.stretch, self.points, "sqeuclidean").argmin(axis=1)
        return self.modes[nearest]


def place_exemplars(inputs: Floats, modes: Ints, likelihoods: Floats, seed: int) -> Exemplars:
    """Return few exemplars whose nearest one names a mode that fits the row.

    `likelihoods` are (rows, modes), with 1 for a row's best mode. A row that two modes fit
    equally has no say in the border between them.
    """
    stretch = (np.ptp(inputs, axis=0) > 0).astype(float)
    inputs = inputs * stretch
    by_mode = [inputs[modes == mode] for mode in range(likelihoods.shape[1])]
    best, least = None, np.inf
    for count in EXEMPLARS_PER_MODE:
        # Each coordinate has to pay for itself with half a row.
        price = count * len(by_mode) * (stretch.sum() + 1) / 2
        if price >= least:
            break
        starts = [_spread_over(rows, count, seed) for rows in by_mode]
        owners = np.repeat(np.arange(len(starts)), [len(start) for start in starts])
        points = _refined(np.vstack(starts), inputs, likelihoods[:, owners])
        exemplars = Exemplars(stretch, points, owners)
        misses = (1 - likelihoods[np.arange(len(inputs)), exemplars.select(inputs)]).sum()
        if misses + price < least:
            best, least = exemplars, misses + price
    assert best is not None
    return best


def track_modes(predictions: Floats, targets: Floats, forgetting: float) -> Ints:
    """Return each row's mode of least misfit over the rows before it; mode 0 for the first.

    `predictions` are (rows, modes, targets).
    """
    errors = np.abs(predictions - targets[:, None]).sum(axis=2)
    misfits = lfilter([0, 1], [1, -forgetting], errors, axis=0)
    return misfits.argmin(axis=1)


def best_forgetting(predictions: Floats, targets: Floats) -> float:
    """Return the forgetting factor that tracks these consecutive rows with the least error."""
    squares = ((predictions - targets[:, None]) ** 2).sum(axis=2)
    rows = np.arange(len(targets))
    return min(FORGETTINGS, key=lambda f: squares[rows, track_modes(predictions, targets, f)].sum())


def _spread_over(rows: Floats, count: int, seed: int) -> Floats:
    if count == 1 or len(rows) <= count:
        return rows.mean(axis=0, keepdims=True)
    return kmeans_plusplus(rows, count, random_state=seed)[0]


def _refined(start: Floats, inputs: Floats, likelihoods: Floats) -> Floats:
    """Maximise the rows' likelihood under an ever sharper soft choice of the nearest point."""
    likelihoods = np.maximum(likelihoods, LEAST_LIKELIHOOD)

    def loss(flat: Floats, sharpness: float) -> tuple[float, Floats]:
        points = flat.reshape(start.shape)
        nearness = sharpness * (2 * inputs @ points.T - (points**2).sum(axis=1))
        chances = softmax(np.maximum(nearness - nearness.max(axis=1, keepdims=True), -50), axis=1)
        fits = (chances * likelihoods).sum(axis=1, keepdims=True)
        pulls = 2 * sharpness * chances * (1 - likelihoods / fits)
        gradient = pulls.T @ inputs - pulls.sum(axis=0)[:, None] * points
        moved = points - start
        value = TETHER * (moved**2).sum() - np.log(fits).sum()
        return value, (gradient + 2 * TETHER * moved).ravel()

    flat = start.ravel()
    for sharpness in SHARPNESSES:
        options = {"maxiter": STEPS}
        flat = minimize(loss, flat, (sharpness,), "L-BFGS-B", jac=True, options=options).x
    return flat.reshape(start.shape)
