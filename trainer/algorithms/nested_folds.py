"""Folds inside a fold's training rows, for tuning that must not see the rows it is scored on."""

from functools import reduce

import numpy as np

from sensorkiln.arrays import Folds

MOST_INNER_FOLDS = 4


def inner_folds(folds: Folds, outer: int) -> Folds:
    """Return the other folds, cut down to the training rows of `folds[outer]`.

    They are merged if there are many but never split, so they keep groups and gaps as given.
    If they leave nothing to train on, as with two folds, the training rows are halved in order.
    """
    rows, _ = folds[outer]
    others = np.delete(np.arange(len(folds)), outer)
    inner = []
    for merged in filter(len, np.array_split(others, MOST_INNER_FOLDS)):
        train = reduce(np.intersect1d, (folds[index][0] for index in merged), rows)
        test = np.intersect1d(rows, np.concatenate([folds[index][1] for index in merged]))
        if len(train) and len(test):
            inner.append((train, test))
    if inner or len(rows) < 2:
        return inner
    first, second = np.array_split(rows, 2)
    return [(first, second), (second, first)]
