"""Working through many rows in bounded memory."""

from collections.abc import Iterator

import numpy as np

from sensorkiln.arrays import Ints

BLOCK_VALUES = 1 << 17
MIN_BLOCK_ROWS = 512


def row_blocks(n_rows: int, values_per_row: int) -> Iterator[slice]:
    """Cover the rows with slices whose working arrays fit in a processor's cache."""
    step = max(MIN_BLOCK_ROWS, BLOCK_VALUES // values_per_row)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def sample_rows(n_rows: int, limit: int, seed: int) -> Ints:
    """Return at most `limit` rows, in order. They are drawn, as a stride could match a cycle."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, limit, replace=False))
