"""Instructions and flash per prediction on emulated chips, beside peers, as a Markdown table.

A second table has clock cycles on AVR. Run `python -m benchmarks.chip_cost`. It needs the
`benchmarks` extra, simavr, and each chip's GCC with a C library for the peers.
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
from sensorkiln.workflows.exporting.verify import firmware_of

NEWLIB = ("--specs=nano.specs", "-lm")
CHIPS = {"cortex-m4f": NEWLIB, "cortex-m0plus": NEWLIB}
"""Each chip, and the flags that link its C library."""
ARITHMETICS = {"cortex-m4f": ("float32",), "cortex-m0plus": ("fixed", "float32")}
"""A row for each. Ratios are to the first."""
AVR = "atmega328p"
MAX_ROUNDING_ERROR = {"fixed": 0.002}
"""About 0.05 % of the outputs' span. Other arithmetics keep the default limit."""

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
AVR_HEADINGS = (
    *("Chip", "Workload", "Code", "Cycles", "Ratio"),
    *("Most cycles", "Flash (B)", "Stack (B)", "Largest error"),
)


def peers_of(workload, model):
    if workload != "A":
        return peers.rule_loop(model).also_unrolled()
    svr, _ = support_vector_regressor()
    return [*peers.kernel_loop(svr).also_unrolled(), peers.m2cgen_export(svr)]


def trial_rows(model):
    """Return the inputs, and what the model makes of them in float64."""
    rows = np.random.default_rng(1).uniform(-1, 1, (N_ROWS, len(model.inputs)))
    return rows, model.configured(arithmetic="float64").predict(rows)


def measure_export(model, arithmetic, chip, rows):
    """Return the cost and the outputs of a model's export."""
    limit = MAX_ROUNDING_ERROR.get(arithmetic)
    model = model.configured(arithmetic=arithmetic, max_rounding_error=limit)
    inputs = model.rounding.tables.encode(rows)
    with TemporaryDirectory() as folder:
        firmware = firmware_of(model, sensorkiln.export(model, folder, name="model"), "model")
        run = runner.run(firmware, inputs, np.zeros(len(rows), bool), chip=chip, flags=FLAGS)
        cost = runner.measure(firmware, inputs, chip=chip, flags=FLAGS)
    return cost, model.rounding.tables.decode(run.outputs)[:, 0]


def measure_peer(peer, chip, rows):
    """Return the cost and the outputs of a peer, row after row, both taken on the chip."""
    flags, libc = (*PEER_FLAGS, *peer.flags), CHIPS[chip.name]
    with TemporaryDirectory() as folder:
        firmware = peer.write(Path(folder), rows.shape[1])
        inputs = rows.astype(firmware.dtype)
        cost = runner.measure(firmware, inputs, chip=chip, flags=flags, link_flags=libc)
        with open_workshop(firmware, find_compiler(chip), flags) as workshop:
            image = read_image(workshop.model_image(chip, libc))
    emulator = Emulator(chip, chip.core, image, timeout=runner.TIMEOUT_SECONDS)
    output_bytes = peer.n_outputs * inputs.itemsize
    row_address, output_address = map(emulator.allocate, (inputs[0].nbytes, output_bytes))
    call = ["peer_predict"]
    if peer.state:
        state = emulator.address_of("peer_harness_state")
        emulator.call("peer_reset", state)
        call = ["peer_step", state]
    outputs = b""
    for row in inputs:
        emulator.write(row_address, row.tobytes())
        emulator.call(*call, row_address, output_address)
        outputs += emulator.read(output_address, output_bytes)
    return cost, np.frombuffer(outputs, firmware.dtype)


def compare(workload, model, chip):
    """Yield the cells of a table row for each arithmetic and each peer."""
    rows, exact = trial_rows(model)
    results = {
        f"sensorkiln {name}": measure_export(model, name, chip, rows)
        for name in ARITHMETICS[chip.name]
    }
    for peer in peers_of(workload, model):
        _, outputs = results[peer.label] = measure_peer(peer, chip, rows)
        if not np.abs(outputs - exact).max() <= AGREEMENT * np.ptp(exact):
            raise SystemExit(f"{peer.label} does not compute workload {workload} on {chip.name}")
    ours, _ = next(iter(results.values()))
    for label, (cost, outputs) in results.items():
        yield (
            *(chip.name, workload, label),
            *(f"{cost.instructions:,.0f}", f"{cost.instructions / ours.instructions:.2f}"),
            *(f"{cost.flash:,}", f"{cost.flash / ours.flash:.2f}", f"{cost.flash - cost.tables:,}"),
            f"{np.abs(outputs - exact).max():.1e}",
        )


def compare_cycles(workload, model, chip):
    """Yield the cells of a table row for fixed and for float32, on a chip that counts cycles."""
    rows, exact = trial_rows(model)
    results = {name: measure_export(model, name, chip, rows) for name in ("fixed", "float32")}
    fixed, _ = results["fixed"]
    for name, (cost, outputs) in results.items():
        yield (
            *(chip.name, workload, f"sensorkiln {name}"),
            *(f"{cost.cycles:,.0f}", f"{cost.cycles / fixed.cycles:.2f}", f"{cost.max_cycles:,}"),
            *(f"{cost.flash:,}", f"{cost.stack:,}", f"{np.abs(outputs - exact).max():.1e}"),
        )


def print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_comparison(headings, chips, models, rows_of):
    described = ", ".join(sorted({find_compiler(chip).description for chip in chips}))
    print(f"{described} {' '.join(FLAGS)}; mean of {N_ROWS} inputs uniform in [-1, 1].\n")
    print_row(headings)
    print_row(["---"] * 3 + ["---:"] * (len(headings) - 3))
    for chip in chips:
        for workload, model in models.items():
            for cells in rows_of(workload, model, chip):
                print_row(cells)
    print()


def main():
    chips = [find_chip(name) for name in CHIPS]
    if any(find_compiler(chip).family != "gcc" for chip in chips):
        raise SystemExit("the peers need GCC: install gcc-arm-none-eabi libnewlib-arm-none-eabi")
    models = workloads()
    print_comparison(HEADINGS, chips, models, compare)
    print_comparison(AVR_HEADINGS, [find_chip(AVR)], models, compare_cycles)


if __name__ == "__main__":
    main()
