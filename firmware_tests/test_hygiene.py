"""What a firmware reviewer asks of the C, besides the right answers."""

import re
import subprocess

import pytest
from msgspec.structs import replace

from firmware_tests.exports import WARNINGS, assert_exact, cost_of, exported
from firmware_tests.tools import need, need_compiler
from sensorkiln import Model
from sensorkiln.plan.model_record import ARITHMETICS
from sensorkiln.verification import stimuli
from sensorkiln.verification.chips import CHIPS
from tests.random_models import SHAPES, random_model

SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

REPLAY = """
#include <stdio.h>
#include "sensor.h"

int main(void)
{
    VALUE in[SENSOR_N_INPUTS], out[SENSOR_N_OUTPUTS];
#ifdef SENSOR_WARM_UP
    sensor_state state;
    sensor_reset(&state);
#define sensor_predict(in, out) sensor_step(&state, in, out)
#endif
    while (fread(in, sizeof in, 1, stdin) == 1) {
        (void)sensor_predict(in, out);
        fwrite(out, sizeof out, 1, stdout);
    }
    return !sensor_selftest();
}
"""


def build_and_run(folder, command, stdin=b""):
    subprocess.run([*command, "-o", "program"], cwd=folder, check=True)
    return subprocess.run([folder / "program"], input=stdin, stdout=subprocess.PIPE, check=True)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize("shape", SHAPES)
def test_sanitizers_find_nothing(shape, arithmetic, tmp_path):
    model = random_model(shape, arithmetic, seed=2)
    firmware = exported(model, tmp_path)
    (tmp_path / "main.c").write_text(REPLAY.replace("VALUE", firmware.c_type))
    rows, restarts = stimuli.trial(model.record, model.rounding.tables, 3000)
    sources = ["main.c", "sensor.c", "sensor_selftest.c"]
    command = [need("gcc"), "-O1", *WARNINGS, *SANITIZERS, *sources]
    expected, _ = model.run(rows, restarts & False)
    assert build_and_run(tmp_path, command, rows.tobytes()).stdout == expected.tobytes()


@pytest.mark.parametrize("language", [("gcc", "c", "c99"), ("clang++", "c++", "c++11")])
def test_exports_share_a_program_and_a_translation_unit(language, tmp_path):
    names = [f"in_{arithmetic}_{n}" for arithmetic in ARITHMETICS for n in (1, 2)]
    for name in names:
        exported(random_model("everything", name.split("_")[1]), tmp_path / name, name)
    sources = [f"{name}/{name}{ending}" for name in names for ending in (".c", "_selftest.c")]
    main = f"int main(void) {{ return !({' && '.join(f'{n}_selftest()' for n in names)}); }}\n"
    program, kind, standard = language
    command = [need(program), "-x", kind, f"-std={standard}", *WARNINGS, "main.c"]
    for included, linked in ((sources, []), ([f"{n}/{n}.h" for n in names], sources)):
        (tmp_path / "main.c").write_text(
            "".join(f'#include "{file}"\n' for file in included) + main
        )
        assert build_and_run(tmp_path, command + linked).returncode == 0


def test_float32_links_no_double_helper_and_owns_no_ram(tmp_path):
    model, chip = random_model("everything", lags=[0], feedback=None), CHIPS["cortex-m0plus"]
    cost = cost_of(model, exported(model, tmp_path), chip, compiler=need_compiler("gcc", chip))
    assert "__aeabi_fadd" in cost.symbols
    assert not [symbol for symbol in cost.symbols if re.match(r"__aeabi_(d|\w+2d)|__\w+df", symbol)]
    assert cost.ram == 0


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_only_freestanding_headers_are_included(arithmetic, tmp_path):
    exported(random_model("everything", arithmetic), tmp_path)
    text = "".join(path.read_text() for path in tmp_path.glob("*.[ch]"))
    assert set(re.findall(r"#include <(.*)>", text)) <= {"float.h", "stdbool.h", "stdint.h"}


def test_names_and_units_stay_text(tmp_path):
    texts = [
        'a */ #error "x" /*',
        "温度 °C",
        "a\n#error\\",
        "??/",
        "a//b\u202e",
        "A",
        "{{ name_ }}",
    ]
    record = random_model("rules", n_inputs=len(texts)).record
    inputs = [
        replace(signal, name=text, unit=text)
        for signal, text in zip(record.interface.inputs, texts, strict=True)
    ]
    interface = replace(record.interface, inputs=tuple(inputs))
    model = Model(replace(record, method=texts[0], interface=interface))
    firmware = exported(model, tmp_path)
    assert_exact(model, firmware, compiler=need_compiler("gcc"), flags=["-std=c99", *WARNINGS])
    header = (tmp_path / "sensor.h").read_text(encoding="utf-8")
    assert "温度 °C" in header
    assert "{{ name_ }}" in header
    assert len(set(re.findall(r"#define (SENSOR_IN_\w+)", header))) == len(texts)


@pytest.mark.parametrize("shape", ["rules", "everything"])
@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_the_usage_example_compiles(shape, arithmetic, tmp_path):
    firmware = exported(random_model(shape, arithmetic), tmp_path)
    usage = (tmp_path / "sensor.h").read_text().partition("Usage:")[2]
    example = "\n".join(re.findall(r"^ \*     (.*)", usage, re.MULTILINE))
    assert "use(out[" in example
    (tmp_path / "main.c").write_text(
        f'#include "sensor.h"\nvoid use({firmware.c_type});\nvoid example(void) {{\n{example}\n}}\n'
    )
    subprocess.run([need("gcc"), *WARNINGS, "-c", "main.c"], cwd=tmp_path, check=True)
