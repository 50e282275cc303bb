import io

import numpy as np
import pandas as pd
import pytest

from sensorkiln.data import writer


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [0, 1, 6000])
def test_numbers_are_spelled_as_pandas_spells_them(dtype, n_rows, monkeypatch):
    monkeypatch.setattr(writer, "BLOCK_ROWS", 1000)
    random = np.random.default_rng(0)
    edges = [np.nan, 0, -0.0, np.inf, 1e-4, 1e-3, 21.5, 3, 1e6, 1e16]
    spread = random.normal(size=3000) * 10 ** random.uniform(-8, 18, 3000)
    ties = random.integers(0, 2**23, 3000) / 2.0 ** random.integers(0, 30, 3000)
    values = np.r_[edges, spread, ties][:n_rows].astype(dtype)
    columns = {'a, "b"': values, "status": np.arange(n_rows).astype(np.uint8)}
    file = io.StringIO()
    writer.write_numbers(file, list(columns), list(columns.values()))
    assert file.getvalue() == pd.DataFrame(columns).to_csv(index=False, lineterminator="\n")
