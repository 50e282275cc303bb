import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sensorkiln import InputError
from sensorkiln.data.lags import lagged, parse_input, restarts_of
from sensorkiln.data.splits import group_folds, time_folds


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("flow", ("flow", [0])),
        ("flow@4", ("flow", [4])),
        ("flow@0,5..7", ("flow", [0, 5, 6, 7])),
        ("t@2", ("t@2", [0])),
        ("t@2@1", ("t@2", [1])),
    ],
)
def test_spellings(spelling, expected):
    assert parse_input(spelling, ["flow", "t@2"], 10) == expected


@pytest.mark.parametrize("lags", ["", "-1", "3..1", "1.5", "1,", "0..11"])
def test_bad_lags(lags):
    with pytest.raises(InputError, match="lag"):
        parse_input(f"flow@{lags}", ["flow"], 10)


def test_lags_stop_where_the_group_changes():
    restarts = restarts_of(np.array([0, 0, 0, 1, 1, 0, 0, 0]))
    expected = [np.nan, np.nan, 0, np.nan, np.nan, np.nan, np.nan, 5]
    assert_array_equal(lagged(np.arange(8.0), 2, restarts), expected)


def test_time_folds_leave_out_rows_that_share_a_sample_with_the_block():
    positions = np.array([0, 1, 2, 3, 4, 5, 7, 20, 21, 22])
    train, test = time_folds(positions, longest_lag=2)[2]
    assert_array_equal(positions[test], [4, 5])
    assert_array_equal(positions[train], [0, 1, 20, 21, 22])


def test_group_folds_hold_out_each_group_whole():
    folds = group_folds(np.array([0, 0, 1, 2, 1, 0]))
    assert sorted(test.tolist() for _, test in folds) == [[0, 1, 5], [2, 4], [3]]
