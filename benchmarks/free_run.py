"""Free runs on the cascaded tanks, beside published results: python -m benchmarks.free_run DATA"""

import argparse
import time
from pathlib import Path

import pandas as pd

import sensorkiln
from benchmarks.papers.tables import print_table
from sensorkiln.arrays import rms

PUBLISHED = {"linear": 0.75, "neural": 0.33, "grey-box": 0.18}
DEFAULT_LAGS = (5, 3)
TRIED_LAGS = [(pump, level) for pump in (3, 5, 8) for level in (2, 3)]


def fit(train, lags, seed, method="ts"):
    """Return the model and the CPU seconds that it took."""
    inputs = [f"pump_v@1..{lags[0]}", f"level_v@1..{lags[1]}"]
    start = time.process_time()
    model = sensorkiln.fit(train, "level_v", inputs, method=method, feedback="predicted", seed=seed)
    return model, time.process_time() - start


def row(name, model, seconds, test):
    """Run the test half from its first rows. Later levels are not even passed in."""
    warm_up = model.record.interface.warm_up
    blind = test.assign(level_v=test.level_v.where(test.index < warm_up))
    errors = [
        rms(
            (model.configured(arithmetic=number).predict(blind) - test.level_v.to_numpy())[warm_up:]
        )
        for number in ("float32", "fixed")
    ]
    figures = (f"{error:.3f}" for error in (model.validation.rmse[0], *errors))
    return [name, len(model.record.plan.experts), *figures, f"{seconds:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds cascaded_tanks.csv")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    frame = pd.read_csv(options.data / "cascaded_tanks.csv")
    train, test = (frame[frame.split == half].reset_index() for half in ("train", "test"))
    fits = {lags: fit(train, lags, options.seed) for lags in TRIED_LAGS}
    best = min(fits, key=lambda lags: fits[lags][0].validation.rmse[0])
    chosen = f"ts, lags chosen by validation: pump_v@1..{best[0]}, level_v@1..{best[1]}"
    print_table(
        ["Model", "Rules", "Validation, V", "Test, V", "Test in fixed, V", "CPU, s"],
        [
            row("linear", *fit(train, DEFAULT_LAGS, options.seed, "linear"), test),
            row("ts, defaults", *fits[DEFAULT_LAGS], test),
            row(chosen, fits[best][0], sum(seconds for _, seconds in fits.values()), test),
            *([f"published {name}", "", "", rmse, "", ""] for name, rmse in PUBLISHED.items()),
        ],
    )


if __name__ == "__main__":
    main()
