"""A bound on the next error, from errors on rows that were held out."""

from collections.abc import Iterable

import numpy as np

from sensorkiln.arrays import Floats, Mask

PERCENT = 95


def error_bound(errors: Floats, stretches: Iterable[Mask] = ()) -> Floats | None:
    """Return, per column, the ceil(0.95 (n + 1))-th smallest magnitude of n errors.

    A further error that is exchangeable with these is within it at least 95 % of the time.
    Fewer than 19 rows give no such bound. The errors of a batch or a stretch of time are alike,
    so the next stretch is one draw and not many: the bound must also hold within each of those.
    """
    sizes = np.abs(errors)
    if _rank(len(sizes)) > len(sizes):
        return None
    parts = [sizes, *(sizes[rows] for rows in stretches if rows.any())]
    return np.max([np.sort(own, axis=0)[: _rank(len(own))][-1] for own in parts], axis=0)


def _rank(n_rows: int) -> int:
    return -(-PERCENT * (n_rows + 1) // 100)
