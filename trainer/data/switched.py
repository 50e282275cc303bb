"""Simulated plants that switch between modes."""

import numpy as np
import pandas as pd

CURVE_NOISE = 0.5
ARX_NOISE = 0.05
ARX_MODES = np.array([[0.8, 0.5, 0.0], [-0.5, 1.0, 0.5], [0.3, -0.8, -0.5]])
"""For each mode, a, b and c of y(k) = a y(k-1) + b u(k-1) + c."""
DWELL = (20, 60)


def line_and_parabola(seed: int = 0, n_each: int = 30) -> pd.DataFrame:
    """Return shuffled rows of 2 x - 1 (mode 0) and x^2 / 2 (mode 1), for x from -5 to 1."""
    random = np.random.default_rng(seed)
    mode = random.permutation(np.repeat([0, 1], n_each))
    x = random.uniform(-5, 1, len(mode))
    y = np.where(mode == 0, 2 * x - 1, x**2 / 2) + random.normal(0, CURVE_NOISE, len(mode))
    return pd.DataFrame({"x": x, "y": y, "mode": mode})


def switched_arx(n_rows: int = 900, seed: int = 0) -> pd.DataFrame:
    """Return a recording that jumps to another of three modes every 20 to 60 steps."""
    random = np.random.default_rng(seed)
    n_stays = n_rows // DWELL[0] + 1
    stays = np.cumsum(random.integers(1, len(ARX_MODES), n_stays)) % len(ARX_MODES)
    mode = np.repeat(stays, random.integers(*DWELL, n_stays, endpoint=True))[:n_rows]
    u = random.uniform(-1, 1, n_rows)
    y = random.normal(0, ARX_NOISE, n_rows)
    for k in range(1, n_rows):
        y[k] += ARX_MODES[mode[k]] @ [y[k - 1], u[k - 1], 1]
    return pd.DataFrame({"u": u, "y": y, "mode": mode})
