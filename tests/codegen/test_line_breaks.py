import pytest

import sensorkiln
from firmware_tests.exports import WARNINGS, assert_exact, exported
from firmware_tests.tools import need_compiler
from sensorkiln.codegen.line_breaks import break_long_lines
from sensorkiln.plan.model_record import ARITHMETICS
from tests.random_models import SHAPES, random_model

NAME = "boiler_flue_gas_oxygen_estimator"


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_long_name_stays_within_100_columns(shape, arithmetic, tmp_path):
    sensorkiln.export(random_model(shape, arithmetic), tmp_path, name=NAME)
    lines = [line for path in tmp_path.glob("*.[ch]") for line in path.read_text().splitlines()]
    assert not [line for line in lines if len(line) > 100]


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_the_longest_name_gives_the_same_answers(arithmetic, tmp_path):
    model = random_model("everything", arithmetic)
    firmware = exported(model, tmp_path, "n" * 48)
    assert_exact(model, firmware, compiler=need_compiler("gcc"), flags=["-std=c99", *WARNINGS])


def test_a_string_is_never_cut():
    text = '"' + "word " * 18 + '"'
    assert break_long_lines(f"    report({text});") == f"    report(\n        {text});"
