"""The test error of `auto` beside four tuned peers: python -m benchmarks.accuracy DATA"""

import argparse
import time
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

from benchmarks.papers.tables import print_table
from benchmarks.tasks import load_tasks
from sensorkiln.arrays import rms

PEERS = ["ridge", "svr", "mlp", "forest"]


def measure(task, peers, effort):
    """Return the test RMSE over the best peer's, and a row of the table."""
    started = time.perf_counter()
    model = task.fit(method="auto", chips="cortex-m4f", max_flash=8192, effort=effort)
    seconds = time.perf_counter() - started
    record, rmse = model.record, rms(task.test_errors(model))
    ratio = rmse / peers.min()
    return ratio, [
        task.name,
        record.plan.size,
        record.sizing.prices[0].flash,
        f"{record.validation.rmse[0]:.4g}",
        f"{rmse:.4g}",
        f"{peers.min():.4g} ({peers.idxmin()})",
        f"{ratio:.3f}",
        f"{seconds:.0f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tasks.toml and peers.csv")
    parser.add_argument("--task", action="append", help="only this one; repeats")
    parser.add_argument("--effort", type=float, default=1.0)
    arguments = parser.parse_args()
    peers = pd.read_csv(arguments.data / "peers.csv", index_col="task")[PEERS]
    tasks = load_tasks(arguments.data, arguments.task)
    results = [measure(task, peers.loc[task.name], arguments.effort) for task in tasks]
    ratios, rows = zip(*results, strict=True)
    header = ["Task", "Model", "Flash", "Validation RMSE", "Test RMSE", "Best peer", "Ratio"]
    print_table([*header, "Seconds"], rows)
    print(f"Geometric mean {gmean(ratios):.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
