"""One-pass nearest-neighbour clustering, with a radius that follows the rows' density."""

import numpy as np
from scipy.spatial import KDTree

from sensorkiln.arrays import Floats

NEIGHBOURS = 5
REACH_LIMITS = (0.25, 2.0)
"""Without them, repeated rows would have no radius, and outliers would reach any cluster."""
LEAST_SHARE = 0.02
LEAST_MEMBERS = 2
"""A cluster is outlying if it has fewer rows than this, or than the share above."""


def relative_reach(rows: Floats, n_neighbours: int = NEIGHBOURS) -> Floats:
    """Return each row's mean distance to its nearest neighbours, over the mean of that."""
    n_neighbours = min(n_neighbours, len(rows) - 1)
    if n_neighbours == 0:
        return np.ones(1)
    distances, _ = KDTree(rows).query(rows, range(2, n_neighbours + 2))
    reach = distances.mean(axis=1)
    return np.clip(reach / reach.mean(), *REACH_LIMITS) if reach.any() else np.ones(len(rows))


def leader_clusters(rows: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """Return centres and their counts of rows, the largest cluster first.

    A row further than its radius from every centre opens a cluster. Any other pulls the nearest
    centre by 1 / (count + 1) of the gap, which keeps that centre at the mean of its rows.
    """
    centres, counts = np.zeros_like(rows), np.zeros(len(rows))
    centres[0], counts[0], n_open = rows[0], 1, 1
    for row, limit in zip(rows[1:], radii[1:] ** 2, strict=True):
        gaps = row - centres[:n_open]
        squares = (gaps * gaps).sum(axis=1)
        nearest = squares.argmin()
        if squares[nearest] > limit:
            centres[n_open], counts[n_open] = row, 1
            n_open += 1
        else:
            counts[nearest] += 1
            centres[nearest] += gaps[nearest] / counts[nearest]
    order = np.argsort(-counts[:n_open], kind="stable")
    return centres[order], counts[order]


def neighbour_centres(rows: Floats, radius: float | None, most: int) -> Floats:
    """Return the centres of up to `most` of the largest clusters that are not outlying.

    Without a radius, one is sought that gives `most` clusters; small ones then count too.
    """
    if most == 1:
        return rows.mean(axis=0, keepdims=True)
    reach = relative_reach(rows)
    least = max(LEAST_MEMBERS, LEAST_SHARE * len(rows))
    if radius is not None:
        centres, counts = leader_clusters(rows, radius * reach)
        return centres[: np.clip((counts >= least).sum(), 1, most)]
    for trial in np.linalg.norm(np.ptp(rows, axis=0)) * np.geomspace(0.5, 0.005, 26):
        centres, counts = leader_clusters(rows, trial * reach)
        if (counts >= least).sum() >= most or len(centres) >= 4 * most:
            break
    return centres[:most]
