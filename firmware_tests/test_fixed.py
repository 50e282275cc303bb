"""The integer C never overflows, equals the reference in any word size, and needs no float."""

import re
import subprocess

import numpy as np
import pytest

from firmware_tests.exports import WARNINGS, cost_of, exported
from firmware_tests.tools import need, need_compiler
from sensorkiln.arithmetic.integers import MAX_COUNT
from sensorkiln.verification import stimuli
from tests.fixed_models import in_every_word_size, wild_model
from tests.random_models import SHAPES, random_model

# Trapping needs no run-time library, which clang may come without.
TRAPS = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
SANITIZERS = {"gcc": TRAPS, "clang": ["-fsanitize=implicit-conversion", *TRAPS]}
SOFT_FLOAT = re.compile(r"__aeabi_(c?[fd]|\w+2[fd])|__\w*[sdt]f")

REPLAY = """
#include "{name}/{name}.c"
static void replay_{name}(void)
{{
    int32_t in[{n_inputs}], out[{n_outputs} + 1];
    {start}
    for (int row = 0; row < {n_rows} && fread(in, sizeof in, 1, stdin) == 1; row++) {{
        out[{n_outputs}] = (int32_t){call}in, out);
        fwrite(out, sizeof out, 1, stdout);
    }}
}}
"""


def replay(model, name, n_rows):
    has_state = model.record.interface.has_state
    return REPLAY.format(
        name=name,
        n_inputs=len(model.inputs),
        n_outputs=len(model.outputs),
        n_rows=n_rows,
        start=f"{name}_state state; {name}_reset(&state);" * has_state,
        call=f"{name}_step(&state, " if has_state else f"{name}_predict(",
    )


def extreme_rows(model):
    rows, _ = stimuli.trial(model.record, model.rounding.tables, 1200)
    corners = np.random.default_rng(0).choice([-MAX_COUNT, MAX_COUNT], (300, rows.shape[1]))
    return np.vstack([rows, corners]).astype(np.int32)


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES, start=100)))
def test_no_input_overflows_in_any_word_size(seed, shape, tmp_path):
    wild = in_every_word_size(wild_model(shape, seed))
    assert wild
    models = wild + in_every_word_size(random_model(shape, "fixed", seed))
    source, calls, given, expected = "#include <stdio.h>\n", "", b"", b""
    for index, model in enumerate(models):
        name, rows = f"m{index}", extreme_rows(model)
        exported(model, tmp_path / name, name)
        source += replay(model, name, len(rows))
        calls += f"replay_{name}();"
        given += rows.tobytes()
        results = model.run(rows, np.arange(len(rows)) == 0)
        expected += np.column_stack(results).astype(np.int32).tobytes()
    (tmp_path / "main.c").write_text(f"{source}int main(void) {{ {calls} return 0; }}\n")
    for compiler, flags in SANITIZERS.items():
        command = [need(compiler), *WARNINGS, *flags, "main.c", "-o", "replay"]
        subprocess.run(command, cwd=tmp_path, check=True)
        run = subprocess.run([tmp_path / "replay"], input=given, capture_output=True, check=True)
        is_equal = run.stdout == expected
        assert is_equal, compiler


@pytest.mark.parametrize("chip", ["cortex-m0plus", "rv32imac"], indirect=True)
@pytest.mark.parametrize("shape", ["everything", "kernel-cmeans"])
def test_only_the_float_build_links_soft_float(shape, chip, tmp_path):
    def helpers(model, folder):
        firmware = exported(model, tmp_path / folder)
        cost = cost_of(model, firmware, chip, compiler=need_compiler("gcc", chip))
        return list(filter(SOFT_FLOAT.match, cost.symbols))

    narrow, *_, wide = in_every_word_size(random_model(shape, "fixed"))
    assert helpers(narrow, "narrow") == helpers(wide, "wide") == []
    assert helpers(random_model(shape), "float")


@pytest.mark.parametrize("shape", SHAPES)
def test_the_c_has_no_floating_type_or_literal(shape, tmp_path):
    exported(random_model(shape, "fixed"), tmp_path)
    text = "".join(path.read_text() for path in tmp_path.glob("*.[ch]"))
    code = re.sub(r'/\*.*?\*/|"[^"\n]*"', "", text, flags=re.DOTALL)
    assert "int32_t" in code
    assert not re.findall(r"\b(?:float|double|\d+\.\d*|\d+e[-+]?\d+)", code)
