"""Rerun the papers' experiments, and print the results as Markdown."""

import argparse
from importlib import import_module
from pathlib import Path

METHODS = ("type2-ts", "smpso-ts", "switched-lssvm", "pi-sigma", "kfcm-lssvm")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--method", action="append", choices=METHODS, help="only this one; repeats")
    parser.add_argument("--plots", type=Path, help="a folder to draw each method's plot into")
    arguments = parser.parse_args()
    if arguments.plots:
        arguments.plots.mkdir(parents=True, exist_ok=True)
    for method in arguments.method or METHODS:
        print(f"\n## {method}\n", flush=True)
        experiments = import_module(f"{__package__}.{method.replace('-', '_')}")
        experiments.run(arguments.data, arguments.plots and arguments.plots / f"{method}.png")


if __name__ == "__main__":
    main()
