"""A tuned SVR, network and forest for each task, and what their C costs on a chip.

Peers work between standardised values, and are not charged for the scaling.
"""

import copy
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from benchmarks import peers
from benchmarks.chip_cost import NEWLIB, PEER_FLAGS
from sensorkiln.algorithms.blocks import sample_rows
from sensorkiln.algorithms.scaling import standardise
from sensorkiln.verification import runner
from sensorkiln.verification.building import open_workshop
from sensorkiln.verification.compilers import find_compiler
from sensorkiln.verification.emulator import Emulator
from sensorkiln.verification.image import read_image
from sensorkiln.workflows.preparation.training_set import probes_like

KINDS = ("SVR", "network", "forest")
N_FOLDS = 4
SVR_SEARCH_ROWS = 2500
COUNTED_ROWS = {"SVR": 2, "network": 8, "forest": 16}
MAX_TERMS = 5000
"""m2cgen prints a term per vector and input. Beyond this many, the cost is extrapolated."""
PART_TERMS = (400, 1200)
AGREEMENT = 1e-3
"""How far the C may be from scikit-learn, in standard deviations of the target."""


@dataclass(frozen=True)
class Tuned:
    kind: str
    estimator: object
    test_rmse: float
    probes: np.ndarray


@dataclass(frozen=True)
class Figures:
    flash: float
    instructions: float
    extrapolated: bool = False


def cached(path, compute, *arguments):
    """Return what an earlier run left at this path, or else compute it and leave it there."""
    if not path.exists():
        joblib.dump(compute(*arguments), path)
    return joblib.load(path)


def tune(task, kind):
    (inputs, targets, groups), (test_inputs, test_targets, _) = _rows(task)
    inputs, input_mean, input_spread = standardise(inputs)
    targets, mean, spread = standardise(targets[:, None])
    shuffled = task.options["split"] == "shuffle"
    folds = KFold(N_FOLDS, shuffle=True, random_state=0) if shuffled else KFold(N_FOLDS)
    if groups is not None:
        folds = GroupKFold(min(N_FOLDS, len(set(groups))))
    rows = np.sort(sample_rows(len(inputs), SVR_SEARCH_ROWS if kind == "SVR" else len(inputs), 0))
    estimator, grid = _grid(kind, inputs.shape[1])
    search = GridSearchCV(estimator, grid, scoring="neg_mean_squared_error", cv=folds, refit=False)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        search.fit(inputs[rows], targets[rows, 0], groups=None if groups is None else groups[rows])
        estimator.set_params(**search.best_params_).fit(inputs, targets[:, 0])
    predicted = mean + spread * estimator.predict((test_inputs - input_mean) / input_spread)
    rmse = float(np.sqrt(np.mean((predicted - test_targets) ** 2)))
    return Tuned(kind, estimator, rmse, probes_like(inputs, 0)[: COUNTED_ROWS[kind]])


def measure(tuned, chip):
    estimator = tuned.estimator
    if tuned.kind == "forest":
        # Quantised data can sit on a threshold, where emlearn goes right and scikit-learn left.
        rows = tuned.probes + np.random.default_rng(0).normal(0, 0.01, tuned.probes.shape)
        return Figures(*_run(peers.emlearn_export, estimator, chip, rows))
    if tuned.kind == "network":
        return Figures(*_run(peers.emlearn_export, estimator, chip, tuned.probes))
    n_vectors, n_inputs = estimator.support_vectors_.shape
    sys.setrecursionlimit(100_000)  # m2cgen nests a sum's terms.
    if n_vectors * n_inputs <= MAX_TERMS:
        return Figures(*_run(peers.m2cgen_export, estimator, chip, tuned.probes))
    sizes = [terms // n_inputs for terms in PART_TERMS]
    parts = [_run(peers.m2cgen_export, _part(estimator, n), chip, tuned.probes) for n in sizes]
    return Figures(*np.polyval(np.polyfit(sizes, parts, 1), n_vectors), extrapolated=True)


def _grid(kind, n_inputs):
    if kind == "SVR":
        widths = [share / n_inputs for share in (0.03, 0.3, 3.0)]
        return SVR(epsilon=0.03), {"C": [1, 10, 100], "gamma": widths}
    if kind == "network":
        network = MLPRegressor(activation="tanh", solver="lbfgs", max_iter=300, random_state=0)
        return network, {"hidden_layer_sizes": [(8,), (24,)], "alpha": [0.01, 0.3, 10.0]}
    forest = RandomForestRegressor(30, random_state=0)
    return forest, {"min_samples_leaf": [2, 5, 20], "max_features": [0.5, 1.0]}


def _rows(task):
    """Return the inputs, targets and groups of the training rows, and those of the test rows."""
    group = task.options["group"]
    batches = task.frame[group] if group else np.zeros(len(task.frame))
    spellings = [spelling.partition("@") for spelling in task.inputs]
    taps = [(name, int(lag)) for name, _, lags in spellings for lag in lags.split(",")]
    for wanted, readable in ((task.train, task.train), (task.test, task.test | True)):
        columns = [
            task.frame[name].where(readable).groupby(batches).shift(lag)
            for name, lag in [*taps, (task.target, 0)]
        ]
        table = np.column_stack(columns)
        rows = wanted & np.isfinite(table).all(axis=1)
        yield table[rows, :-1], table[rows, -1], batches.to_numpy()[rows] if group else None


def _part(svr, n_vectors):
    """Return the SVR with its first vectors alone."""
    part = copy.copy(svr)
    part.support_, part.support_vectors_ = (
        svr.support_[:n_vectors],
        svr.support_vectors_[:n_vectors],
    )
    part.dual_coef_ = part._dual_coef_ = svr.dual_coef_[:, :n_vectors].copy()
    part._n_support = np.full_like(svr._n_support, n_vectors)
    return part


def _run(exporter, estimator, chip, rows):
    """Return the flash and the mean instructions, from one build whose outputs are checked."""
    peer = exporter(estimator)
    with TemporaryDirectory() as folder:
        firmware = peer.write(Path(folder), rows.shape[1])
        with open_workshop(firmware, find_compiler(chip), (*PEER_FLAGS, *peer.flags)) as workshop:
            image = read_image(workshop.model_image(chip, NEWLIB))
    inputs = rows.astype(firmware.dtype)
    emulator = Emulator(chip, chip.core, image, timeout=10 * runner.TIMEOUT_SECONDS)
    row_address, output_address = map(emulator.allocate, (inputs[0].nbytes, inputs.itemsize))
    emulator.count_instructions()
    counts = []
    for row, expected in zip(inputs, estimator.predict(inputs), strict=True):
        emulator.write(row_address, row.tobytes())
        emulator.call("peer_predict", row_address, output_address)
        counts.append(emulator.instructions)
        (found,) = np.frombuffer(emulator.read(output_address, inputs.itemsize), firmware.dtype)
        if not abs(found - expected) <= AGREEMENT:
            raise SystemExit(f"{peer.label} gives {found} on {chip.name}; scikit-learn, {expected}")
    return sum(len(part.contents) for part in image.sections), float(np.mean(counts))
