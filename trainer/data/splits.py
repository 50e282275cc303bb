"""Folds for cross-validation that keep neighbouring rows, or a batch's rows, together."""

from typing import Literal

import numpy as np
from sklearn.model_selection import GroupKFold, KFold

from sensorkiln.arrays import Folds, Ints
from sensorkiln.errors import InputError

Split = Literal["time", "shuffle"]

N_FOLDS = 5


def is_shuffled(split: str, groups: Ints | None) -> bool:
    """Say whether folds mix the rows. Groups are held out whole under any split."""
    return split == "shuffle" and groups is None


def time_folds(positions: Ints, longest_lag: int) -> Folds:
    """Hold out blocks of rows, and train on those whose lag windows do not overlap the block's.

    `positions` are the rows' places in the recording, which may have holes.
    """
    folds = []
    for _, test in KFold(N_FOLDS).split(positions):
        before = positions < positions[test[0]] - longest_lag
        after = positions > positions[test[-1]] + longest_lag
        folds.append((np.flatnonzero(before | after), test))
    return folds


def shuffled_folds(n_rows: int, seed: int) -> Folds:
    return list(KFold(N_FOLDS, shuffle=True, random_state=seed).split(np.arange(n_rows)))


def group_folds(groups: Ints) -> Folds:
    """Hold out whole groups."""
    n_groups = len(np.unique(groups))
    if n_groups < 2:
        raise InputError("validation by group needs usable rows in at least two groups")
    return list(GroupKFold(min(N_FOLDS, n_groups)).split(groups, groups=groups))
