"""CPU time and error of training, beside the peers, on one thread.

Run `python -m benchmarks.training_time DATA --pyfume PYTHON --neo-ls-svm PYTHON`, where the folder
DATA holds tasks.toml, and each PYTHON is the interpreter of an environment with that peer.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import skfuzzy
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from benchmarks.breadth_jobs import ONE_THREAD, timed
from benchmarks.papers.tables import print_table
from benchmarks.tasks import load_tasks
from sensorkiln import LSSVMRegressor, TakagiSugenoRegressor
from sensorkiln.algorithms.cmeans import fuzzy_cmeans, memberships
from sensorkiln.arrays import rms

ROUNDS = 30


class Rows(NamedTuple):
    inputs: np.ndarray
    targets: np.ndarray
    fresh: np.ndarray
    truth: np.ndarray


def measure(estimator, rows):
    """Return the CPU seconds of fitting, and the RMSE on the fresh rows."""
    seconds, fitted = timed(lambda: estimator.fit(rows.inputs, rows.targets))
    return seconds, float(rms(fitted.predict(rows.fresh) - rows.truth))


def measure_isolated(python, peer, rows):
    script = Path(__file__).with_name("isolated_peers.py").resolve()
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "rows.npz"), **rows._asdict())
        subprocess.run(
            [python.absolute(), script, peer],
            cwd=folder,
            env=os.environ | ONE_THREAD,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        with np.load(Path(folder, "result.npz")) as result:
            return float(result["seconds"]), float(rms(result["predictions"] - rows.truth))


def compare_cmeans():
    points, _ = make_blobs(100_000, 8, centers=10, cluster_std=3, random_state=0)
    start = points[:10] + 0.1
    shares = memberships(points, start).T

    def objective(centres):
        return float(np.mean(1 / (1 / cdist(points, centres, "sqeuclidean")).sum(axis=1)))

    seconds, ours = timed(lambda: fuzzy_cmeans(points, start, max_rounds=ROUNDS, tolerance=0))
    peer_seconds, peer = timed(lambda: skfuzzy.cmeans(points.T, 10, 2, 0, ROUNDS + 1, init=shares))
    yield (
        f"c-means, 100,000 x 8, 10 clusters, {ROUNDS} rounds",
        (seconds, objective(ours.centres)),
        "scikit-fuzzy",
        (peer_seconds, objective(peer[0])),
    )


def compare_tuning():
    inputs, targets = make_friedman1(1000, 8, noise=1, random_state=0)
    fresh, truth = make_friedman1(2000, 8, noise=1, random_state=1)
    # KernelRidge has neither scaling nor an intercept of its own.
    inputs, fresh = (
        (table - inputs.mean(axis=0)) / inputs.std(axis=0) for table in (inputs, fresh)
    )
    rows = Rows(inputs, targets - targets.mean(), fresh, truth - targets.mean())
    grid = {"gamma": np.logspace(-3, 0, 10), "alpha": np.logspace(-6, 1, 15)}
    peer = measure(GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=5), rows)
    variants = {"defaults": {}, "512 vectors": {"max_vectors": 512}, "sparse": {"sparse": True}}
    for label, settings in variants.items():
        ours = measure(LSSVMRegressor(**settings), rows)
        yield f"LS-SVM tuning, 1,000 x 8, {label}", ours, "GridSearchCV, 150 settings", peer


def compare_rules(python, rows):
    peer = measure_isolated(python, "pyfume", rows)
    for label, shrinkage in {"shrinkage 10": 10.0, "shrinkage tuned": None}.items():
        ours = measure(TakagiSugenoRegressor(8, shrinkage=shrinkage), rows)
        yield f"Takagi-Sugeno on ccpp, 8 rules, {label}", ours, "pyFUME", peer


def compare_sparse(python, rows):
    peer = measure_isolated(python, "neo-ls-svm", rows)
    for count in (32, 64, 128, None):
        ours = measure(LSSVMRegressor(sparse=True, n_vectors=count), rows)
        label = f"{count} vectors" if count else "count tuned"
        yield f"Sparse LS-SVM on ccpp, {label}", ours, "neo-ls-svm", peer


def power_plant(folder):
    [task] = load_tasks(folder, ["ccpp"])
    inputs = task.frame[[spelling.partition("@")[0] for spelling in task.inputs]].to_numpy()
    targets = task.frame[task.target].to_numpy()
    return Rows(inputs[task.train], targets[task.train], inputs[task.test], targets[task.test])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pyfume", type=Path, metavar="PYTHON")
    parser.add_argument("--neo-ls-svm", type=Path, metavar="PYTHON")
    arguments = parser.parse_args()
    rows = power_plant(arguments.data)
    with threadpool_limits(1):
        results = [*compare_cmeans(), *compare_tuning()]
        if arguments.pyfume:
            results += compare_rules(arguments.pyfume, rows)
        if arguments.neo_ls_svm:
            results += compare_sparse(arguments.neo_ls_svm, rows)
    print_table(
        ["Job", "CPU s", "Error", "Peer", "CPU s", "Error", "Times faster"],
        ([job, *ours, name, *peer, peer[0] / ours[0]] for job, ours, name, peer in results),
    )


if __name__ == "__main__":
    main()
