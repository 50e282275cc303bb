"""cppcheck and its MISRA C:2012 addon find only the deviations that docs/guarantees.md lists."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import sensorkiln
from firmware_tests.tools import need
from tests.random_models import SHAPES, random_model

ROOT = Path(__file__).parents[1]
GUARANTEES = (ROOT / "docs" / "guarantees.md").read_text(encoding="utf-8")
DEVIATIONS = {f"misra-c2012-{n}" for n in re.findall(r"^\| (\d+\.\d+) \|", GUARANTEES, re.M)}
# cppcheck reads no <float.h>. Without these it meets an #error, and skips the file in silence.
IEEE_754 = ["-DFLT_RADIX=2", "-DFLT_MANT_DIG=24", "-DDBL_MANT_DIG=53", "-DFLT_EVAL_METHOD=0"]
COMPILERS = {"iso-c": [], "arm-gcc": ["-D__GNUC__=12", "-D__arm__", "-D__ARM_FP=4"]}
EXAMPLES = sorted(path.parent.name for path in ROOT.glob("generated/*/model.json"))


def unlisted_findings(folder, compiler="iso-c"):
    command = [need("cppcheck"), "--quiet", "--addon=misra", "--std=c99", "--platform=unix32"]
    command += ["--enable=style", "--inline-suppr", "--template={id} {file}:{line} {message}"]
    command += [*IEEE_754, *COMPILERS[compiler], "."]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    findings = (result.stdout + result.stderr).splitlines()
    # Every model has tables at file scope, so this shows that the addon read the model's source.
    assert any(re.match(r"misra-c2012-8\.9 \S+(?<!_selftest)\.c:", line) for line in findings)
    return [line for line in findings if line.partition(" ")[0] not in DEVIATIONS]


def copy_of_example(name, tmp_path):
    """cppcheck writes its dumps beside the sources."""
    return shutil.copytree(ROOT / "generated" / name, tmp_path / name)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_have_only_listed_deviations(name, compiler, tmp_path):
    assert unlisted_findings(copy_of_example(name, tmp_path), compiler) == []


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_block_has_only_listed_deviations(shape, arithmetic, tmp_path):
    folder = sensorkiln.export(random_model(shape, arithmetic), tmp_path, name="sensor")
    assert unlisted_findings(folder) == []


def test_a_new_deviation_is_found(tmp_path):
    folder = copy_of_example("humidity", tmp_path)
    with (folder / "humidity.c").open("a") as source:
        source.write("void humidity_without_prototype(void) {}\n")
    assert any(line.startswith("misra-c2012-8.4 ") for line in unlisted_findings(folder))
