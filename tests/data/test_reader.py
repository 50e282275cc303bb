import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sensorkiln import InputError
from sensorkiln.data.reader import read_table


@pytest.fixture
def read(tmp_path):
    def written_and_read(content, label_column=None):
        (tmp_path / "data.csv").write_bytes(content)
        return read_table(tmp_path / "data.csv", label_column)

    return written_and_read


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"a,b\n1,2\n3,4", [2, 4]),
        (b"\xef\xbb\xbfb,a\r\n2,1\r\n4,3\r\n", [2, 4]),
        (b"a,b\r1,2\r3,4\r", [2, 4]),
        (b'a , b \n1, 2 \n3, "4"\n', [2, 4]),
        (b'"a\nz",b\n"x,\ny",2\n3,4\n', [2, 4]),
        (b"a,b\n1,2\n3,4\n\n \n", [2, 4]),
        (b"a,b\n\n1,2\n\n3,4\n", [np.nan, 2, np.nan, 4]),
        (b"a,b\n1,\n1,NaN\n1, \n,\n", [np.nan] * 4),
        (b"b\n2\n\n4\n\n", [2, np.nan, 4, np.nan]),
        (b"a,b\n", []),
    ],
)
def test_every_row_keeps_its_place(read, content, expected):
    assert_array_equal(read(content).numbers("b"), expected)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "first line"),
        (b"\na,b\n1,2\n", "first line"),
        (b"a,b,c\n1,2,3\n1,3\n", "line 3 has 2"),
        (b"a,b\n1,2,5\n3,4,5\n", "line 2 has 3"),
        (b"a,b\n1,2\n3,4,5\n", "line 3 has 3"),
        (b"a,b\n1,2\x005\n", "NUL"),
        (b'a,b\n1,"2"5\n', "cannot read"),
        (b'a,b\n1,"2\n3,4\n', "cannot read"),
        (b"a,b \xb0C\n1,2\n", "UTF-8"),
        (b"b,b\n1,2\n", "two columns"),
        (b'a,b\n"x\ny",2\n\n3,"4,5"\n', "'4,5' in line 5"),
        (b"a,b\n1,2\n1,1_000\n", "'1_000' in line 3"),
    ],
)
def test_what_is_ambiguous_is_refused(read, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read(content).numbers("b")


def test_numbers_are_rounded_correctly(read):
    values = np.random.default_rng(0).normal(size=600) * 10.0 ** np.arange(-300, 300)
    content = "\n".join(["b", *map(str, values)]).encode()
    assert_array_equal(read(content).numbers("b"), values)


def test_labels_are_compared_as_spelled(read):
    table = read(b"batch,b\n1.1,0\n1.10,0\nNA,0\n1.1,0\n", "batch")
    assert_array_equal(table.labels("batch"), [0, 1, 2, 0])
