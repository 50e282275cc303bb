from copy import deepcopy
from decimal import Decimal

import numpy as np
import pytest

from sensorkiln import CheckFailed, Status
from sensorkiln.arithmetic.exp2 import exp2_constants
from sensorkiln.arithmetic.floats import FLOAT32, FLOAT64
from sensorkiln.arithmetic.log2 import log2_constants
from sensorkiln.plan.model_record import ARITHMETICS
from sensorkiln.reference.floating.cmeans_gate import square_root
from sensorkiln.reference.floating.exp2 import exp2_minus
from sensorkiln.reference.floating.log2 import log2
from sensorkiln.reference.predict import predict
from sensorkiln.verification import stimuli
from tests import formulas
from tests.random_models import SHAPES, random_model


@pytest.mark.parametrize(("number", "cutoff", "bound"), [(FLOAT32, 40, 2e-7), (FLOAT64, 80, 3e-16)])
def test_exp2_is_as_accurate_as_the_c_says(number, cutoff, bound):
    t = number.cast(np.random.default_rng(0).uniform(0, cutoff - 0.1, 3000))
    errors = [
        abs(Decimal(float(found)) * 2 ** Decimal(float(power)) - 1)
        for power, found in zip(t, exp2_minus(t, number), strict=True)
    ]
    assert max(errors) < bound
    assert list(exp2_minus(number.cast([0, 3, cutoff, 1e30]), number)) == [1, 0.125, 0, 0]


@pytest.mark.parametrize(("arithmetic", "tolerance"), [("float32", 2e-5), ("float64", 1e-13)])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_reference_computes_the_textbook_formulas(shape, arithmetic, tolerance):
    model = random_model(shape, arithmetic, limited=False)
    record, tables = model.record, model.rounding.tables
    found, status = predict(tables, tables.number.cast(record.probes))
    errors = (found - formulas.evaluate(record.plan, record.probes)) / record.plan.unscale.gain
    assert np.abs(errors).max() < tolerance
    assert not status.any()


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_valid_input_gives_a_valid_output(shape, arithmetic):
    model = random_model(shape, arithmetic)
    rows, restarts = stimuli.trial(model.record, model.rounding.tables, 3000)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        outputs, status = model.run(rows, restarts)
    withheld = (status & np.uint8(Status.INVALID_INPUT | Status.WARMING_UP)) > 0
    assert (model.rounding.tables.valid(outputs) == ~withheld[:, None]).all()
    assert withheld.any()
    assert (status & np.uint8(Status.OUTSIDE_TRAINING) > 0).sum() > 300


def test_flags_change_exactly_at_the_training_range():
    model = random_model("affine", "float64", n_inputs=1)
    low, high = model.record.interface.inputs[0].low, model.record.interface.inputs[0].high
    values = [low, high, np.nextafter(low, -np.inf), np.nextafter(high, np.inf), np.inf, np.nan]
    assert list(model.predict(np.array(values), return_status=True)[1]) == [0, 0, 2, 2, 1, 1]


def test_inputs_saturate_and_outputs_are_limited():
    model = random_model("affine", "float64", n_inputs=1)
    signal = model.record.interface.inputs[0]
    x = np.linspace(signal.low, signal.high, 11)
    free = model.predict(x)
    held, status = model.configured(ranges={"x0": (x[2], x[8])}).predict(x, return_status=True)
    assert list(held) == list(free[np.clip(range(11), 2, 8)])
    assert list(status) == [2, 2, 0, 0, 0, 0, 0, 0, 0, 2, 2]
    limits = sorted(free[[1, 9]])
    held, status = model.configured(ranges={"y0": limits}).predict(x, return_status=True)
    assert list(held) == list(np.clip(free, *limits))
    assert list(status) == [4, *[0] * 9, 4]


def test_a_row_does_not_depend_on_its_neighbours():
    model = random_model("everything", lags=[0], feedback=None)
    rows = model.record.probes
    together = model.predict(np.tile(rows, (300, 1)))[-len(rows) :]
    alone = np.concatenate([model.predict(row[None]) for row in rows])
    assert together.tobytes() == alone.tobytes()


def test_a_copy_of_the_tables_predicts_the_same():
    tables = (model := random_model("type2")).rounding.tables
    rows = tables.encode(model.record.probes)
    expected = predict(tables, rows)[0].tobytes()
    for constants in (exp2_constants, log2_constants):
        constants.cache_clear()
    assert predict(deepcopy(tables), rows)[0].tobytes() == expected


def test_a_model_that_could_overflow_is_refused():
    model = random_model("polynomial").configured(ranges={"x0": (-1e30, 1e30)})
    with pytest.raises(CheckFailed, match="too large or too small for float32"):
        model.predict(model.record.probes)


@pytest.mark.parametrize(("number", "bound"), [(FLOAT32, 2e-7), (FLOAT64, 3e-16)])
def test_log2_and_square_root_are_as_accurate_as_the_c_says(number, bound):
    x = number.cast(2 ** np.random.default_rng(0).normal(0, 3, 3000))
    for value, logarithm, root in zip(x, log2(x, number), square_root(x, number), strict=True):
        exact = Decimal(float(value)).ln() / Decimal(2).ln()
        assert abs(Decimal(float(logarithm)) - exact) / max(1, abs(exact)) < bound
        assert abs(Decimal(float(root)) / Decimal(float(value)).sqrt() - 1) < bound
