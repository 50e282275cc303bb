"""The fermentation multi-model beside single models, and AMDE beside other searches."""

import itertools
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from benchmarks.papers.tables import print_table
from sensorkiln import KFCMLSSVMRegressor, LinearRegressor
from sensorkiln.algorithms.evolution import differential_evolution
from sensorkiln.algorithms.local_machines import LocalMachine
from sensorkiln.data import fermentation
from sensorkiln.data.splits import group_folds

YEAST_INPUTS = ["age_h", "feed_total_ml", "base_total_ml", "offgas_co2_pct", "po2_pct"]
YEAST_TARGETS = ["ethanol_g_l", "glucose_g_l", "biomass_g_l"]
OURS, SINGLE = "kfcm-lssvm, defaults", "one DE-tuned LS-SVM"
N_SEEDS = 20


def tuned_peer(peer, grid, folds):
    search = GridSearchCV(peer, grid, cv=folds, scoring="neg_mean_squared_error")
    scaled = make_pipeline(StandardScaler(), MultiOutputRegressor(search))
    return TransformedTargetRegressor(scaled, transformer=StandardScaler())


def models(folds):
    network = MLPRegressor(
        hidden_layer_sizes=(10,), activation="tanh", solver="lbfgs", random_state=0
    )
    return {
        OURS: KFCMLSSVMRegressor(cv=folds),
        "kfcm-lssvm, `n_rules=None`": KFCMLSSVMRegressor(None, cv=folds),
        "kfcm-lssvm, `assignment=hard` (the paper's)": KFCMLSSVMRegressor(
            assignment="hard", cv=folds
        ),
        SINGLE: KFCMLSSVMRegressor(1, optimiser="de", cv=folds),
        "SVR, grid-tuned": tuned_peer(
            SVR(epsilon=0.05), {"C": [1, 10, 100], "gamma": [0.01, 0.1, 1]}, folds
        ),
        "network of 10 tanh units, tuned decay": tuned_peer(network, {"alpha": [0.01, 1]}, folds),
        "linear": LinearRegressor(cv=folds),
    }


def compare(X, Y, batch, tested):
    """Hold out each tested batch in turn, and print the errors. Return the predictions."""
    predictions, seconds = {}, {}
    for held in tested:
        train = batch != held
        for name, model in models(group_folds(batch[train])).items():
            start = time.process_time()
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
                model.fit(X[train], Y[train])
            seconds[name] = seconds.get(name, 0) + (time.process_time() - start) / len(tested)
            predictions.setdefault(name, np.full_like(Y, np.nan))[~train] = model.predict(X[~train])
    rows = []
    for name, predicted in predictions.items():
        errors = np.sqrt(np.nanmean((predicted - Y) ** 2, axis=0))
        shares = 100 * errors / np.ptp(Y, axis=0)
        cells = (f"{e:.3g} ({share:.1f} %)" for e, share in zip(errors, shares, strict=True))
        rows.append([name, *cells, seconds[name]])
    rows.append(["the paper, on its own data", "0.64 %", "1.85 %", "0.75 %", ""])
    print_table(["RMSE in g/l (% of range)", "Ethanol", "Sugar", "Biomass", "Fit, CPU s"], rows)
    return predictions


def compare_searches(X, Y, batch):
    """Tune one LS-SVM over a continuum of widths and penalties, with 100 evaluations each."""
    machine = LocalMachine(scale(X), np.ones(len(X)), max_vectors=128, seed=0)
    targets, folds = scale(Y), group_folds(batch)
    low, high = [-0.5, -2], [1.5, 8]

    def cost(points):
        tried = (machine.assess(targets, [folds], p[0], p[1:]) for p in 10**points)
        return np.array([assessment.costs.mean() for assessment in tried])

    def evolved(adaptive, seed):
        return differential_evolution(
            cost, low, high, adaptive=adaptive, n_members=10, n_evaluations=100, seed=seed
        ).cost

    grid = np.array(list(itertools.product(*np.linspace(low, high, 10).T)))
    rows = []
    for name, search, n_runs in [
        ("AMDE", lambda seed: evolved(True, seed), N_SEEDS),
        ("plain DE", lambda seed: evolved(False, seed), N_SEEDS),
        ("10 x 10 grid", lambda _: cost(grid).min(), 1),
    ]:
        start = time.process_time()
        errors = np.sqrt([search(seed) for seed in range(n_runs)])
        seconds = (time.process_time() - start) / n_runs
        rows.append(
            [name, f"{errors.mean():.4f}", f"{errors.std():.4f}", f"{errors.max():.4f}", seconds]
        )
    print_table(["Search", "Mean RMSE, standardised", "Deviation", "Worst", "CPU s"], rows)


def draw(path, frame, predictions):
    from matplotlib.figure import Figure

    last = (frame.batch == frame.batch.max()).to_numpy()
    figure = Figure(figsize=(9, 3), layout="constrained")
    figure.suptitle("Simulated fermentation: the tenth batch, held out")
    for column, axes in enumerate(figure.subplots(1, 3)):
        assay = fermentation.ASSAYS[column]
        axes.plot(frame.hour[last], frame[assay][last], "k.", markersize=4, label="assay")
        for name, style in ((OURS, "-"), (SINGLE, "--")):
            axes.plot(frame.hour[last], predictions[name][last, column], style, label=name)
        axes.set(xlabel="hours", ylabel=f"{assay}, g/l")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=90)


@threadpool_limits.wrap(limits=1)
def run(data: Path, plot: Path | None):
    yeast = pd.read_csv(data / "yeast_fedbatch.csv").dropna(subset=YEAST_INPUTS + YEAST_TARGETS)
    real = (
        yeast[YEAST_INPUTS].to_numpy(),
        yeast[YEAST_TARGETS].to_numpy(),
        yeast.batch.factorize()[0],
    )
    print(f"Real yeast data, {len(yeast)} assays, leaving out each of five batches:\n")
    compare(*real, tested=range(5))

    frame = fermentation.batches()
    columns = list(fermentation.ONLINE), list(fermentation.ASSAYS), "batch"
    print("Simulated fermentation, nine batches to train and the tenth to test:\n")
    predictions = compare(*(frame[names].to_numpy() for names in columns), tested=[10])
    if plot:
        draw(plot, frame, predictions)

    print(f"The cross-validated error that a search reaches on the yeast data, {N_SEEDS} seeds.")
    print("The paper ranks AMDE first in error, spread and time.\n")
    compare_searches(*real)
