"""Random models in integers: in every word size, and with tables and ranges far from the usual."""

from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from sensorkiln import Model
from sensorkiln.arithmetic.integers import MAX_COUNT
from sensorkiln.plan.experts import GaussianSum
from sensorkiln.plan.fixed.proof import Overflow
from sensorkiln.plan.fixed.rounding import round_to_fixed, words_to_try
from sensorkiln.plan.gates import GaussianGate
from tests.random_models import random_model


def in_every_word_size(model):
    """Return the model in each choice of words that can be proved, however inexact it is."""
    record, models = model.record, []
    for words in words_to_try(record.plan):
        with suppress(Overflow):
            tables = round_to_fixed(record.plan, record.interface, record.probes, words)
            models.append(Model(replace(record, fixed=tables)))
    return models


def wild_model(shape, seed):
    """Widths and weights spread over decades, and ranges take from 8 bits up to all of int32_t."""
    random = np.random.default_rng(seed)
    record = random_model(shape, "fixed", seed).record
    gate = record.plan.gate
    if isinstance(gate, GaussianGate):
        gate = GaussianGate.from_widths(gate.centres, _spread(random, gate.widths))
    experts = tuple(_wild_expert(random, expert) for expert in record.plan.experts)
    model = Model(replace(record, plan=replace(record.plan, gate=gate, experts=experts)))
    ranges, resolutions = {}, {}
    for signal in (*record.interface.inputs, *record.interface.outputs):
        reach = max(-signal.low, signal.high) * random.uniform(1, 2)
        most = MAX_COUNT // 2 if signal.name in model.outputs else MAX_COUNT
        if counts := random.choice([0, 127, 2**15, 2**23, most]):
            ranges[signal.name], resolutions[signal.name] = (-reach, reach), reach / counts
    return model.configured(ranges=ranges, resolutions=resolutions)


def _spread(random, values):
    return values * 10 ** random.uniform(-2, 2, values.shape)


def _wild_expert(random, expert):
    kernel = expert.kernel
    if kernel:
        kernel = replace(kernel, weights=_spread(random, kernel.weights))
    if isinstance(kernel, GaussianSum):
        factors = _spread(random, np.ones_like(kernel.stretch))
        kernel = replace(kernel, stretch=kernel.stretch * factors, vectors=kernel.vectors * factors)
    slopes = None if expert.slopes is None else _spread(random, expert.slopes)
    return replace(expert, slopes=slopes, kernel=kernel)
