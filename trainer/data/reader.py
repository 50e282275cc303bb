"""Reads a file of measurements."""

from pathlib import Path
from typing import Any

import pandas as pd

from sensorkiln.data.table import Table, table_from_frame
from sensorkiln.errors import InputError


def read_table(path: Path) -> Table:
    """Read a UTF-8 CSV file whose first line names the columns."""
    options: dict[str, Any] = {"encoding": "utf-8-sig", "header": None, "skipinitialspace": True}
    try:
        # With the first row of data, so that pandas refuses one that is longer than the header.
        head = pd.read_csv(path, nrows=2, dtype=str, keep_default_na=False, **options)
        frame = pd.read_csv(
            path,
            skiprows=1,
            names=range(head.shape[1]),
            skip_blank_lines=False,
            float_precision="round_trip",
            low_memory=False,
            **options,
        )
    except ValueError as error:
        raise InputError(f"cannot read {path} as CSV: {str(error).strip()}") from error
    frame.columns = [name.strip() or f"column_{n}" for n, name in enumerate(head.iloc[0], start=1)]
    frame.index += 2
    return table_from_frame(frame, row_word="line")
