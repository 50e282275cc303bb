"""The integer reference against decimal arithmetic and the textbook formulas."""

from decimal import Decimal

import numpy as np
import pytest
from msgspec.structs import replace

from sensorkiln import Model
from sensorkiln.arithmetic.integers import NARROW, WIDE
from sensorkiln.reference.fixed.functions import exp2_minus, log2
from sensorkiln.reference.predict import predict
from tests import formulas
from tests.fixed_models import in_every_word_size
from tests.random_models import SHAPES, random_model


@pytest.mark.parametrize(("word", "claimed"), [(NARROW, 3e-5), (WIDE, 2e-8)])
def test_exp2_is_as_accurate_as_the_c_says(word, claimed):
    random, one, bits = np.random.default_rng(0), 1 << word.log_bits, word.kernel_bits
    t = np.r_[0, one - 1, one, random.integers(0, one, 2000), random.integers(0, 40 * one, 500)]
    exact = [float(2 ** (Decimal(-int(value)) / one)) for value in t]
    errors = np.ldexp(exp2_minus(t, word.log_bits, bits, word), -bits) - exact
    assert np.abs(errors).max() <= claimed + 2.0**-bits


@pytest.mark.parametrize("word", [NARROW, WIDE])
def test_exp2_stays_within_the_bounds_that_the_proof_assumes(word):
    t = np.arange(0, 2 << word.log_bits, 1 if word is NARROW else 61)
    for bits in (1, 9, word.kernel_bits):
        values = exp2_minus(t, word.log_bits, bits, word)
        assert 0 <= values.min() < values.max() == values[0] <= 1 << bits


@pytest.mark.parametrize(("word", "claimed"), [(NARROW, 8e-5), (WIDE, 3e-7)])
def test_log2_is_as_accurate_as_the_c_says(word, claimed):
    random, powers = np.random.default_rng(0), 1 << np.arange(1, 63)
    anywhere = random.integers(2**62, 2**63, 3000) >> random.integers(0, 50, 3000)
    x = np.r_[powers - 1, powers, powers + 1, 2**63 - 1, anywhere]
    ln_2 = Decimal(2).ln()
    exact = [float(Decimal(int(value)).ln() / ln_2) for value in x]
    assert np.abs(np.ldexp(log2(x, word), -word.log_bits) - exact).max() <= claimed


@pytest.mark.parametrize("shape", SHAPES)
def test_every_word_size_follows_the_formulas(shape):
    models = in_every_word_size(random_model(shape, "fixed", seed=7))
    record = models[0].record
    signals = [tap.signal for tap in record.interface.taps]
    floors, ceilings = np.array([signal.widened(8) for signal in record.interface.outputs]).T
    exact = formulas.evaluate(record.plan, record.probes).clip(floors, ceilings)
    lows, highs = np.array([signal.widened(0) for signal in record.interface.tap_signals]).T
    unsaturated = ((lows <= record.probes) & (record.probes <= highs)).all(axis=1)
    errors = []
    for model in models:
        tables = model.rounding.tables
        outputs = tables.decode(predict(tables, tables.encode(record.probes, signals))[0])
        errors.append((np.abs(outputs - exact) / record.plan.unscale.gain)[unsaturated].max())
    assert len(errors) >= 2
    assert max(errors) < 0.05
    assert errors[-1] < 1e-5


def test_blended_kernel_experts_reach_the_rare_peaks_of_a_target():
    record = random_model("kernel-cmeans", "fixed").record
    # The same predictions, but of a target whose deviation is a hundredth of its range.
    unscale = replace(record.plan.unscale, gain=record.plan.unscale.gain / 50)
    experts = tuple(
        replace(
            e, intercepts=50 * e.intercepts, kernel=replace(e.kernel, weights=50 * e.kernel.weights)
        )
        for e in record.plan.experts
    )
    peaky = Model(replace(record, plan=replace(record.plan, experts=experts, unscale=unscale)))
    errors = peaky.predict(record.probes) - formulas.evaluate(record.plan, record.probes)
    assert np.abs(errors / record.plan.unscale.gain).max() < 0.01
