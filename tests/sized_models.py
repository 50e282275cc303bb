"""Random models of the shapes and sizes that `auto` searches, for the cost estimate."""

import numpy as np
from msgspec.structs import replace

from sensorkiln import Model
from sensorkiln.plan.experts import GaussianSum, SigmoidSum
from tests.random_models import random_model

KINDS = ("rules", "kernel", "average", "network", "mixture", "kernel", "linear")


def sized_models(count, arithmetic, seed):
    random = np.random.default_rng(seed)
    return [_sized(random, KINDS[index % len(KINDS)], arithmetic) for index in range(count)]


def _sized(random, kind, arithmetic):
    projected, lagged, logged, paired = random.random(4) < (0.25, 0.35, 0.3, 0.15)
    n_inputs = int(random.choice([8, 20, 60] if projected else [2, 4, 6, 8, 12, 16, 24, 32]))
    gate = {"rules": "gaussian", "average": "average", "mixture": "average"}.get(kind)
    record = random_model(
        "affine",
        seed=random.integers(1000),
        n_inputs=n_inputs // 2 if lagged else n_inputs,
        lags=(0, 2) if lagged else (0,),
        n_outputs=2 if paired else 1,
        n_features=int(random.integers(2, 7)) if projected else None,
        logs=[0, 1][: random.integers(1, 3)] if logged else (),
        gate=gate,
        experts=["affine"] * (random.integers(2, 12) if gate else 1),
    ).record
    plan = record.plan
    if kind not in ("rules", "linear"):
        shape = (random.integers(3, 70), plan.n_features)
        vectors = random.uniform(-1, 1, shape)
        widths = random.uniform(0.5, 1.2, shape[1]) * np.sqrt(shape[1] / 2)
        weights = random.normal(0, 0.3, (shape[0], plan.n_outputs))
        kernel = GaussianSum.from_widths(vectors, widths, weights)
        if kind in ("network", "mixture"):
            kernel = SigmoidSum(random.normal(0, 0.3, shape[0]), vectors / (2 * widths), weights)
        plan = replace(plan, experts=(*plan.experts[:-1], replace(plan.experts[-1], kernel=kernel)))
    # So loose a limit leaves fixed arithmetic its narrowest words.
    return Model(replace(record, plan=plan, arithmetic=arithmetic, max_rounding_error=1e30))
