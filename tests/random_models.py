"""Models with random tables, which reach every block without fitting anything."""

import numpy as np

from sensorkiln import Model
from sensorkiln.plan.correction import Correction
from sensorkiln.plan.experts import Expert, GaussianSum, PolynomialSum, SigmoidSum
from sensorkiln.plan.gates import CMeansGate, GaussianGate, NearestGate, ResidualGate, Type2Gate
from sensorkiln.plan.interface import Interface, Signal, Tap
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.plan.plan import Logs, Plan, Scaling
from sensorkiln.plan.trim import Trim

SHAPES = {
    "affine": {},
    "rules": {"gate": "gaussian", "experts": ["affine"] * 4},
    "gaussian": {"experts": ["gaussian"]},
    "polynomial": {"experts": ["polynomial"], "n_outputs": 3},
    "sigmoid": {"experts": ["affine+sigmoid"], "n_outputs": 2},
    "wide": {"n_inputs": 25, "n_outputs": 9, "gate": "gaussian", "experts": ["affine"] * 2},
    "single": {"n_inputs": 1, "lags": [3]},
    "type2": {"gate": "type2", "experts": ["affine"] * 3},
    "type2-least": {"gate": "type2-least", "experts": ["affine"] * 3, "n_outputs": 2},
    "cmeans": {"gate": "cmeans", "experts": ["affine"] * 4},
    "kernel-cmeans": {"gate": "kernel-cmeans", "experts": ["gaussian"] * 3, "n_outputs": 2},
    "nearest": {"gate": "nearest", "experts": ["affine", "polynomial", "gaussian"]},
    "residual": {"gate": "residual", "experts": ["affine", "gaussian", "affine"], "n_outputs": 2},
    "free-run": {
        "gate": "gaussian",
        "experts": ["affine"] * 2,
        "n_inputs": 1,
        "n_outputs": 2,
        "lags": [1, 2],
        "feedback": "predicted",
        "limited": True,
        "correction": Correction(max_age=5),
    },
    "corrected": {"correction": Correction(gain=0.9, max_age=2)},
    "logs": {"logs": [0, 2]},
    "average": {"gate": "average", "experts": ["affine"] * 3 + ["gaussian"], "logs": [1]},
    "trimmed": {"gate": "gaussian", "experts": ["affine"] * 2, "n_outputs": 2, "trimmed": True},
    "everything": {
        "gate": "gaussian",
        "experts": ["affine", "gaussian", "polynomial", "affine+gaussian", "sigmoid"],
        "n_outputs": 2,
        "n_features": 3,
        "lags": [0, 2],
        "feedback": "measured",
        "limited": True,
    },
}


def random_model(shape, arithmetic="float32", seed=0, **changes):
    model = _model(np.random.default_rng(seed), **SHAPES[shape] | changes)
    limit = 0.005 * max(signal.span for signal in model.record.interface.outputs)
    return model.configured(arithmetic=arithmetic, max_rounding_error=limit)


def _model(
    random,
    n_inputs=3,
    n_outputs=1,
    n_features=None,
    gate=None,
    experts=("affine",),
    lags=(0,),
    feedback=None,
    limited=False,
    trimmed=False,
    logs=(),
    correction=None,
):
    size = 10 ** random.uniform(-3, 3)
    outputs = [_signal(random, f"y{n}", size, limited and n == 0) for n in range(n_outputs)]
    inputs = [
        _signal(random, f"x{n}", 10 ** random.uniform(-4, 4), limited and n == 1)
        for n in range(n_inputs)
    ]
    taps = [Tap(signal, lag) for signal in range(n_inputs) for lag in lags]
    if feedback:
        inputs.insert(0, outputs[0])
        taps = [Tap(0, 1), Tap(0, 3), *(Tap(tap.signal + 1, tap.lag) for tap in taps)]
    width = n_features or len(taps)
    if gate == "residual":
        taps += [Tap(len(inputs) + n, 1) for n in range(n_outputs)]
        inputs, feedback = inputs + outputs, "measured"
    interface = Interface(tuple(inputs), tuple(outputs), tuple(taps), feedback, correction)
    middles, halves = _middles_and_halves(interface.tap_signals)
    plan = Plan(
        scale=Scaling(middles, 1 / halves),
        trim=_trim(random) if trimmed else None,
        logs=_logs(random, logs) if logs else None,
        projection=random.normal(0, 0.4, (width, len(taps))) if n_features else None,
        gate=gate and _gate(random, gate, len(experts), width),
        experts=tuple(_expert(random, kind, width, n_outputs) for kind in experts),
        unscale=Scaling(*_middles_and_halves(outputs)),
    )
    probes = middles + halves * random.uniform(-1, 1, (64, len(taps)))
    return Model(
        ModelRecord(method="random", settings={}, interface=interface, plan=plan, probes=probes)
    )


def _signal(random, name, size, limited):
    # A signal that is centred on zero meets the subnormals.
    middle = size * float(random.choice([0, 1, -7]))
    limits = (middle - 0.9 * size, middle + 1.1 * size) if limited else None
    return Signal(name, "", middle - size, middle + size, limits)


def _middles_and_halves(signals):
    low, high = np.array([(signal.low, signal.high) for signal in signals]).T
    return (low + high) / 2, (high - low) / 2


def _trim(random):
    targets, sources = np.array([(1, -1), (1, 1), (1, 0), (0, 1), (3, -1), (4, 2)]).T
    return Trim(targets, sources, random.uniform(0.1, 1, len(targets)), fingerprint=0xC0FFEE)


def _logs(random, inputs):
    gaps = random.uniform(0.05, 0.5, len(inputs))
    return Logs(np.array(inputs), -1 - gaps, gaps / 2, random.normal(0, 0.1, len(inputs)), 1 - gaps)


def _gate(random, kind, n_rules, n_features):
    centres = random.uniform(-1, 1, (n_rules, n_features))
    widths = random.uniform(0.3, 1.2, centres.shape)
    gaussian = GaussianGate.from_widths(centres, widths)
    if kind == "average":
        return GaussianGate(gaussian.slopes, gaussian.shifts, np.array([n_rules - 1, 1]))
    if kind.startswith("type2"):
        factors = random.normal(0, 0.3, (n_rules, n_features, n_features))
        covariances = factors @ factors.mT + 0.2 * np.eye(n_features)
        weights = random.dirichlet([5] * n_rules)
        return Type2Gate.from_mixture(gaussian, "least" in kind, weights, centres, covariances)
    exemplars = np.vstack([centres, -centres])
    return {
        "gaussian": gaussian,
        "cmeans": CMeansGate(centres),
        "kernel-cmeans": CMeansGate(centres, softness=0.8),
        "nearest": NearestGate(widths[0], exemplars, np.arange(2 * n_rules) % n_rules),
        "residual": ResidualGate(n_rules, n_features, forgetting=0.6),
    }[kind]


def _expert(random, kind, n_features, n_outputs):
    vectors = random.uniform(-1, 1, (5, n_features))
    weights = random.normal(0, 0.5, (5, n_outputs))
    kernel = None
    if "gaussian" in kind:
        kernel = GaussianSum.from_widths(vectors, random.uniform(0.5, 2, n_features), weights)
    if "polynomial" in kind:
        kernel = PolynomialSum(random.uniform(0, 1, 5), vectors / n_features, weights, degree=3)
    if "sigmoid" in kind:
        kernel = SigmoidSum(random.uniform(-1, 1, 5), vectors, weights / 2)
    slopes = random.normal(0, n_features**-0.5, (n_outputs, n_features))
    return Expert(random.normal(0, 0.3, n_outputs), slopes if "affine" in kind else None, kernel)
