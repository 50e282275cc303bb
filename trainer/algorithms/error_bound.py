"""A bound on the next error, from errors on rows that were held out."""

import numpy as np

from sensorkiln.arrays import Floats

PERCENT = 95


def error_bound(errors: Floats) -> Floats | None:
    """Return, per column, the ceil(0.95 (n + 1))-th smallest magnitude of n errors.

    A further error that is exchangeable with these is within it at least 95 % of the time.
    Fewer than 19 rows give no such bound.
    """
    rank = -(-PERCENT * (len(errors) + 1) // 100)
    return np.sort(np.abs(errors), axis=0)[rank - 1] if rank <= len(errors) else None
