"""The sections of `benchmarks.breadth` that count the C's instructions."""

from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np

import sensorkiln
from benchmarks import peers
from benchmarks.breadth_jobs import dynamic_plant, plant
from benchmarks.chip_cost import AGREEMENT, measure_peer
from benchmarks.papers.tables import print_table
from sensorkiln.verification import runner
from sensorkiln.verification.chips import CHIPS
from sensorkiln.workflows.exporting.verify import firmware_of

N_ROWS = 12
C_TYPES = {"float32": "float", "float64": "double", "fixed": "float"}
"""Each arithmetic, and the type of the plain loop that it is held against."""
PLAIN_CHIPS = ("cortex-m4f", "cortex-m0plus")
LEVELS = ("-O2", "-Os")
SHAPED_METHODS = ("linear", "ts", "lssvm")
SHAPES = {
    "short lags": (["y"], ["x0@0..2", "x1@1", "y@1,2"]),
    "long lags": (["y"], ["x0@0..11", "x1@0,20,40"]),
    "3 outputs": (["y", "u", "v"], ["x0", "x1", "x2", "x3"]),
}
"""The targets and the inputs of each."""


def fresh_rows(model):
    """Return rows for `in[]`, where a target among the inputs is the previous measurement."""
    n_rows = N_ROWS + max(model.record.interface.warm_up, 1)
    frame = plant(n_rows, sum(name != "y" for name in model.inputs), seed=1)
    return frame.assign(y=frame["y"].shift())[model.inputs].to_numpy()[1:]


def count(model, arithmetic, chip, level):
    """Return the mean instructions of a prediction (cycles on AVR), or None if it is refused."""
    model = model.configured(arithmetic=arithmetic)
    with TemporaryDirectory() as folder:
        try:
            firmware = firmware_of(model, sensorkiln.export(model, folder, name="model"), "model")
            rows = model.rounding.tables.encode(fresh_rows(model))
            cost = runner.measure(firmware, rows, chip=CHIPS[chip], flags=(level,))
        except (sensorkiln.InputError, sensorkiln.CheckFailed):
            return None
    return cost.cycles or cost.instructions


def count_plain(model, c_type, chip, level):
    """Count the plain loop in the same way, and stop unless it computes the model."""
    rows = fresh_rows(model)
    exact, _ = model.configured(arithmetic="float64").run(rows, np.zeros(len(rows), bool))
    warm_up = model.record.interface.warm_up
    peer = replace(peers.plan_loop(model, c_type), flags=(level,))
    cost, outputs = measure_peer(peer, CHIPS[chip], rows)
    errors = np.abs(outputs.reshape(exact.shape) - exact)[warm_up:]
    if not (errors <= AGREEMENT * np.ptp(exact[warm_up:], axis=0)).all():
        raise SystemExit(f"the plain loop does not compute this model on {chip}:\n{model}")
    return cost.instructions


def chips(bench):
    """Instructions per prediction at -O2, and cycles on AVR."""
    rows = []
    for method, model in bench.small_models().items():
        for arithmetic in C_TYPES:
            counts = (count(model, arithmetic, chip, "-O2") for chip in CHIPS)
            rows.append((method, arithmetic, *(f"{n:,.0f}" if n else "refused" for n in counts)))
    print_table(("Method", "Arithmetic", *CHIPS), rows)


def plain(bench):
    """The plain loop's instructions over the export's: above 1, the export is faster."""
    models = bench.small_models()
    if "switched-lssvm" in models:
        models["switched-lssvm, residual"] = sensorkiln.fit(
            plant(200, 2),
            "y",
            method="switched-lssvm",
            settings={"selector": "residual"},
            feedback="measured",
        )
    _beside_plain_loops(bench, models)


def shapes(bench):
    """As `plain`, for models with lags or with three outputs."""
    models = {}
    for method in filter(SHAPED_METHODS.__contains__, bench.methods):
        for shape, (targets, inputs) in SHAPES.items():
            file = bench.folder / f"{method}, {shape}.json"
            if not file.exists():
                feedback = "measured" if "y@1,2" in inputs else None
                frame = dynamic_plant(500, sum(name.startswith("x") for name in inputs))
                sensorkiln.fit(frame, targets, inputs, method=method, feedback=feedback).save(file)
            models[file.stem] = sensorkiln.load(file)
    _beside_plain_loops(bench, models)


def _beside_plain_loops(bench, models):
    builds = [(chip, level) for chip in PLAIN_CHIPS for level in LEVELS]
    rows = []
    for method, model in models.items():
        loops = {
            c_type: [count_plain(model, c_type, *build) for build in builds]
            for c_type in set(C_TYPES.values())
        }
        for arithmetic, c_type in C_TYPES.items():
            cells = []
            for build, theirs in zip(builds, loops[c_type], strict=True):
                ours = count(model, arithmetic, *build)
                cells.append(
                    f"{theirs:,.0f} / {ours:,.0f} = {theirs / ours:.2f}" if ours else "refused"
                )
                what = f"{method} in {arithmetic} on {' '.join(build)}, over the plain loop"
                bench.at_most(what, ours / theirs if ours else np.inf, 1)
            rows.append((method, arithmetic, *cells))
    print_table(("Method", "Arithmetic", *map(" ".join, builds)), rows)
