"""A simulated second-order plant whose next output is a rational function of its last two."""

import numpy as np
import pandas as pd

PERIOD = 100


def simulate(n_rows: int = 500) -> pd.DataFrame:
    """Return u(k) = sin(2 pi k / 100), y(k), y(k-1) and y(k+1) for k from 1, starting at rest.

    y(k+1) = y(k) y(k-1) (y(k) + 2.5) / (1 + y(k)^2 + y(k-1)^2) + u(k), without noise.
    """
    u = np.sin(2 * np.pi * np.arange(1, n_rows + 1) / PERIOD)
    y = np.zeros(n_rows + 2)
    for k, drive in enumerate(u, start=1):
        y[k + 1] = y[k] * y[k - 1] * (y[k] + 2.5) / (1 + y[k] ** 2 + y[k - 1] ** 2) + drive
    return pd.DataFrame({"u": u, "y": y[1:-1], "y_before": y[:-2], "y_next": y[2:]})
