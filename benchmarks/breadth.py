"""Times every method through every interface on simulated rows, and checks the speed targets.

Run `python -m benchmarks.breadth [SECTION]... [--method NAME]... [--quick]`. Times are CPU seconds
on one thread. The exit status is 1 if a target is missed. It needs what `chip_cost` needs.
"""

import argparse
import csv
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from joblib import parallel_config
from threadpoolctl import threadpool_limits

import sensorkiln
from benchmarks.breadth_chips import C_TYPES, chips, plain, shapes
from benchmarks.breadth_jobs import PEER, lot, plant, run_command, run_fit, run_python, timed
from benchmarks.papers.tables import print_table
from benchmarks.workloads import simulated_rows, support_vector_regressor, workloads
from sensorkiln.estimators.registry import METHODS

SMALL = (500, 4)
"""The rows and inputs of the models that are predicted from, exported and counted."""
QUICK_METHODS = ("linear", "ts", "lssvm")


@dataclass
class Bench:
    folder: Path
    methods: list[str]
    quick: bool
    misses: list[str] = field(default_factory=list)

    def at_most(self, what, value, limit):
        if not value <= limit:
            self.misses.append(f"{what}: {value:.3g}, above {limit}")

    def small_file(self, method):
        file = self.folder / f"{method}.json"
        if not file.exists():
            sensorkiln.fit(plant(*SMALL), "y", method=method).save(file)
        return file

    def small_models(self):
        return {method: sensorkiln.load(self.small_file(method)) for method in self.methods}

    def table_file(self, name, frame):
        frame.to_csv(self.folder / f"{name}.csv", index=False)
        return self.folder / f"{name}.csv"

    def fits(self, *sizes):
        """Print what each method and the peer use on each size, and return it for the methods."""
        usages = {
            method: [run_fit(method, *size, self.folder / "fitted.json") for size in sizes]
            for method in (*self.methods, PEER)
        }
        print_table(
            ("Method", *(f"{rows:,} x {inputs}" for rows, inputs in sizes)),
            [
                (method, *(f"{seconds:.2f} s, {megabytes:,.0f} MB" for seconds, megabytes in own))
                for method, own in usages.items()
            ],
        )
        return {method: usages[method] for method in self.methods}


def commands(bench):
    """Seconds of each command on a small model and 500 rows, with start-up."""
    baselines = {
        "`sensorkiln --help`": run_command("--help"),
        "`import numpy, pandas`": run_python("-c", "import numpy, pandas")[0],
        "`import sklearn.svm`": run_python("-c", "import sklearn.svm")[0],
    }
    print_table(("Start-up", "Seconds", "MB"), [(key, *used) for key, used in baselines.items()])
    bench.at_most("seconds of --help", baselines["`sensorkiln --help`"].seconds, 0.3)
    data, rows = bench.table_file("small", plant(*SMALL)), []
    for method in bench.methods:
        model, export = bench.folder / f"{method}.json", bench.folder / method / "sensor"
        usages = {
            "fit": run_command("fit", data, "-t", "y", "--method", method, "-o", model),
            "predict": run_command("predict", model, data),
            "export": run_command("export", model, "-o", export),
            "verify": run_command("verify", export),
            "report": run_command("report", export, data),
        }
        for command, limit in {"predict": 1, "export": 1, "verify": 3}.items():
            bench.at_most(f"seconds of {command} for {method}", usages[command].seconds, limit)
        peak = max(usage.megabytes for usage in usages.values())
        rows.append((method, *(usage.seconds for usage in usages.values()), peak))
    print_table(("Method", *usages, "Most MB"), rows)


def _rate(predict, rows):
    return len(rows) / min(timed(lambda: predict(rows))[0] for _ in range(3)) / 1e6


def predict(bench):
    """Millions of rows a second: in Python the best of 3, and on the command line from CSV."""
    models, svr = workloads(), support_vector_regressor()[0]
    wide, narrow = simulated_rows(50_000, 7, seed=1)[0], simulated_rows(500_000, 2, seed=1)[0]
    rates = {
        "Workload A": _rate(models["A"].predict, wide),
        "Workload A, `SVR.predict`": _rate(svr.predict, wide),
        "Workload B": _rate(models["B"].predict, narrow),
    }
    print_table(("Model", "Million rows/s"), rates.items())
    ours, theirs, rules = rates.values()
    bench.at_most("time on workload A over SVR.predict's", theirs / ours, 0.5)
    bench.at_most("seconds for a million rows of workload B", 1 / rules, 1)
    frame = plant(20_000 if bench.quick else 100_000, SMALL[1], seed=1)
    data, rows = bench.table_file("large", frame), []
    for method, model in bench.small_models().items():
        rates = [_rate(model.configured(arithmetic=name).predict, frame) for name in C_TYPES]
        seconds, megabytes = run_command("predict", bench.small_file(method), data)
        rows.append((method, model.record.plan.size, *rates, len(frame) / seconds / 1e6, megabytes))
    copy = f"import pandas; print(pandas.read_csv({str(data)!r})[['y']].to_csv())"
    seconds, megabytes = run_python("-c", copy)[0]
    rows.append(
        ("pandas", "CSV in, a column out", "", "", "", len(frame) / seconds / 1e6, megabytes)
    )
    print_table(("Method", "Size", *C_TYPES, "Command", "Its MB"), rows)


def reading(bench):
    """Seconds to read a CSV file of five numbers a row, the best of 3."""
    full = plant(50_000 if bench.quick else 500_000, SMALL[1], seed=1)
    dated = full.round(3)
    dated.insert(0, "at", pd.date_range("2024", periods=len(full), freq="s"))
    files = {
        "All digits": (full, {}),
        "A date-time, and three decimals": (dated, {}),
        "The date-time in quotes": (dated, {"quoting": csv.QUOTE_NONNUMERIC}),
        "Semicolons and decimal commas": (dated, {"sep": ";", "decimal": ","}),
    }
    file, rows = bench.folder / "reading.csv", []
    for label, (frame, dialect) in files.items():
        frame.to_csv(file, index=False, **dialect)
        told = {key: value for key, value in dialect.items() if key != "quoting"}
        readers = (partial(sensorkiln.read_table, file), partial(pd.read_csv, file, **told))
        seconds = [min(timed(read)[0] for _ in range(3)) for read in readers]
        rows.append((label, round(file.stat().st_size / 1e6), *seconds))
    print_table(("File", "MB", "`read_table`", "`pandas.read_csv`"), rows)


def calibrate(bench):
    """Seconds to fit a pilot of 20 units x 25 points, and to calibrate lots of 8 points a unit."""
    sizes = (100,) if bench.quick else (100, 1000)
    lots = [bench.table_file(f"lot{size}", lot(size, 8, seed=1)) for size in sizes]
    file, rows = bench.folder / "pilot.json", []
    for method in bench.methods:
        fit = partial(sensorkiln.fit, lot(20, 25, seed=0), "y", unit="serial", method=method)
        try:
            seconds, model = timed(fit)
        except sensorkiln.InputError as refusal:
            rows.append((method, f"refused: {refusal}", *[""] * len(sizes)))
            continue
        model.save(file)
        options = ("--unit", "serial", "--tolerance", 0.5, "-o")
        usages = [
            run_command("calibrate", file, data, *options, bench.folder / f"{method}-{data.stem}")
            for data in lots
        ]
        rows.append((method, seconds, *(usage.seconds for usage in usages)))
    print_table(("Method", "Pilot", *(f"{size:,} units" for size in sizes)), rows)


def inputs(bench):
    """`sensorkiln.fit` with its validation, on rows x inputs. The peer is one fit with none."""
    bench.fits((200, 1), (200, 100), *([] if bench.quick else [(2000, 100)]))


def growth(bench):
    """`sensorkiln.fit` on ten times the rows."""
    n_inputs = 1 if bench.quick else 4
    for method, (few, many) in bench.fits((20_000, n_inputs), (200_000, n_inputs)).items():
        bench.at_most(f"growth of time for {method}", many.seconds / few.seconds, 12)
        bench.at_most(f"growth of memory for {method}", many.megabytes / few.megabytes, 12)


def memory(bench):
    """`sensorkiln.fit` on the largest table. Memory includes the interpreter and the table."""
    for method, (usage,) in bench.fits((500_000, 20)).items():
        bench.at_most(f"MB of {method} on 500,000 x 20", usage.megabytes, 2000)


SECTIONS = {
    section.__name__: section
    for section in (
        commands,
        predict,
        reading,
        calibrate,
        chips,
        plain,
        shapes,
        inputs,
        growth,
        memory,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--method", action="append", choices=METHODS)
    parser.add_argument("--quick", action="store_true", help="three methods, and smaller inputs")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse the small models")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    methods = arguments.method or (QUICK_METHODS if arguments.quick else METHODS)
    usual = [name for name in SECTIONS if not (arguments.quick and name == "memory")]
    with TemporaryDirectory() as scratch, threadpool_limits(1), parallel_config("sequential"):
        bench = Bench(Path(arguments.keep or scratch).resolve(), list(methods), arguments.quick)
        bench.folder.mkdir(exist_ok=True)
        for name in arguments.sections or usual:
            print(f"## {name}\n\n{SECTIONS[name].__doc__}\n")
            SECTIONS[name](bench)
    print("\n".join(f"Missed: {miss}" for miss in bench.misses) or "No target was missed.")
    raise SystemExit(bool(bench.misses))


if __name__ == "__main__":
    main()
