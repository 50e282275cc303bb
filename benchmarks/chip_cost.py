"""Instructions and flash per prediction on emulated chips, beside peers, as a Markdown table.

Run `python -m benchmarks.chip_cost`. It needs the `benchmarks` extra, and each chip's GCC with a
C library for the peers.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import sensorkiln
from benchmarks import peers
from benchmarks.workloads import support_vector_regressor, workloads
from sensorkiln.verification import runner
from sensorkiln.verification.building import open_workshop
from sensorkiln.verification.chips import find_chip
from sensorkiln.verification.compilers import find_compiler
from sensorkiln.verification.emulator import Emulator
from sensorkiln.verification.image import read_image
from sensorkiln.workflows.verify import firmware_of

NEWLIB = ("--specs=nano.specs", "-lm")
CHIPS = {"cortex-m4f": NEWLIB, "cortex-m0plus": NEWLIB}
"""Each chip, and the flags that link its C library."""
ARITHMETICS = ("float32",)
"""A row for each. Ratios are to the first."""

FLAGS = ("-O2",)
# Exports are compiled freestanding, which would deny the peers GCC's built-in maths.
PEER_FLAGS = (*FLAGS, "-fhosted")
N_ROWS = 100
AGREEMENT = 1e-4
"""How far a peer may be from the float64 model, as a share of the output's span."""
HEADINGS = (
    *("Chip", "Workload", "Code", "Instructions", "Ratio"),
    *("Flash (B)", "Ratio", "Flash over tables (B)", "Largest error"),
)


def peers_of(workload, model):
    if workload != "A":
        return peers.rule_loop(model).also_unrolled()
    svr, _ = support_vector_regressor()
    return [*peers.kernel_loop(svr).also_unrolled(), peers.m2cgen_export(svr)]


def measure_export(model, chip, rows):
    """Return the cost and the outputs of a model's export."""
    inputs = model.rounding.tables.encode(rows)
    with TemporaryDirectory() as folder:
        firmware = firmware_of(model, sensorkiln.export(model, folder, name="model"), "model")
        run = runner.run(firmware, inputs, np.zeros(len(rows), bool), chip=chip, flags=FLAGS)
        return runner.measure(firmware, inputs, chip=chip, flags=FLAGS), run.outputs[:, 0]


def measure_peer(peer, chip, rows):
    """Return the cost and the outputs of a peer, both taken on the chip."""
    flags, libc = (*PEER_FLAGS, *peer.flags), CHIPS[chip.name]
    with TemporaryDirectory() as folder:
        firmware = peer.write(Path(folder), rows.shape[1])
        inputs = rows.astype(firmware.dtype)
        cost = runner.measure(firmware, inputs, chip=chip, flags=flags, link_flags=libc)
        with open_workshop(firmware, find_compiler(chip), flags) as workshop:
            image = read_image(workshop.model_image(chip, libc))
    emulator = Emulator(chip, image, timeout=runner.TIMEOUT_SECONDS)
    row_address, output_address = map(emulator.allocate, (inputs[0].nbytes, inputs.itemsize))
    outputs = b""
    for row in inputs:
        emulator.write(row_address, row.tobytes())
        emulator.call("peer_predict", row_address, output_address)
        outputs += emulator.read(output_address, inputs.itemsize)
    return cost, np.frombuffer(outputs, firmware.dtype)


def compare(workload, model, chip):
    """Yield the cells of a table row for each arithmetic and each peer."""
    rows = np.random.default_rng(1).uniform(-1, 1, (N_ROWS, len(model.inputs)))
    exact = model.configured(arithmetic="float64").predict(rows)
    results = {
        f"sensorkiln {name}": measure_export(model.configured(arithmetic=name), chip, rows)
        for name in ARITHMETICS
    }
    for peer in peers_of(workload, model):
        _, outputs = results[peer.label] = measure_peer(peer, chip, rows)
        if not np.abs(outputs - exact).max() <= AGREEMENT * np.ptp(exact):
            raise SystemExit(f"{peer.label} does not compute workload {workload} on {chip.name}")
    ours, _ = results[f"sensorkiln {ARITHMETICS[0]}"]
    for label, (cost, outputs) in results.items():
        yield (
            *(chip.name, workload, label),
            *(f"{cost.instructions:,.0f}", f"{cost.instructions / ours.instructions:.2f}"),
            *(f"{cost.flash:,}", f"{cost.flash / ours.flash:.2f}", f"{cost.flash - cost.tables:,}"),
            f"{np.abs(outputs - exact).max():.1e}",
        )


def print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    compilers = {find_compiler(find_chip(name)) for name in CHIPS}
    if any(compiler.family != "gcc" for compiler in compilers):
        raise SystemExit("the peers need GCC: install gcc-arm-none-eabi libnewlib-arm-none-eabi")
    described = ", ".join(sorted(compiler.description for compiler in compilers))
    print(f"{described} {' '.join(FLAGS)}; mean of {N_ROWS} inputs uniform in [-1, 1].\n")
    print_row(HEADINGS)
    print_row(["---"] * 3 + ["---:"] * (len(HEADINGS) - 3))
    models = workloads()
    for chip in map(find_chip, CHIPS):
        for workload, model in models.items():
            for cells in compare(workload, model, chip):
                print_row(cells)


if __name__ == "__main__":
    main()
