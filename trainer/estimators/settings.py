"""Checking an estimator's settings when it is fitted."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import check_random_state

from sensorkiln.arrays import Floats, Folds, Ints
from sensorkiln.errors import InputError


def whole_number(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """Return a setting that must be an integer within bounds."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}")
    return int(value)


def real_number(name: str, value: Any, least: float = 1e-30, most: float = 1e30) -> float:
    """Return a setting that must be a number within bounds; by default, a positive one."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """Return a setting that must be true or false."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def seed_of(random_state: Any) -> int:
    """Return one integer from which every random choice of a fit follows."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    return whole_number("the seed", random_state, 0, 2**32 - 1)


def folds_of(cv: Any, inputs: Floats, targets: Floats) -> Folds:
    """Return the folds of a count of contiguous blocks, a splitter or a list of index pairs."""
    if cv is None or isinstance(cv, Real | str):
        cv = KFold(min(whole_number("cv", cv, least=2), len(inputs)))
    try:
        return [
            (_row_numbers(train, len(inputs)), _row_numbers(test, len(inputs)))
            for train, test in check_cv(cv).split(inputs, targets)
        ]
    except (TypeError, ValueError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from error


def _row_numbers(given: Any, n_rows: int) -> Ints:
    rows = np.asarray(given)
    whole = rows.ndim == 1 and rows.dtype.kind in "iu"
    if rows.size and not (whole and rows.min() >= 0 and rows.max() < n_rows):
        raise ValueError(f"a fold must list row numbers from 0 to {n_rows - 1}")
    return rows.astype(np.int64, copy=False)
