"""Sorts out the points of many units at once. Units are numbered from 0."""

import numpy as np
from scipy.stats import rankdata

from sensorkiln.arrays import Floats, Ints, Mask

REPEAT_SHARE = 0.02
"""Points this close in every input, as a share of its span, repeat one condition."""
MIN_SETPOINTS = 3


def conditions(inputs: Floats, spans: Floats, units: Ints) -> Ints:
    """Number each unit's distinct points from 0. A repeat gets the number of what it repeats."""
    numbers = np.zeros(len(units), np.int64)
    left = np.lexsort((*inputs.T, units))
    while len(left):
        is_first = np.diff(units[left], prepend=-1) != 0
        leaders = left[is_first][np.cumsum(is_first) - 1]
        left = left[(np.abs(inputs[left] - inputs[leaders]) > REPEAT_SHARE * spans).any(axis=1)]
        numbers[left] += 1
    return numbers


def setpoints(targets: Floats, n_units: int) -> Ints | None:
    """Number the levels of a target that was held at a few values for all units, if one was."""
    for values in targets.T:
        ordered, near = np.sort(values), REPEAT_SHARE * np.ptp(values)
        levels = np.split(ordered, np.flatnonzero(np.diff(ordered) > near / 2) + 1)
        held = [level for level in levels if np.ptp(level) <= 2 * near and len(level) >= n_units]
        if len(held) >= MIN_SETPOINTS and 2 * sum(map(len, held)) > len(values):
            return np.searchsorted([level[-1] for level in levels], values)
    return None


def spread_out(inputs: Floats, count: int) -> Ints:
    """Pick rows that lie far from each other, by rank so that no input's tail takes them all."""
    ranks = rankdata(inputs, axis=0)
    picked = [int(np.argmax(np.linalg.norm(ranks - ranks.mean(axis=0), axis=1)))]
    while len(picked) < count:
        gaps = np.linalg.norm(ranks[:, None] - ranks[picked], axis=2).min(axis=1)
        picked.append(int(np.argmax(gaps)))
    return np.array(picked)


def few_and_rest(inputs: Floats, spans: Floats, units: Ints, count: int) -> tuple[Mask, Mask]:
    """Mark up to `count` spread points of each unit, and the points that repeat none of them."""
    numbers = conditions(inputs, spans, units)
    few, rest = np.zeros((2, len(units)), bool)
    for unit in np.unique(units):
        own = np.flatnonzero(units == unit)
        distinct = own[np.unique(numbers[own], return_index=True)[1]]
        if len(distinct) > 1:
            picked = distinct[spread_out(inputs[distinct], min(count, len(distinct) - 1))]
            few[picked], rest[own] = True, ~np.isin(numbers[own], numbers[picked])
    return few, rest


def sums_by_unit(values: Floats, units: Ints, n_units: int) -> Floats:
    """Add up (points, ...) in the order given, so that no unit's sum depends on another's."""
    columns = values.reshape(len(values), int(np.prod(values.shape[1:]))).T
    sums = np.column_stack([np.bincount(units, column, n_units) for column in columns])
    return sums.reshape(n_units, *values.shape[1:]).astype(float)
