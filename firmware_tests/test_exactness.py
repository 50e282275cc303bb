"""The C equals Python in every bit, whatever the block, chip, compiler and flags."""

import platform
import re
from itertools import filterfalse

import numpy as np
import pytest
from msgspec.structs import replace

from firmware_tests.exports import WARNINGS, assert_exact, exported
from firmware_tests.tools import is_avr, need_compiler
from sensorkiln import CheckFailed, Model, Status
from sensorkiln.plan.experts import Expert
from sensorkiln.plan.interface import Signal
from sensorkiln.plan.model_record import ARITHMETICS
from sensorkiln.plan.plan import Plan, Scaling
from sensorkiln.verification import runner
from sensorkiln.verification.chips import CHIPS
from sensorkiln.workflows.exporting.trial import run_trial
from tests.random_models import SHAPES, random_model

# -fbuiltin lets the compiler turn loops into memcpy, as it may in a hosted build.
FLAG_SETS = {
    "O0": ["-O0"],
    "Os": ["-Os", "-fbuiltin", "-std=c99", *WARNINGS],
    "Ofast": ["-O3", "-ffast-math", "-ffp-contract=fast", "-fbuiltin", "-flto"],
    "C++": ["-O2", "-x", "c++", "-std=c++11", *WARNINGS],
}
ON_X86 = platform.machine() in ("x86_64", "AMD64")


@pytest.fixture(scope="module", params=ARITHMETICS)
def everything(request, tmp_path_factory):
    model = random_model("everything", request.param)
    return model, exported(model, tmp_path_factory.mktemp("everything"))


@pytest.mark.parametrize("compiler", ["gcc", "clang"], indirect=True)
@pytest.mark.parametrize("flags", FLAG_SETS)
def test_every_chip_compiler_and_flag_set(everything, chip, compiler, flags):
    options = {"chip": chip, "compiler": compiler, "flags": FLAG_SETS[flags]}
    assert_exact(*everything, 300, flush_to_zero=flags == "Ofast", **options)


@pytest.mark.parametrize("chip", ["host", "cortex-m0plus", "cortex-m4f", "rv32imfc"], indirect=True)
def test_the_compiler_from_pip(everything, chip):
    flags = ["-O3", "-ffast-math"]
    assert_exact(*everything, 300, chip=chip, compiler=need_compiler("zig", chip), flags=flags)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_block(shape, arithmetic, tmp_path):
    model = random_model(shape, arithmetic, seed=1)
    firmware = exported(model, tmp_path)
    hosted = ["-fbuiltin", *WARNINGS]
    for family, flags in (("gcc", ["-Ofast", "-march=native"]), ("clang", ["-O3", "-ffast-math"])):
        options = {"compiler": need_compiler(family), "flags": flags + hosted}
        assert_exact(model, firmware, 5000, flush_to_zero=True, **options)
    for chip in filterfalse(is_avr, CHIPS.values()):
        options = {"compiler": need_compiler("gcc", chip), "flags": ["-Ofast", *hosted]}
        assert_exact(model, firmware, 100, chip=chip, **options)


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
@pytest.mark.parametrize("shape", ["single", "free-run", "corrected", "residual", "everything"])
def test_rare_outliers_gaps_and_resets_in_any_order(shape, arithmetic, tmp_path):
    # Rare, so that the guard is often skipped, and is needed again for just one sample.
    model, random = random_model(shape, arithmetic), np.random.default_rng(0)
    low, high = np.array([(signal.low, signal.high) for signal in model.record.interface.inputs]).T
    values = random.uniform(low, high, (20_000, len(low)))
    chance = 0.03 / len(low)
    mishaps = random.choice([0, -1e4, 2, np.nan], values.shape, p=[1 - 3 * chance, *[chance] * 3])
    rows = model.rounding.tables.encode(values + mishaps * (high - low))
    restarts = random.random(len(rows)) < 0.03
    restarts[0] = True
    run = runner.run(exported(model, tmp_path), rows, restarts, compiler=need_compiler("gcc"))
    np.testing.assert_equal((run.outputs, run.status), model.run(rows, restarts))
    assert {0, Status.OUTSIDE_TRAINING} <= set(run.status.tolist())


def test_compilers_without_gnu_extensions(everything):
    flags = ["-O3", "-ffast-math", "-march=native", "-U__GNUC__"]
    assert_exact(*everything, compiler=need_compiler("clang"), flags=flags)


@pytest.mark.skipif(not ON_X86, reason="only x86 has the x87 unit")
@pytest.mark.parametrize("mode", ["-std=c99", "-Ofast"])
def test_x87_is_exact_in_float32(mode, tmp_path):
    model = random_model("everything")
    flags = ["-O2", mode, "-mfpmath=387"]
    assert_exact(model, exported(model, tmp_path), compiler=need_compiler("gcc"), flags=flags)


@pytest.mark.parametrize("flag", ["-fsingle-precision-constant", *["-mfpmath=387"] * ON_X86])
def test_float64_does_not_compile_where_it_would_be_wrong(flag, tmp_path):
    model = random_model("rules", "float64")
    with pytest.raises(CheckFailed, match="needs"):
        assert_exact(model, exported(model, tmp_path), compiler=need_compiler("gcc"), flags=[flag])


@pytest.mark.parametrize("chip", ["cortex-m0plus", "cortex-m4f", "cortex-m33"], indirect=True)
def test_soft_double_subtraction_next_to_a_power_of_two(chip, tmp_path):
    record = random_model("affine", "float64", n_inputs=1).record
    signal = Signal("x", "", -2.0, 2.0)
    plan = Plan(
        scale=Scaling(np.ones(1), np.ones(1)),
        experts=(Expert(np.zeros(1), np.ones((1, 1))),),
        unscale=Scaling(np.zeros(1), np.ones(1)),
    )
    model = Model(replace(record, interface=replace(record.interface, inputs=(signal,)), plan=plan))
    random = np.random.default_rng(0)
    rows = random.uniform(-2, 2, (2000, 1)) * 2.0 ** -random.integers(30, 36, (2000, 1))
    options = {"chip": chip, "compiler": need_compiler("gcc", chip)}
    run = runner.run(exported(model, tmp_path), rows, np.zeros(len(rows), bool), **options)
    assert np.array_equal(run.outputs, rows - 1)


def test_the_trial_notices_fused_arithmetic(tmp_path):
    model, chip = random_model("rules"), CHIPS["cortex-m4f"]
    firmware = exported(model, tmp_path)
    source = tmp_path / "sensor.c"
    source.write_text(source.read_text().replace("vmla", "vfma"))
    comparison, _ = run_trial(model, firmware, 600, chip=chip, compiler=need_compiler("gcc", chip))
    assert comparison.differing > 20


def test_the_trial_notices_a_change_in_any_table(tmp_path):
    model = random_model("everything", lags=[0], feedback=None)
    firmware = exported(model, tmp_path)
    source = tmp_path / "sensor.c"
    original = source.read_text()
    tables = list(re.finditer(r"static const .* (sensor_\w+)\[.*= \{", original))
    assert len(tables) == 9
    for table in tables:
        # An offset that only stands in for zero is below the format's resolution, by design.
        entry = re.compile(r"\d\.(\d)\d+e(?!-1\d)|0x\w{3}(\w)").search(original, table.end())
        digit = entry.start(entry.lastindex)
        changed = "1" if original[digit] != "1" else "2"
        source.write_text(original[:digit] + changed + original[digit + 1 :])
        comparison, _ = run_trial(model, firmware, 600, compiler=need_compiler())
        assert comparison.differing, table[1]


def test_the_trial_notices_a_change_in_any_constant_of_a_series(tmp_path):
    model = random_model("rules", logs=[0])
    firmware = exported(model, tmp_path)
    source = tmp_path / "sensor.c"
    original = source.read_text()
    constants = list(re.finditer(r"series = [^;]*?\d\.(\d)\d+e", original))
    assert len(constants) >= 3
    for constant in constants:
        changed = "1" if constant[1] != "1" else "2"
        source.write_text(original[: constant.start(1)] + changed + original[constant.end(1) :])
        comparison, _ = run_trial(model, firmware, 600, compiler=need_compiler())
        assert comparison.differing, constant[0]
