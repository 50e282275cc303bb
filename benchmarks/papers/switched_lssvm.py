"""Switched LS-SVM on the paper's two curves, and on a three-mode ARX plant. All simulated."""

from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.papers.tables import print_table
from sensorkiln import LinearRegressor, LSSVMRegressor, SwitchedLSSVMRegressor
from sensorkiln.algorithms.modes import affinity_clusters
from sensorkiln.algorithms.scaling import standardise
from sensorkiln.arrays import rms
from sensorkiln.data.switched import ARX_NOISE, line_and_parabola, switched_arx

CURVE_SEEDS, ARX_SEEDS = 20, 10


def share_right(truth, found):
    """Return the share of rows in their true mode, under the best one-to-one naming."""
    table = contingency_matrix(truth, found)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(truth)


def curves_trial(seed):
    frame = line_and_parabola(seed)
    model = SwitchedLSSVMRegressor().fit(frame[["x"]].to_numpy(), frame.y)
    line = np.bincount(model.modes_[frame["mode"] == 0]).argmax()
    grid = np.linspace(-5, 1, 61)
    slope, intercept = np.polyfit(grid, model.predict_modes(grid[:, None])[:, line, 0], 1)
    clusters = affinity_clusters(standardise(frame[["x", "y"]].to_numpy())[0], seed=0)
    ideal = (frame.y - frame.x**2 / 2).abs() < (frame.y - 2 * frame.x + 1).abs()
    return {
        ("Clusters before merging", "2", ""): clusters.max() + 1,
        ("Modes", "2", "2"): len(model.kernels_),
        ("Rows assigned rightly, %", "", "90"): 100 * share_right(frame["mode"], model.modes_),
        ("The same by the true curves, %", "", ""): 100 * np.mean(ideal == frame["mode"]),
        ("Error of the slope", "0.0098", "0.1"): abs(slope - 2),
        ("Error of the intercept", "0.0196", "0.25"): abs(intercept + 1),
        ("The line gets the linear kernel", "by hand", ""): model.kernels_[line] == "linear",
        ("Warns that x cannot tell the mode", "", ""): bool(model.caveats()),
    }


def arx_rows(seed):
    frame = switched_arx(seed=seed)
    X = np.column_stack([frame.y, frame.u])[:-1]
    return X, frame.y.to_numpy()[1:], frame["mode"].to_numpy()[1:]


def arx_trial(seed):
    (X, y, mode), (fresh, truth, fresh_mode) = arx_rows(seed), arx_rows(1000 + seed)
    model = SwitchedLSSVMRegressor(selector="residual").fit(X, y)
    tracked, modes = model.track(fresh, truth)
    given = SwitchedLSSVMRegressor(selector="given").fit(np.column_stack([X, mode]), y)
    steady = np.convolve(np.diff(fresh_mode, prepend=-1) != 0, np.ones(3))[:-2] == 0
    return {
        ("Modes found",): len(model.kernels_),
        ("Steps tracked in the right mode, %",): 100 * share_right(fresh_mode, modes),
        ("RMSE, `given`",): rms(given.predict(np.column_stack([fresh, fresh_mode])) - truth),
        ("RMSE, `residual`",): rms(tracked - truth),
        ("RMSE, `residual`, without 3 steps from each switch",): rms((tracked - truth)[steady]),
        ("RMSE, `nearest`",): rms(model.predict(fresh) - truth),
        ("RMSE, one LS-SVM",): rms(LSSVMRegressor(max_vectors=64).fit(X, y).predict(fresh) - truth),
        ("RMSE, linear",): rms(LinearRegressor().fit(X, y).predict(fresh) - truth),
    }


def summarise(header, trials):
    columns = {key: np.array([trial[key] for trial in trials]) for key in trials[0]}
    rows = [
        (*key, f"{values.sum()} of {len(values)}", "")
        if values.dtype == bool
        else (*key, float(np.median(values)), f"{values.min():.3g} to {values.max():.3g}")
        for key, values in columns.items()
    ]
    print_table([*header, "Median", "Range"], rows)


def draw(path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    frame, grid = line_and_parabola(), np.linspace(-5, 1, 61)
    model = SwitchedLSSVMRegressor().fit(frame[["x"]].to_numpy(), frame.y)
    for mode, curve in enumerate(model.predict_modes(grid[:, None])[..., 0].T):
        left.plot(grid, curve, label=f"{model.kernels_[mode]} kernel")
        left.scatter(frame.x[model.modes_ == mode], frame.y[model.modes_ == mode], s=12)
    left.set(title="Modes found (simulated)", xlabel="x", ylabel="y")
    left.legend()
    (X, y, _), (fresh, truth, mode) = arx_rows(0), arx_rows(1000)
    tracked, _ = SwitchedLSSVMRegressor(selector="residual").fit(X, y).track(fresh, truth)
    right.vlines(np.flatnonzero(np.diff(mode[:300])) + 1, -2, 2, "0.8", lw=4, label="switch")
    right.plot((tracked - truth)[:300], lw=1, label="one step ahead")
    right.set(title="Tracking three ARX modes (simulated)", xlabel="step", ylabel="error")
    right.legend()
    figure.savefig(path, dpi=90)


def run(data: Path, plot: Path | None):
    print(f"A line and a parabola, simulated; {CURVE_SEEDS} seeds, default settings.\n")
    summarise(["", "Paper", "Target"], [curves_trial(seed) for seed in range(CURVE_SEEDS)])
    print(f"Three ARX modes, simulated with noise {ARX_NOISE}; {ARX_SEEDS} seeds.")
    print("One step ahead, on a fresh recording.\n")
    summarise([""], [arx_trial(seed) for seed in range(ARX_SEEDS)])
    if plot:
        draw(plot)
