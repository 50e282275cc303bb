"""Whatever a model file holds, it is refused in one line or exported as harmless C."""

import json
import re
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sensorkiln import CheckFailed, InputError, Model, fit, load
from sensorkiln.codegen.packages import find_package
from sensorkiln.plan import model_file
from sensorkiln.workflows.exporting.export import export_files
from tests.random_models import SHAPES, random_model

CODE = '*/ system("payload"); /*\n#include <payload>\\'
VALUES = [CODE, "\ud800", "", None, True, [], [[]], {}, [CODE], {CODE: [1.0]}, [1, [2]]]
VALUES += [0, -1, 1, 63, 2**16, 2**31, -(2**63), 10**30, 10**400, 0.5, 1e-320, -1e308, 1e308]
VALUES += [float("nan"), float("inf")]
seeded = settings(derandomize=True, deadline=None, database=None)


@cache
def saved(shape, arithmetic):
    return random_model(shape, arithmetic).to_json()


def exported_or_refused(content):
    """Return the C without its comments, or nothing if the file is refused."""
    with np.errstate(all="ignore"):
        try:
            model = Model(model_file.decode(content, "model.json"))
            repr(model), model.rules()
            model.predict(np.zeros((5, len(model.inputs))))
            files = export_files(model, "sensor", find_package("plain"))
        except (InputError, CheckFailed):
            return ""
    text = "".join(text for name, text in files.items() if name.endswith((".c", ".h")))
    assert "".join(files.values()).encode()
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


@settings(seeded, max_examples=600)
@given(st.sampled_from(list(SHAPES)), st.sampled_from(["float32", "fixed"]), st.data())
def test_any_field_may_hold_anything_under_a_right_checksum(shape, arithmetic, data):
    document = json.loads(saved(shape, arithmetic))
    parent, key = document, "model"
    while parent[key] and isinstance(parent[key], dict | list):
        if parent is not document and data.draw(st.integers(0, 9)) == 0:
            break
        parent = parent[key]
        keys = [*parent] if isinstance(parent, dict) else range(len(parent))
        # Most of a file lies under these few keys.
        deep = [key for key in keys if key in ("interface", "plan", "fixed") and parent[key]]
        key = data.draw(st.sampled_from([*deep * 5, *keys]))
    parent[key] = data.draw(st.sampled_from(VALUES))
    document["sha256"] = model_file.checksum(document["model"])
    code = exported_or_refused(json.dumps(document).encode())
    assert not re.search(r"payload|\b(nan|inf)f?\b", code)


@seeded
@given(st.data())
def test_a_damaged_file_is_refused_or_means_the_same(data):
    content = saved("rules", "fixed").encode()
    start = data.draw(st.integers(0, len(content) - 1))
    end = data.draw(st.sampled_from([start, start + 1, len(content)]))
    damaged = content[:start] + data.draw(st.binary(max_size=3)) + content[end:]
    assert exported_or_refused(damaged) in ("", exported_or_refused(content))


def test_too_many_lags_are_refused_before_they_are_built():
    with pytest.raises(InputError, match="6001 inputs and lags are over the limit of 5000"):
        fit(np.zeros((7000, 2)), "x1", ["x0@0..6000"])


def test_a_file_beyond_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(model_file.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        load(tmp_path / "huge.json")
