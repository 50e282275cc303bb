"""The ATmega328P, with its 16-bit int, tables in flash and avr-libc's floats."""

import shutil

import numpy as np
import pytest

from firmware_tests.exports import WARNINGS, assert_exact, cost_of, exported
from firmware_tests.test_runners import PREDICT, PRODUCT, RUNNING_TOTAL, rows, run_rows, write
from firmware_tests.tools import need_compiler
from sensorkiln.errors import CheckFailed, InputError
from sensorkiln.verification import runner
from sensorkiln.verification.chips import CHIPS
from tests.random_models import SHAPES, random_model

AVR = CHIPS["atmega328p"]
FLAG_SETS = {"Os": ["-Os", "-std=c99", *WARNINGS], "lto": ["-O2", "-flto"]}


@pytest.fixture(autouse=True)
def _tools():
    need_compiler("gcc", AVR)


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_block_is_exact_and_owns_no_ram(shape, arithmetic, tmp_path):
    model = random_model(shape, arithmetic, seed=1)
    firmware = exported(model, tmp_path)
    for flags in FLAG_SETS.values():
        assert_exact(model, firmware, 100, chip=AVR, flags=flags)
    cost = cost_of(model, firmware, AVR, flags=["-Os"])
    assert cost.tables > 0
    assert "__do_copy_data" not in cost.symbols
    assert firmware.has_state or cost.ram == 0


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
def test_cpp_is_exact_without_warnings(arithmetic, tmp_path):
    model = random_model("everything", arithmetic)
    flags = ["-Os", "-x", "c++", "-std=c++11", *WARNINGS]
    assert_exact(model, exported(model, tmp_path), 100, chip=AVR, flags=flags)


def test_float_operators_round_as_ieee_does(tmp_path):
    body = "".join(f"out[{n}] = in[0] {sign} in[1];" for n, sign in enumerate("+-*/"))
    firmware = write(tmp_path, f"{PREDICT} {{ {body} return 0; }}", n_outputs=4)
    random = np.random.default_rng(0)
    shape = (6000, 2)
    # Short mantissas give ties, and those next to a power of two give carries.
    mantissas = random.integers(0, 2**23, shape) >> random.integers(0, 23, shape)
    mantissas = (mantissas << random.integers(0, 23, shape)) * random.choice([1, -1], shape)
    exponents = random.integers(110, 145, shape) + 256 * random.integers(0, 2, shape)
    inputs = (exponents << 23 | mantissas % 2**23).astype(np.uint32).view(np.float32)
    a, b = inputs.T
    expected = np.column_stack([a + b, a - b, a * b, a / b])
    assert run_rows(firmware, inputs, chip=AVR).outputs.tobytes() == expected.tobytes()


def test_state_outlives_a_batch(tmp_path):
    firmware = write(tmp_path, RUNNING_TOTAL)
    inputs = rows(firmware, 5000)
    result = runner.run(firmware, inputs, np.arange(5000) == 4500, chip=AVR, flags=["-O0"])
    totals = np.concatenate([inputs[:4500, 0].cumsum(), inputs[4500:, 0].cumsum()])
    assert np.array_equal(result.outputs[:, 0], totals)
    assert np.flatnonzero(result.status).tolist() == [0, 1, 4500, 4501]


@pytest.mark.parametrize("turns", [1, 16381, 16382, 60000])
def test_costs_equal_a_count_by_hand(tmp_path, turns):
    # 1 + 2 + 2 + 2 cycles, four for each turn but three for the last, and 2 + 4.
    code = r"movw r30, r24\n ld r24, Z+\n ld r25, Z\n push r2\n 1: sbiw r24, 1\n brne 1b\n"
    source = f'__attribute__((naked)) {PREDICT} {{ __asm__("{code} pop r2\\n ret"); }}'
    inputs = np.array([[turns, 0]] * 3, np.int32)
    cost = runner.measure(write(tmp_path, source, "int32_t"), inputs, chip=AVR)
    assert cost.cycles == cost.max_cycles == 12 + 4 * turns
    assert (cost.flash, cost.ram, cost.stack, cost.instructions) == (16, 0, 3, None)


@pytest.mark.parametrize("sizes", [(16000, 16700), (30000, 30000), (40000, 1)])
def test_tables_beyond_the_flash_are_refused(tmp_path, sizes):
    tables = "const char a[%d] ROM = {1}, b[%d] ROM = {2};" % sizes  # noqa: UP031
    body = "{ out[0] = (int)a; return (int)b; }"
    source = f"#define ROM __attribute__((progmem))\n{tables}{PREDICT}{body}"
    with pytest.raises(InputError, match=r"does not fit atmega328p.*32768 B"):
        run_rows(write(tmp_path, source), chip=AVR)


def test_a_state_beyond_the_ram_is_refused(tmp_path):
    model = random_model("affine", lags=[200])
    with pytest.raises(InputError, match=r"does not fit atmega328p.*2048 B of RAM"):
        assert_exact(model, exported(model, tmp_path), chip=AVR)


@pytest.mark.parametrize(
    ("body", "cause"), [("out[0] = __builtin_expf(in[0]);", "exp"), ("for (;;) {}", "not finish")]
)
def test_the_c_library_or_a_hang_fails(tmp_path, monkeypatch, body, cause):
    monkeypatch.setattr(runner, "TIMEOUT_SECONDS", 1)
    with pytest.raises(CheckFailed, match=cause):
        run_rows(write(tmp_path, f"{PREDICT} {{ {body} return 0; }}"), chip=AVR)


def test_float64_is_refused(tmp_path):
    with pytest.raises(InputError, match="atmega328p has no float64"):
        run_rows(write(tmp_path, PRODUCT, "double"), chip=AVR)


@pytest.mark.parametrize(("program", "package"), [("avr-gcc", "gcc-avr"), ("simavr", "simavr")])
def test_a_missing_program_is_named(tmp_path, monkeypatch, program, package):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == program else which(name))
    with pytest.raises(InputError, match=package):
        run_rows(write(tmp_path, PRODUCT), chip=AVR)
