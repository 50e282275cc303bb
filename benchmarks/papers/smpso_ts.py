"""Six swarm-tuned rules on the gas furnace and on a simulated nonlinear plant."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.papers.tables import print_table
from sensorkiln import LinearRegressor, SMPSOTakagiSugenoRegressor
from sensorkiln.data.rational_plant import simulate

N_RULES = 6
SEEDS = range(10)
VARIANTS = {
    "c-means alone": {"n_evaluations": 0},
    "standard swarm": {"swarm": "standard"},
    "two-mode swarm": {},
}
TRAINING_SHARE = 0.7


def plants(data):
    """Return each plant's inputs, output and the MSE to reach."""
    gas, co2 = pd.read_csv(data / "box_jenkins.csv")[["gas_rate", "co2_pct"]].to_numpy().T
    rows = simulate()
    return {
        "Box-Jenkins": (np.column_stack([co2[2:-1], gas[:-3]]), co2[3:], 0.11),
        "Simulated plant": (rows[["u", "y", "y_before"]].to_numpy(), rows.y_next.to_numpy(), 5e-6),
    }


def trial(model, X, y):
    """Return the MSE on fitted rows, the fit's CPU seconds, and a refit's MSE on later rows."""
    start = time.process_time()
    fitted = np.mean((model.fit(X, y).predict(X) - y) ** 2)
    seconds = time.process_time() - start
    cut = round(TRAINING_SHARE * len(y))
    later = np.mean((model.fit(X[:cut], y[:cut]).predict(X[cut:]) - y[cut:]) ** 2)
    return fitted, seconds, later


def compare(X, y):
    """Return each model's (seeds, 3) trials."""
    trials = {"linear": np.array([trial(LinearRegressor(), X, y)])}
    for name, settings in VARIANTS.items():
        models = (SMPSOTakagiSugenoRegressor(N_RULES, random_state=s, **settings) for s in SEEDS)
        trials[name] = np.array([trial(model, X, y) for model in models])
    return trials


def draw(results, plot):
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    for axes, (plant, (trials, target)) in zip(figure.subplots(1, 2), results.items(), strict=True):
        for name in VARIANTS:
            axes.plot(trials[name][:, 0], [name] * len(SEEDS), "o", alpha=0.5)
        axes.axvline(target, color="grey", linestyle="--", label="target")
        axes.set(title=plant, xlabel="MSE on the fitted rows, a dot per seed", ylim=(2.5, -0.5))
    axes.set_xscale("log")
    axes.legend(loc="lower right")
    figure.savefig(plot, dpi=90)


def run(data: Path, plot: Path | None):
    results = {name: (compare(X, y), target) for name, (X, y, target) in plants(data).items()}
    print("The paper's own figures are missing from the copy at hand, so a target stands in.\n")
    rows = []
    for plant, (trials, target) in results.items():
        for name, outcomes in trials.items():
            fitted, seconds, later = outcomes.T
            aim = "" if VARIANTS.get(name) != {} else target
            figures = (np.median(fitted), fitted.max(), aim, np.median(later), seconds.max())
            rows.append((plant, name, *figures))
    header = ("Median MSE", "Worst MSE", "Target", "Median MSE, later rows", "Longest fit, s")
    print_table(("Plant", "Model", *header), rows)
    if plot:
        draw(results, plot)
