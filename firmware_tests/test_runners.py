"""The runners, tried on small C whose answers and costs are known by other means."""

import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest

from firmware_tests.tools import is_avr, missing, need, need_compiler
from sensorkiln.errors import CheckFailed, InputError
from sensorkiln.verification import runner
from sensorkiln.verification.chips import CHIPS, find_chip
from sensorkiln.verification.compilers import find_compiler
from sensorkiln.verification.firmware import Firmware
from sensorkiln.verification.runner import measure, run

HEADER = """
#include <stdbool.h>
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
typedef uint8_t NAME_status;
typedef struct { REAL total; uint32_t calls; REAL spare[4]; } NAME_state;
NAME_status NAME_predict(const REAL in[], REAL out[]);
void NAME_reset(NAME_state *state);
NAME_status NAME_step(NAME_state *state, const REAL in[], REAL out[]);
bool NAME_selftest(void);
#ifdef __cplusplus
}
#endif
"""
PREDICT = "NAME_status NAME_predict(const REAL in[], REAL out[])"
PRODUCT = PREDICT + "{ out[0] = in[0] * in[1]; return in[0] > in[1]; }"
RUNNING_TOTAL = """
void NAME_reset(NAME_state *state) { state->total = 0; state->calls = 0; }
NAME_status NAME_step(NAME_state *state, const REAL in[], REAL out[]) {
    out[0] = state->total += in[0];
    if (state->calls++ < 2) { return 8; }
    for (volatile int i = 0; i < 50; i = i + 1) {}
    return 0;
}
"""
# Two instructions, four for each turn of the loop, and five, of which an IT block skips one.
THUMB = """
    ldr r2, [r0]; push {r4, r5, r6, lr}
 1: add.w r4, r4, #1; nop; subs r2, #1; bne 1b
    cmp r2, #0; ite eq; moveq r0, #0; movne r0, #1; pop {r4, r5, r6, pc}
"""
RISCV = """
    lw a2, 0(a0); addi sp, sp, -16
 1: xori a3, a3, 1000; nop; addi a2, a2, -1; bnez a2, 1b
    sw ra, 0(sp); lw ra, 0(sp); li a0, 0; addi sp, sp, 16; ret
"""


def on(*chips, by=None):
    """Narrow a test to some targets, and to one compiler family."""

    def narrow(test):
        if by:
            test = pytest.mark.parametrize("compiler", [by], indirect=True)(test)
        return pytest.mark.parametrize("chip", chips, indirect=True)(test)

    return narrow


def write(folder, source, c_type="float", name="model", selftest="true", n_outputs=1):
    folder.mkdir(exist_ok=True)
    include = '#include "NAME.h"\n'
    files = {".h": HEADER, ".c": include + source + "\n"}
    if selftest:
        files["_selftest.c"] = include + f"bool NAME_selftest(void) {{ return {selftest}; }}\n"
    for ending, text in files.items():
        (folder / (name + ending)).write_text(text.replace("NAME", name).replace("REAL", c_type))
    return Firmware(folder, name, c_type, 2, n_outputs, has_state="NAME_step" in source)


def rows(firmware, count=150):
    return np.random.default_rng(0).uniform(-99, 99, (count, 2)).astype(firmware.dtype)


def run_rows(firmware, inputs=None, **options):
    inputs = rows(firmware) if inputs is None else inputs
    return run(firmware, inputs, np.zeros(len(inputs), bool), **options)


@pytest.mark.parametrize("c_type", ["float", "double"])
def test_products_equal_numpy(tmp_path, chip, compiler, c_type):
    firmware = write(tmp_path, PRODUCT, c_type)
    left, right = rows(firmware).T
    result = run_rows(firmware, chip=chip, compiler=compiler)
    assert result.outputs.tobytes() == (left * right).tobytes()
    assert np.array_equal(result.status, left > right)
    assert result.selftest_passed
    assert "/" not in result.compiler


@on("host", "cortex-m0plus", "rv32imfc")
@pytest.mark.parametrize("flags", ["-O0", "-Ofast -flto", "-Os -x c++ -std=c++11"])
def test_state_is_kept_between_rows_and_reset_on_request(tmp_path, chip, compiler, flags):
    firmware = write(tmp_path, RUNNING_TOTAL, "double")
    inputs = rows(firmware)
    restarts = np.arange(len(inputs)) == 100
    result = run(firmware, inputs, restarts, chip=chip, compiler=compiler, flags=flags.split())
    totals = np.concatenate([inputs[:100, 0].cumsum(), inputs[100:, 0].cumsum()])
    assert np.array_equal(result.outputs[:, 0], totals)
    assert np.flatnonzero(result.status).tolist() == [0, 1, 100, 101]


@on("host", "cortex-m4f", by="gcc")
@pytest.mark.parametrize("c_type", ["float", "double", "int32_t"])
def test_bits_pass_untouched(tmp_path, chip, compiler, c_type):
    copy = "{ __builtin_memcpy(out, in, 2 * sizeof *in); return 255; }"
    firmware = write(tmp_path, PREDICT + copy, c_type, selftest="false", n_outputs=2)
    signalling_nans_and_others = [0x7F800001, 0x7FF00000, 1, 0x80000000, 0xFFA00000, 0, 2, 3]
    inputs = np.array(signalling_nans_and_others, np.uint32).view(firmware.dtype).reshape(-1, 2)
    result = run_rows(firmware, np.asfortranarray(inputs), chip=chip, compiler=compiler)
    assert result.outputs.tobytes() == inputs.tobytes()
    assert set(result.status) == {255}
    assert not result.selftest_passed


@on("host", "cortex-m4f", "cortex-m7", "cortex-m33", by="gcc")
@pytest.mark.parametrize("flush", [False, True])
def test_flush_to_zero_is_on_only_when_asked(tmp_path, chip, compiler, flush):
    inputs = np.array([[1e-20, 1e-20], [1e-40, 1e20]], np.float32)
    options = {"chip": chip, "compiler": compiler, "flush_to_zero": flush}
    result = run_rows(write(tmp_path, PRODUCT), inputs, **options)
    assert (result.outputs == 0).ravel().tolist() == [flush, flush]


@on("host", "cortex-m4f", by="gcc")
@pytest.mark.parametrize("name", ["harness", "stdint", "main"])
def test_any_name_and_folder_work_and_stay_untouched(tmp_path, chip, compiler, name):
    firmware = write(tmp_path / "-o 湿度 °C", PRODUCT, name=name)
    assert run_rows(firmware, chip=chip, compiler=compiler).selftest_passed
    assert len(list(firmware.folder.iterdir())) == 3


@on("host", "cortex-m4f", "rv32imac")
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("out[0] = __builtin_expf(in[0]);", "expf"),
        ("__builtin_memcpy(out, in, (unsigned)in[0]);", "memcpy"),
        ("out[0] = nonsense;", "nonsense"),
    ],
)
def test_code_that_does_not_build_alone_fails(tmp_path, chip, compiler, body, cause):
    if chip is None and sys.platform != "linux":
        pytest.skip("this system's libraries always link its C library")
    firmware = write(tmp_path, f"{PREDICT} {{ {body} return 0; }}")
    with pytest.raises(CheckFailed, match=cause) as failure:
        run_rows(firmware, chip=chip, compiler=compiler)
    assert "\n" not in str(failure.value)


@on("host", "cortex-m4f", "rv32imac", by="gcc")
@pytest.mark.parametrize(
    ("body", "cause"), [("__builtin_trap();", "crashed"), ("for (;;) {}", "did not finish")]
)
def test_a_crash_or_a_hang_fails(tmp_path, monkeypatch, chip, compiler, body, cause):
    if cause == "did not finish":
        monkeypatch.setattr(runner, "TIMEOUT_SECONDS", 0.3)
    with pytest.raises(CheckFailed, match=cause):
        run_rows(write(tmp_path, f"{PREDICT} {{ {body} }}"), chip=chip, compiler=compiler)


@on(*(name for name, chip in CHIPS.items() if not is_avr(chip)))
def test_chips_with_an_fpu_use_it(tmp_path, chip, compiler):
    firmware = write(tmp_path, PRODUCT, selftest=None)
    cost = measure(firmware, rows(firmware, 3), chip=chip, compiler=compiler)
    assert bool(cost.symbols & {"__aeabi_fmul", "__mulsf3"}) != chip.has_fpu
    assert (cost.max_instructions < 20) == chip.has_fpu
    assert (cost.flash < 64) == chip.has_fpu
    assert cost.ram == 0


@on("cortex-m4f", "cortex-m33", "rv32imac", by="gcc")
def test_costs_equal_a_count_by_hand(tmp_path, chip, compiler):
    code = (THUMB if chip.core.architecture == "arm" else RISCV).replace("\n", ";")
    source = f'__attribute__((naked)) {PREDICT} {{ __asm__("{code}"); }}'
    firmware = write(tmp_path, source, "int32_t")
    turns = np.array([[1, 0], [10, 0], [4, 0]], np.int32)
    cost = measure(firmware, turns, chip=chip, compiler=compiler)
    assert (cost.instructions, cost.max_instructions, cost.stack) == (7 + 4 * 5, 7 + 4 * 10, 16)


@on("cortex-m4f", "rv32imfc")
def test_sizes_count_tables_variables_and_state_but_no_dead_code(tmp_path, chip, compiler):
    source = """
    static const float table[256] = {1, 2, 3};
    const float unused[999] = {1};
    static volatile uint32_t seen = 5;
    void NAME_reset(NAME_state *state) { state->calls = 0; }
    NAME_status NAME_step(NAME_state *state, const REAL in[], REAL out[]) {
        out[0] = table[(seen + state->calls) & 255];
        return 0;
    }"""
    firmware = write(tmp_path, source)
    cost = measure(firmware, rows(firmware, 2), chip=chip, compiler=compiler)
    assert (cost.tables, cost.ram) == (1024, 4 + 24)
    assert 1024 < cost.flash < 1024 + 100


@on("cortex-m4f", by="gcc")
def test_warm_up_is_not_counted(tmp_path, chip, compiler):
    firmware = write(tmp_path, RUNNING_TOTAL)
    cost = measure(firmware, rows(firmware, 5), chip=chip, compiler=compiler)
    assert cost.instructions == cost.max_instructions > 200
    with pytest.raises(InputError, match="too few"):
        measure(firmware, rows(firmware, 2), chip=chip, compiler=compiler)


@on("cortex-m4f", by="gcc")
def test_link_flags_admit_the_c_library(tmp_path, chip, compiler):
    if subprocess.check_output([*compiler.command, "-print-file-name=libm.a"]).strip() == b"libm.a":
        missing("newlib")
    firmware = write(tmp_path, PREDICT + "{ out[0] = __builtin_expf(in[0]); return 0; }")
    newlib = ("--specs=nano.specs", "-lm")
    cost = measure(firmware, rows(firmware, 3), chip=chip, compiler=compiler, link_flags=newlib)
    assert "expf" in cost.symbols


def test_without_a_compiler_the_error_says_what_to_install(tmp_path, monkeypatch):
    def not_installed(package):
        raise metadata.PackageNotFoundError(package)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(metadata, "version", not_installed)
    with pytest.raises(InputError, match=r"gcc or clang.*sensorkiln\[chips\]"):
        find_compiler(None)
    with pytest.raises(InputError, match="arm-none-eabi-gcc"):
        find_compiler(CHIPS["cortex-m7"])


def test_without_the_emulator_the_error_says_what_to_install(tmp_path, monkeypatch):
    chip = CHIPS["cortex-m4f"]
    compiler = need_compiler(chip=chip)
    monkeypatch.setitem(sys.modules, "unicorn", None)
    with pytest.raises(InputError, match=r"unicorn.*sensorkiln\[chips\]"):
        run_rows(write(tmp_path, PRODUCT), chip=chip, compiler=compiler)


def test_cc_chooses_the_host_compiler(monkeypatch):
    need("clang")
    monkeypatch.setenv("CC", "clang -g")
    assert find_compiler(None).family == "clang"
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(InputError, match="no-such-compiler"):
        find_compiler(None)


def test_an_unknown_chip_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'cortex-m4f'"):
        find_chip("cortex-m4")


@pytest.mark.parametrize(
    ("required", "outcome"), [("", pytest.skip.Exception), ("1", pytest.fail.Exception)]
)
def test_a_missing_tool_skips_unless_tools_are_required(monkeypatch, required, outcome):
    monkeypatch.setenv("SENSORKILN_REQUIRE_TOOLS", required)
    with pytest.raises(BaseException, match="not installed") as raised:
        need("no-such-tool")
    assert raised.type is outcome
