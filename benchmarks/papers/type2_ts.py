"""Type-2 beside type-1 rules on two simulated plants with coloured noise."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.papers.tables import print_table
from sensorkiln import LinearRegressor, Type2TakagiSugenoRegressor
from sensorkiln.data import ph_tank, wavy_curve

SEEDS = range(20)
CURVE_TAPS = [("x1", 0), ("x1", 1), ("x2", 0), ("x2", 1), ("y", 1)]
SWEPT, RANDOM, TANK = "curve, swept", "curve, random", "pH"
PLANTS = {
    SWEPT: (wavy_curve.record, CURVE_TAPS, "y"),
    RANDOM: (partial(wavy_curve.record, swept=False), CURVE_TAPS, "y"),
    TANK: (ph_tank.record, [("base_flow", 1), ("ph", 1)], "ph"),
}
PAPER_RULES = {SWEPT: 5, RANDOM: 5, TANK: 3}
PAPER_RADIUS = 0.3


def rows_of(plant, seed):
    """Return the regressors, the measured output and the noise-free output."""
    record, taps, output = PLANTS[plant]
    table = record(seed=seed)
    inputs = pd.concat([table[name].shift(lag) for name, lag in taps], axis=1).to_numpy()
    return inputs[1:], table[output].to_numpy()[1:], table[f"true_{output}"].to_numpy()[1:]


def trial(plant, make):
    """Return each seed's model, and its errors on the fitted rows and on a fresh recording."""
    models, errors = [], []
    for seed in SEEDS:
        own, fresh = rows_of(plant, seed), rows_of(plant, seed + len(SEEDS))
        model = make(random_state=seed).fit(*own[:2])
        models.append(model)
        errors.append([np.mean((model.predict(X) - true) ** 2) for X, _, true in (own, fresh)])
    return models, np.array(errors)


def compare():
    """Print the errors. Return the type-2 models and both types' errors by plant and setting."""
    table, results = [], {}
    for plant in PLANTS:
        linear = np.median(trial(plant, LinearRegressor)[1][:, 1])
        for setting, options in {
            "paper's count": {"n_rules": PAPER_RULES[plant]},
            "radius 0.3": {"radius": PAPER_RADIUS},
            "defaults": {},
        }.items():
            make = partial(Type2TakagiSugenoRegressor, **options)
            models, second = trial(plant, make)
            _, first = trial(plant, partial(make, mixture=False))
            results[plant, setting] = models, second, first
            counts = [model.chosen_["n_rules"] for model in models]
            rules = f"{np.median(counts):g} ({min(counts)}-{max(counts)})"
            medians = np.median([second, first], axis=1).T.ravel()
            wins = [(second[:, 1] < first[:, 1]).sum(), (second[:, 1] > first[:, 1]).sum()]
            table.append([plant, setting, rules, *medians, "{} : {}".format(*wins), linear])
    print(f"One-step MSE against the noise-free output, median of {len(SEEDS)} seeds.")
    print("The paper finds 5 rules for the curve at radius 0.3, and 3 for pH.\n")
    errors = [f"{rows}, type-{kind}" for rows in ("Fitted", "Fresh") for kind in (2, 1)]
    print_table(
        ["Simulated plant", "Setting", "Rules", *errors, "Fresh, wins 2 : 1", "Fresh, linear"],
        table,
    )
    return results


def premises(models):
    """Return the median centres, mixture means and mixture weights, ordered by the first input."""
    found = []
    for model in models:
        rules, mixture = model.model_, model.model_.mixture
        centres, means = (
            model.input_mean_ + model.input_spread_ * z for z in (rules.centres, mixture.means)
        )
        order = np.argsort(centres[:, 0])
        found.append((centres[order], means[order], mixture.weights[order]))
    return [np.median(part, axis=0) for part in zip(*found, strict=True)]


def print_premises(results):
    def listed(values):
        return ", ".join(f"{value:.3g}" for value in values)

    table = []
    for plant in (SWEPT, RANDOM):
        _, means, weights = premises(results[plant, "paper's count"][0])
        table += [
            [f"{plant}: x1 centres", listed(means[:, 0]), "0.10, 0.30, 0.525, 0.715, 0.885"],
            [f"{plant}: weights", listed(weights), "0.21, 0.19, 0.26, 0.12, 0.22"],
        ]
    centres, _, _ = premises(results[TANK, "paper's count"][0])
    table += [
        ["pH: flow centres", listed(centres[:, 0]), "481, 515, 551"],
        ["pH: pH centres", listed(centres[:, 1]), "7.08, not legible, 8.02"],
    ]
    print("Premises at the paper's rule count, median over the seeds.\n")
    print_table(["Quantity", "Ours", "Paper"], table)


def draw(results, path):
    figure = Figure((8, 3.2), layout="constrained")
    curve, pairs = figure.subplots(1, 2)
    inputs, measured, true = rows_of(SWEPT, SEEDS[0])
    model = results[SWEPT, "paper's count"][0][0]
    curve.plot(inputs[:, 0], measured, ".", color="silver", label="measured")
    curve.plot(inputs[:, 0], true, "k:", label="noise-free")
    curve.plot(inputs[:, 0], model.predict(inputs), label="type-2, 5 rules")
    curve.set(title="Simulated curve, swept", xlabel="x1", ylabel="y")
    for plant in PLANTS:
        _, second, first = results[plant, "paper's count"]
        pairs.loglog(first[:, 1], second[:, 1], ".", label=plant)
    pairs.axline((0.01, 0.01), (0.1, 0.1), color="grey", linewidth=0.8)
    pairs.set(title="MSE on fresh rows, a dot per seed", xlabel="type-1", ylabel="type-2")
    for axes in (curve, pairs):
        axes.legend(fontsize="small")
    figure.savefig(path, dpi=90)


def run(data, plot):
    results = compare()
    print_premises(results)
    if plot:
        draw(results, plot)
