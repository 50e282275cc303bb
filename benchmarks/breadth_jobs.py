"""Simulated inputs for `benchmarks.breadth`, and the processes that it times.

`python -m benchmarks.breadth_jobs METHOD ROWS INPUTS FILE` fits one model and saves it.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import sensorkiln

PEER = "scikit-learn boosting"
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
ONE_THREAD["LOKY_MAX_CPU_COUNT"] = "1"  # Or workers would spend time and memory that go uncounted.
# A process inherits its parent's peak memory, so a small one stands in between.
_STOPWATCH = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[2:], timeout=float(sys.argv[1]))
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status)
"""
TIMEOUT_SECONDS = 600


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def plant(n_rows, n_inputs, seed=0):
    """Simulate correlated inputs x0, x1... and a target y: a step, a ripple and noise."""
    step, ripple = np.random.default_rng(n_inputs).normal(0, n_inputs**-0.5, (2, n_inputs))
    random = np.random.default_rng([seed, n_rows])
    X = random.uniform(-1, 1, (n_rows, n_inputs))
    X += random.uniform(-0.5, 0.5, (n_rows, 1))
    frame = pd.DataFrame(X, copy=False).add_prefix("x")
    frame["y"] = np.tanh(3 * X @ step) + 0.5 * np.sin(2 * X @ ripple)
    frame["y"] += random.normal(0, 0.05, n_rows)
    return frame


def dynamic_plant(n_rows, n_inputs):
    """Simulate the plant with a y that settles slowly, and two more targets, u and v."""
    frame = plant(n_rows, n_inputs)
    u, v = frame["y"] * frame["x0"], np.cos(2 * frame["y"]) + frame["x1"]
    return frame.assign(y=frame["y"].ewm(alpha=0.8).mean(), u=u, v=v)


def lot(n_units, n_points, seed):
    """Simulate units of the two-input plant, each with its own gain and offset on x0."""
    frame = plant(n_units * n_points, 2, seed)
    serials = np.repeat(np.arange(n_units), n_points)
    gains, offsets = np.random.default_rng(seed).normal(0, 0.05, (2, n_units))[:, serials]
    return frame.assign(x0=frame["x0"] * (1 + gains) + offsets, serial=serials)


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def run_python(*arguments):
    """Return what a new interpreter and its children used, and the lines that it printed."""
    command = [sys.executable, "-c", _STOPWATCH, TIMEOUT_SECONDS, sys.executable, *arguments]
    done = subprocess.run(
        list(map(str, command)),
        cwd=Path(__file__).parents[1],
        env=os.environ | ONE_THREAD,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, arguments))} failed:\n{done.stderr}")
    *lines, last = done.stdout.splitlines()
    seconds, peak_bytes = map(float, last.split())
    return Usage(seconds, peak_bytes / 1e6), lines


def run_command(*arguments):
    return run_python("-m", "sensorkiln", *arguments)[0]


def run_fit(method, n_rows, n_inputs, file):
    """Return the fit's own CPU time, and the peak memory of its whole process."""
    usage, lines = run_python("-m", "benchmarks.breadth_jobs", method, n_rows, n_inputs, file)
    return Usage(float(lines[-1]), usage.megabytes)


def _fit(method, n_rows, n_inputs, file):
    # Imports are made before the clock starts: a fixed cost would flatter the growth with rows.
    from sklearn.ensemble import HistGradientBoostingRegressor

    from sensorkiln.estimators.registry import make_estimator

    frame, fit = plant(int(n_rows), int(n_inputs)), sensorkiln.fit
    if method == PEER:
        target = frame.pop("y")
        return timed(lambda: HistGradientBoostingRegressor(random_state=0).fit(frame, target))[0]
    make_estimator(method, {}, cv=None, seed=0)
    seconds, model = timed(lambda: fit(frame, "y", method=method))
    model.save(file)
    return seconds


if __name__ == "__main__":
    print(_fit(*sys.argv[1:]))
