import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sensorkiln import InputError
from sensorkiln.codegen.c_text import comment, distinct_identifiers, literal
from sensorkiln.codegen.names import check_name, name_from_folder

seeded = settings(derandomize=True, deadline=None, database=None)


@seeded
@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
@example(-0.0)
@example(2.0**-149)
def test_float32_literals_round_trip(value):
    assert np.float32(literal(np.float32(value))[:-1]).tobytes() == np.float32(value).tobytes()


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False))
@example(-0.0)
def test_float64_literals_round_trip(value):
    assert float(literal(np.float64(value))).hex() == value.hex()


@seeded
@given(st.text(alphabet="*/?\\\n\r\u202ea "))
def test_a_comment_cannot_be_left(text):
    assert not [bad for bad in ("*/", "/*", "//", "??", *"\\\n\r\u202e") if bad in comment(text)]


@seeded
@given(st.lists(st.text(alphabet="aA_ 1温", max_size=3), min_size=1, max_size=12))
def test_identifiers_are_valid_and_distinct(texts):
    identifiers = distinct_identifiers(texts)
    assert len(set(identifiers)) == len(texts)
    assert all(words.isascii() and f"X_{words}".isidentifier() for words in identifiers)


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("my sensor-2", "my_sensor_2"),
        ("温度", "model"),
        ("2nd", "model_2nd"),
        ("math", "model_math"),
    ],
)
def test_a_folder_gives_a_valid_name(folder, name):
    assert name_from_folder(folder) == name
    check_name(name)


@pytest.mark.parametrize("name", ["", "a b", "../a", "_a", "a__b", "a\n", "stdint", "a" * 49])
def test_a_bad_name_is_refused(name):
    with pytest.raises(InputError, match="cannot name an export"):
        check_name(name)
