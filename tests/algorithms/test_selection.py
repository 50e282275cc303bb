import numpy as np
from sklearn.model_selection import KFold

from sensorkiln.algorithms.selection import Search

QUIET = np.zeros(1)


def search_for_zeros():
    zeros = np.zeros((30, 1))
    return Search(zeros, zeros, list(KFold(3).split(zeros)), max_rows=30, seed=0)


def off_by(*errors):
    return [np.full((10, 1), error) for error in errors]


def test_each_fold_gets_the_candidate_that_is_best_on_the_others():
    search = search_for_zeros()
    search.add("steady", off_by(1.0, 1.0, 1.0), 1, QUIET)
    search.add("lucky once", off_by(0.0, 1.1, 1.1), 1, QUIET)
    assert search.best == "lucky once"
    np.testing.assert_array_equal(search.held_out()[::10, 0], [1.0, 1.1, 1.1])


def test_the_smaller_wins_only_when_negligibly_worse():
    search = search_for_zeros()
    for size, error in [(3, 1.0), (2, 1.002), (1, 1.1)]:
        search.add(size, off_by(error, error, error), size, QUIET)
    assert search.best == 2


def test_noisy_and_broken_candidates_lose():
    search = search_for_zeros()
    search.add("broken", off_by(np.nan, np.nan, np.nan), 0, QUIET)
    search.add("noisy", off_by(0.5, 0.5, 0.5), 1, np.array([0.1]))
    search.add("quiet", off_by(1.0, 1.0, 1.0), 1, QUIET)
    assert search.best == "quiet"


def test_a_fold_cannot_prolong_the_series_for_its_own_judge():
    search = search_for_zeros()
    going = []
    for errors in [(2.0, 1.0, 1.0), (1.0, 1.0, 1.0), (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)]:
        search.add(errors, off_by(*errors), len(going), QUIET)
        going.append(search.end_round(patience=1))
    assert going == [True, True, True, False]
    np.testing.assert_array_equal(search.held_out()[::10, 0], [2.0, 0.5, 0.5])
