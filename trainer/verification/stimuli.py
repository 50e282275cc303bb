"""The inputs that an export is tried on, each row being one `in[]` of the C."""

from typing import Any

import numpy as np

from sensorkiln.arrays import Array, Floats, Mask
from sensorkiln.plan.floating import FloatTables
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.model_record import ModelRecord

N_TYPICAL_CASES = 5


def typical(record: ModelRecord, tables: FloatTables, n_rows: int) -> Array:
    """Return rows like the training rows."""
    return tables.number.cast(_probes(record)[np.arange(n_rows) % len(record.probes)])


def selftest_cases(record: ModelRecord, tables: FloatTables) -> Array:
    """Return typical rows, one beyond the training range and, last, an invalid one."""
    beyond = [signal.high + signal.span for signal in record.interface.inputs]
    invalid = [np.nan] * len(beyond)
    extremes = tables.number.cast([beyond, invalid])
    return np.concatenate([typical(record, tables, N_TYPICAL_CASES), extremes])


def trial(record: ModelRecord, tables: FloatTables, n_rows: int) -> tuple[Array, Mask]:
    """Return training-like, out-of-range and special rows, and where to reset among them."""
    random, interface, number = np.random.default_rng(0), record.interface, tables.number
    low, high = np.array([(signal.low, signal.high) for signal in interface.inputs]).T
    spans = np.array([signal.span for signal in interface.inputs])
    shape = (n_rows // 5 + interface.warm_up, len(spans))

    def like_training() -> Floats:
        near, other = random.choice(_probes(record), (2, shape[0]))
        return np.asarray(near + random.uniform(0, 0.2, (shape[0], 1)) * (other - near))

    reach = 10 ** random.uniform(-1, 4, (shape[0], 1))
    far = like_training() + spans * reach * random.normal(size=shape)
    special = number.cast(like_training())
    chosen = random.random(shape) < 1 / len(spans)
    special[chosen] = _special_values(interface, tables, random, shape)[chosen]
    any_bits = np.frombuffer(random.bytes(special.nbytes), special.dtype).reshape(shape)
    parts = (like_training(), random.uniform(low, high, shape), far, special, any_bits)
    rows = np.concatenate([number.cast(part) for part in parts])
    restarts = np.arange(len(rows)) % (2 * shape[0] + 1) == 0
    if interface.has_state:
        _thin_out_faults(rows, interface.warm_up, random)
    return rows, restarts


def _probes(record: ModelRecord) -> Floats:
    """Return the probes with a column per input of the C, taken from its first tap."""
    signals = [tap.signal for tap in record.interface.taps]
    return record.probes[:, [signals.index(index) for index in range(len(record.interface.inputs))]]


def _special_values(
    interface: Interface, tables: FloatTables, random: np.random.Generator, shape: tuple[int, int]
) -> Array:
    """Draw from the format's corners, and from either side of each input's thresholds."""
    number, info = tables.number, np.finfo(tables.number.real)
    signalling_nan = (number.bits(np.inf) + number.unsigned(1)).view(number.real)
    corners: list[Any] = [
        0,
        info.smallest_subnormal,
        info.tiny / 2,
        info.tiny,
        info.eps,
        1,
        info.max,
        np.inf,
    ]
    magnitudes = np.append(number.cast([*corners, np.nan]), signalling_nan)
    signals = [tap.signal for tap in interface.taps]
    columns = []
    for index, signal in enumerate(interface.inputs):
        tap = signals.index(index)
        edges = number.cast([signal.low, signal.high, float(tables.plan.scale.offset[tap])])
        edges = np.append(edges, tables.saturation[tap])
        beside = [np.nextafter(edges, number.real(way)) for way in (-np.inf, np.inf)]
        values = np.concatenate([magnitudes, -magnitudes, edges, *beside])
        columns.append(random.choice(values, shape[0]))
    return np.column_stack(columns)


def _thin_out_faults(rows: Array, warm_up: int, random: np.random.Generator) -> None:
    """Keep only so many invalid rows that a model with memory gets to predict between them."""
    faulty = ~np.isfinite(rows)
    kept = random.random(len(rows)) < 1 / (1 + warm_up * faulty.any(axis=1).mean() * 10)
    rows[faulty & ~kept[:, None]] = 0
