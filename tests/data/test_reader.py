import csv
import io
import os
import threading
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sensorkiln import InputError, read_table
from sensorkiln.data import grid
from sensorkiln.data.overview import describe_table
from sensorkiln.data.read_options import LIMITS, ReadOptions
from sensorkiln.data.times import read_times

NAN = np.nan
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("reader") / "data.csv"

    def written_and_read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return written_and_read


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n1,2\n3,4", [2, 4]),
        (b"\xef\xbb\xbfb,a\r\n2,1\r\n4,3\r\n", [2, 4]),
        ('a , B \n1, 2 \n3, "4" \n', [2, 4]),
        ('"a\nz",b\n"x,\ny",2\n3,4\n', [2, 4]),
        ("\na,b\n\n1,2\n,\n3,4\n\n \n", [2, 4]),
        ("a,b\n1,\n1,NaN\n1, \n1,#N/A\n1,-\n", [NAN] * 5),
        ("b\n2\n\n4\n\n", [2, NAN, 4, NAN]),
        ("b\nBad\n2\n4\n", [NAN, 2, 4]),
        ("a,b\nBad,I/O Timeout\n1,2\n3,4\n", [NAN, 2, 4]),
        ("a,b\n", []),
        ("id,b\nx;1,2\ny;2,4\n", [2, 4]),
        ("t,a,b\nTS,Volts,Deg C\n,Smp,Avg\n10:00,1,2\n", [2]),
        ("t,a,b\n,-,-\n10:00,1,2\n", [2]),
        ("# a  b\n  1   2.5\n 10\t4\n", [2.5, 4]),
        ("a b\n1,5 2,5\n3,5 4,5\n", [2.5, 4.5]),
        ("a,\tb\n1,\t2\n3,\t4\n", [2, 4]),
        ("sep=;\na;b;\n0,5;1,234;\n1;2;\n", [1.234, 2]),
        ("a;b\n0,5;1.234\n1;2\n", [1234, 2]),
        ("a;b\n1;1.234,5\n1;2 000\n", [1234.5, 2000]),
        ('\ufeffa,b\n1,"1,234.5"\n1,(2)\n1,3-\n1,\N{MINUS SIGN}4\n', [1234.5, -2, -3, -4]),
        ("a,b\n1,TRUE\n2,false\n", [1, 0]),
        ("Rig,north\nRate,10\n\na,b\n1,2\n3,4\n", [2, 4]),
        ("Title,,\nin,,out\na,b,c\n1,2,3\n3,4,5\nTotal,6,8\n", [2, 4]),
        ("a,b\n1,2\na,b\n3,4\n5", [2, 4]),
        ("\ufeffa,b\r\n1,2\r\n\ufeffa,b\r\n3,4\r\n", [2, 4]),
        ("a,b,note\n1,2\n3,4,late\n5,6\n", [2, 4, 6]),
        ("850,852,b\n1,2,3\n4,5,6\n", [3, 6]),
        ("a,b,c\n" + "1,2,3\n" * 9 + "1,3\n1,2,3\n", [2] * 9 + [NAN, 2]),
    ],
)
def test_layouts_and_spellings(read, content, expected):
    assert_array_equal(read(content).numbers("b"), expected)


@pytest.mark.parametrize(
    ("content", "complaint", "options", "expected"),
    [
        ("a;b\n1;1,234\n", "'1,234' in line 2.*--decimal", {"decimal": "comma"}, [1.234]),
        ('a,b\n1,"1,234"\n', "--decimal", {"decimal": "point"}, [1234]),
        ("a;b\n1;1.234\n", "--decimal", {"decimal": "comma"}, [1234]),
        ("a;b\n1;2.5\n1;3.5\n1;4,5\n", "line 4", {"decimal": "point"}, [2.5, 3.5, NAN]),
        ("b\n1,5\n2,5\n", "--decimal", {"decimal": "comma"}, [1.5, 2.5]),
        ("Rig,north\na,b\n1,2\n", "--header", {"header": 2}, [2]),
        ("Rate,10\nserial,b\nA,2\nB,3\n", "--header", {"header": 2}, [2, 3]),
        ("a,b\n1,off\n2,off\n3,1\n", "'off' in line 2", {"missing": "off"}, [NAN, NAN, 1]),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(
    read, content, complaint, options, expected
):
    with pytest.raises(InputError, match=complaint):
        read(content).numbers("b")
    assert_array_equal(read(content, **options).numbers("b"), expected)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "empty"),
        (b"a,b\n1,2,5\n3,4,5\n", "line 2 has 3"),
        (b"a,b,c\n1,2,3\n1,3\n1,2,3\n", "line 3 has 2"),
        (b"a,b\n1,2\x005\n3,4\n5,6\n", "NUL"),
        (b'a,b\n1,"2"5\n', "line 2 has a stray quote"),
        (b'a,b\n1,"2\n3,4\n', "line 2 has a stray quote"),
        pytest.param(b"a,b\n1,2\n3," + b"4" * 200_000, "line 3 .* endless cell", id="endless"),
        (b"a,b\n1,2\nb,a\n4,3\n", "line 3 starts a table"),
        (b"b,b\n1,2\n", "two columns"),
        (b"PK\x03\x04", "xlsx"),
        (b"PAR1\0", "Parquet"),
    ],
)
def test_damage_is_refused(read, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read(content)


def test_what_is_passed_over_is_located(read, caplog):
    table = read("Title\na,b\n1,2\n\n3,Bad\n5,I/O Timeout\n7,8\n9,9\nTotal,19\n")
    assert_array_equal(table.numbers("b"), [2, NAN, NAN, 8, 9])
    for words in ("): line 1", "content: line 4", "2 of 5 cells", "'Bad' in line 5", "end: line 9"):
        assert words in caplog.text


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Température", "latin-1"),
        ("T °C", "latin-1"),
        ("温度", "gbk"),
        ("温度", "utf-16"),
        ("T", "utf-16-le"),
    ],
)
def test_encodings(read, name, encoding):
    content = f"{name},b\n1.5,2\n3.5,4\n".encode(encoding)
    assert read(content).columns == read(content, encoding=encoding).columns == [name, "b"]


def test_valid_utf8_is_never_taken_for_another_encoding(read):
    content = "Δp,µS\n" + "".join(f"{1.37 * row:.2f},{row}\n" for row in range(5))
    assert read(content.encode()).columns == ["Δp", "µS"]


def test_units(read):
    below = read("t;T;p\n;Mean;Mean\n;(°C);(bar)\n0;1,5;2\n")
    above = read("Y_Unit\tN\tm/s\t\nRate\t5\t5\t\nX\tT\tp\tNote\n\t0,5\t1\n\t0,7\t2\n\t1\t3\n")
    inside = read('"T, °C (S/N: 1)",p (kPa),q [any],level (A)\n1,2,3,4\n')
    assert below.units == {"T": "°C", "p": "bar"}
    assert above.units == {"T": "N", "p": "m/s"}
    assert [*map(inside.unit, inside.columns)] == ["°C", "kPa", "any", ""]


def test_a_capture_without_a_header(read):
    table = read("== log 2024.01.01 10:00 ==\n2359:54 ,9,1\n23:59:58 ,7,1\n00:00:02 ,8,1\n00:0")
    assert_array_equal(table.numbers("column_2"), [7, 8])
    assert_array_equal(read_times(table, "column_1").values, [86398, 86402])


def test_sentinels_and_labels(read):
    table = read("batch,b\n1.1,-200.0\n1.10,-200\nNA,5\n01.1,6\n1.1,7\n", missing=-200)
    assert_array_equal(table.numbers("b"), [NAN, NAN, 5, 6, 7])
    assert_array_equal(table.labels("Batch"), [0, 1, 2, 3, 0])


def test_a_sentinel_is_found_in_single_precision(tmp_path):
    pd.DataFrame({"b": np.float32([-999.9, 2])}).to_parquet(tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet", missing=[-999.9, 1e99])
    assert_array_equal(table.numbers("b"), [NAN, 2])


def test_rows_that_equal_numbered_names_are_data(read):
    assert_array_equal(read("0,1\n5,6\n0,1\n1,0\n", header=1).numbers("1"), [6, 1, 0])


def test_exact_names_come_first(read):
    table = read("t,T,ab,Ab\n1,2,3,4\n")
    assert (table.numbers("t"), table.numbers("T")) == (1, 2)
    with pytest.raises(InputError, match="'ab' or 'Ab'"):
        table.numbers("AB")


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        ("02/01/2024 00:05", "day-first"),
        ("1/2/24 12:05:00 AM", "month-first"),
        ("24-01-02 00:05", "year-first"),
        ("2 Jan 2024 00:05", None),
        ("02-JAN-24 00:05:00,0", None),
        ("January 2, 2024 12:05 am", None),
        ("2024年1月2日 00:05", None),
        ("2024-01-02 00:05:00 UTC", None),
        ("2024-01-02;00:05:00", None),
    ],
)
def test_dates(read, cells, dates):
    content = f"{'day;' * cells.count(';')}t;b\n{cells};1\n"
    (seconds,) = read_times(read(content, dates=dates), "t").values
    assert seconds == datetime(2024, 1, 2, 0, 5, tzinfo=UTC).timestamp()
    if dates:
        with pytest.raises(InputError, match=f"--dates .*{dates}"):
            read_times(read(content), "t")


def test_afternoons(read):
    table = read("t,b\n1/13/1970 11:00 AM,1\n1/13/1970 12:00 PM,1\n1/13/1970 1:00 PM,1\n")
    assert_array_equal(read_times(table, "t").values / 3600 - 12 * 24, [11, 12, 13])


def test_a_long_form(read, caplog):
    content = "tag,at,value,ok\nA,20,2,1\nA,10,1,1\nB,10,5,1\nB,20,6,0\nB,10,7,1\nEnd,,,\n"
    frame = read(content, pivot="tag,at,value,ok=1").frame
    assert list(frame) == ["at", "A", "B"]
    assert_array_equal(frame, [[10, 1, 7], [20, 2, NAN]])
    assert all(f"in line {line}" in caplog.text for line in (4, 5, 7))


def test_workbooks_and_parquet(tmp_path):
    frame = pd.DataFrame({"t": pd.date_range("1970-01-01", periods=3), "b": [1.234, -200, NAN]})
    frame.set_index("t").to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"other": [1]}).to_excel(book, sheet_name="First")
        frame.to_excel(book, sheet_name="Log", index=False, startrow=2, startcol=1)
    for name, options in (("a.parquet", {}), ("a.xlsx", {"sheet": "log", "decimal": "comma"})):
        table = read_table(tmp_path / name, missing=-200, **options)
        assert table.columns == ["t", "b"]
        assert_array_equal(table.numbers("b"), [1.234, NAN, NAN])
        assert_array_equal(read_times(table, "t").values, [0, 86400, 172800])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_workbook_from_a_pipe(tmp_path):
    book, pipe = io.BytesIO(), tmp_path / "pipe"
    pd.DataFrame({"a": [1], "b": [2]}).to_excel(book, index=False)
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[book.getvalue()], daemon=True).start()
    assert read_table(pipe).numbers("b") == 2


@pytest.mark.parametrize("kind", LIMITS)
def test_limits(read, monkeypatch, kind):
    monkeypatch.setitem(LIMITS, kind, 2)
    with pytest.raises(InputError, match=f"limit of 2 {kind}"):
        read("a,b,c\n1,2,3\n4,5,6\n7,8,9\n")


@seeded
@given(
    rows=st.lists(st.tuples(*[st.floats(allow_infinity=False)] * 2), max_size=8),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", " .", " ,", ",,"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    preamble=st.sampled_from([[], [["Rig 7"], []], [["Saved", "2024-03-01"], ["Rate", "10"]]]),
    units=st.sampled_from([[], [["s", "°C", "kg/h"]]]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_way_of_saving_gives_the_same_bits(
    read, rows, dialect, end, encoding, preamble, units, quoting
):
    values = np.array([(index + 0.5, *row) for index, row in enumerate([(1, 2), *rows, (3, 4)])])
    cells = [[str(value).replace(".", dialect[1]) for value in row] for row in values]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=dialect[0], lineterminator=end, quoting=quoting)
    writer.writerows([*preamble, ["t", "heat", "flow"], *units, *cells])
    table = read(text.getvalue().encode(encoding))
    assert table.columns == ["t", "heat", "flow"]
    assert table.unit("flow") == ("kg/h" if units else "")
    assert str(table.frame.to_numpy().tolist()) == str(values.tolist())


PIECES = [*',;\t \n\n\n"-.:e#0é', "1", "2.5", "1,234", "a", "b", "Bad", "Total", "1/2/24", "10:00"]


@settings(seeded, max_examples=400)
@given(
    st.binary(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
    st.sampled_from([None, None, 0, 2]),
)
def test_any_content_is_read_or_refused(read, content, header):
    with suppress(InputError):
        table = read(content, header=header)
        assert table.frame.index.is_unique
        assert describe_table(table)[0].startswith(f"{len(table)} rows")


@settings(seeded, max_examples=300)
@given(
    st.lists(st.sampled_from([*PIECES, "\r", "\r\n", '"x\ny"']), max_size=40).map("".join),
    st.sampled_from([1, 7, 1000]),
)
def test_text_is_cut_as_the_csv_module_cuts_it(text, block_bytes):
    reader = csv.reader(io.StringIO(text, None), skipinitialspace=True, strict=True)
    with suppress(csv.Error), pytest.MonkeyPatch.context() as patch:
        expected = [([cell.strip() for cell in row], reader.line_num) for row in reader]
        patch.setattr(grid, "BLOCK_BYTES", block_bytes)
        if '" ' not in text:  # Such spaces may be dropped.
            cut = grid.text_grid(text.encode(), ReadOptions(separator="comma"))
            assert [*map(cut.row, range(len(cut)))] == [row for row, _ in expected]
            assert [*cut.lines] == [1, *(last + 1 for _, last in expected)][:-1]
