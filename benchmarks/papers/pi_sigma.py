"""Humidity correction by the pi-sigma network, on a simulated chamber and on a real BME280."""

import time
import warnings

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.papers.tables import print_table
from sensorkiln import LinearRegressor, PiSigmaRegressor
from sensorkiln.data import chamber

SEEDS = range(10)
INPUTS = ["temperature", "reading"]
DEFAULT, NETWORK = "pi-sigma, defaults", "2-9-6-1 network, L-BFGS"


def network(seed):
    layers = MLPRegressor(
        hidden_layer_sizes=(9, 6),
        activation="tanh",
        solver="lbfgs",
        max_iter=2000,
        tol=1e-7,
        random_state=seed,
    )
    scaled = make_pipeline(MinMaxScaler((-1, 1)), layers)
    return TransformedTargetRegressor(scaled, transformer=StandardScaler())


def contenders(seed, cv):
    common = {"cv": cv, "random_state": seed}
    return {
        DEFAULT: PiSigmaRegressor(**common),
        "pi-sigma, 10 rules": PiSigmaRegressor(10, **common),
        "pi-sigma, 10 rules, direct weights only": PiSigmaRegressor(10, max_steps=0, **common),
        NETWORK: network(seed),
        "linear": LinearRegressor(**common),
    }


def timed_fit(model, inputs, target):
    start = time.process_time()
    with threadpool_limits(1), warnings.catch_warnings():
        # The network may use up its iterations.
        warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.neural")
        model.fit(inputs, target)
    return time.process_time() - start


def simulated_chamber():
    """Print the table, and return each model's test errors as (seeds, points)."""
    scores, errors = {}, {}
    for seed in SEEDS:
        train, test = chamber.calibration_points(2 * seed), chamber.check_points(2 * seed + 1)
        for name, model in contenders(seed, KFold(5, shuffle=True, random_state=seed)).items():
            seconds = timed_fit(model, train[INPUTS], train.humidity)
            fitted = model.predict(train[INPUTS]) - train.humidity
            error = model.predict(test[INPUTS]) - test.humidity
            worst = [
                100 * (fitted / train.humidity).abs().max(),
                100 * (error / test.humidity).abs().max(),
            ]
            scores.setdefault(name, []).append([*worst, (error**2).mean(), seconds])
            errors.setdefault(name, []).append(error)
    print(f"Simulated chamber, median of {len(SEEDS)} seeds. Times include any tuning.\n")
    print_table(
        ["Model", "Worst fitted, %", "Worst test, %", "Test MSE", "CPU time, s"],
        [
            *([name, *np.median(rows, axis=0)] for name, rows in scores.items()),
            ["Target", "", "2", "0.02", ""],
            ["Paper, its own data: pi-sigma", "4.774", "", "about 0.2", ""],
            ["Paper, its own data: network", "15.27", "", "over 2", ""],
        ],
    )
    return errors


def bme280(data):
    table = pd.read_csv(data / "bme280_rh_calibration.csv")
    table = table[["rh1_pct", "t1_c", "rh_ref_pct"]].dropna()
    tested = (table.index // 250) % 4 == 1
    inputs, target = table[["rh1_pct", "t1_c"]], table.rh_ref_pct
    results = {"uncorrected": (table.rh1_pct[tested], "")}
    for name, model in contenders(0, 5).items():
        seconds = timed_fit(model, inputs[~tested], target[~tested])
        results[name] = model.predict(inputs[tested]), seconds
    rows = []
    for name, (predicted, seconds) in results.items():
        error = predicted - target[tested]
        worst = 100 * (error / target[tested]).abs().max()
        rows.append([name, np.sqrt((error**2).mean()), worst, seconds])
    print("BME280 against a reference; every fourth block of 250 rows is held out.\n")
    print_table(["Model", "Test RMSE, %RH", "Worst test, %", "CPU time, s"], rows)


def draw(errors, path):
    test = chamber.check_points()
    figure = Figure((8, 3), layout="constrained")
    before, after = figure.subplots(1, 2)
    for temperature, rows in test.groupby("temperature"):
        before.plot(rows.humidity, rows.reading - rows.humidity, label=f"{temperature:.0f} °C")
    before.set(title="Simulated sensor, uncorrected", ylabel="error, %RH")
    for name in (DEFAULT, NETWORK):
        squares = pd.Series(np.mean(np.square(errors[name]), axis=0))
        after.plot(np.sqrt(squares.groupby(test.humidity).mean()), label=name)
    after.axhline(chamber.NOISE, color="grey", linestyle=":", label="noise of a reading")
    after.set(title="Corrected, all seeds", ylabel="RMS test error, %RH", ylim=(0, None))
    for axes in (before, after):
        axes.set_xlabel("true humidity, %RH")
        axes.legend(fontsize="small")
    figure.savefig(path, dpi=90)


def run(data, plot):
    errors = simulated_chamber()
    bme280(data)
    if plot:
        draw(errors, plot)
