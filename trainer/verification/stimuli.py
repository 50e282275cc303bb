"""The inputs that an export is tried on, each row being one `in[]` of the C."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from sensorkiln.arithmetic.integers import MAX_COUNT, MISSING
from sensorkiln.arrays import Array, Floats, Ints, Mask
from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.plan.floating import FloatTables
from sensorkiln.plan.interface import Interface, Signal
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.plan.tables import Tables
from sensorkiln.plan.trim import FULL_SCALE, Trim
from sensorkiln.reference.correction import Assays

N_TYPICAL_CASES = 5


def typical(record: ModelRecord, tables: Tables, n_rows: int) -> Array:
    """Return rows like the training rows."""
    return tables.encode(_probes(record)[np.arange(n_rows) % len(record.probes)])


def selftest_cases(record: ModelRecord, tables: Tables) -> Array:
    """Return typical rows, one beyond the training range and, last, an invalid one."""
    beyond = [signal.high + signal.span for signal in record.interface.inputs]
    invalid = [np.nan] * len(beyond)
    extremes = tables.encode(np.array([beyond, invalid]))
    return np.concatenate([typical(record, tables, N_TYPICAL_CASES), extremes])


def selftest_image(trim: Trim) -> bytes:
    """Return the image of a unit a few deviations out, with coefficients of either sign."""
    terms = np.arange(len(trim.targets))
    return trim.image((-1) ** terms * (FULL_SCALE // 8 + 101 * terms + 1))


def trial(record: ModelRecord, tables: Tables, n_rows: int) -> tuple[Array, Mask]:
    """Return training-like, out-of-range and special rows, and where to reset among them."""
    random, interface = np.random.default_rng(0), record.interface
    low, high = np.array([(signal.low, signal.high) for signal in interface.inputs]).T
    spans = np.array([signal.span for signal in interface.inputs])
    shape = (n_rows // 6 + 1 + interface.warm_up, len(spans))

    def like_training() -> Floats:
        near, other = random.choice(_probes(record), (2, shape[0]))
        return near + random.uniform(0, 0.2, (shape[0], 1)) * (other - near)

    reach = 10 ** random.uniform(-1, 4, (shape[0], 1))
    far = like_training() + spans * reach * random.normal(size=shape)
    corners = low + spans * random.choice([-2e3, 2e3], shape)
    uniform = random.uniform(low, high, shape)
    # Lone outliers, each of which leaves the lags before the next one comes.
    lone = np.arange(0, shape[0], 2 * interface.warm_up + 3)
    columns = np.arange(len(lone)) % len(spans)
    uniform[lone, columns] += 2 * spans[columns]
    parts = (like_training(), uniform, far, corners, like_training())
    *plain, special = map(tables.encode, parts)
    for column, tap, signal in zip(special.T, interface.first_taps, interface.inputs, strict=True):
        values = (
            _special_floats(tables, tap, signal)
            if isinstance(tables, FloatTables)
            else _special_counts(tables, tap)
        )
        chosen = random.random(len(column)) < 1 / len(spans)
        column[chosen] = random.choice(values, chosen.sum())
    any_bits = np.frombuffer(random.bytes(special.nbytes), special.dtype).reshape(shape)
    rows = np.concatenate([*plain, special, any_bits])
    restarts = np.arange(len(rows)) % (2 * shape[0] + 1) == 0
    if interface.has_state:
        _thin_out(rows, ~tables.valid(rows), interface.warm_up, random)
    return rows, restarts


def assays(interface: Interface, tables: Tables, outputs: Array) -> Assays:
    """Return lab values for a run with these outputs: plausible, exact, wild, stale and invalid."""
    assert interface.correction
    random, max_age = np.random.default_rng(0), interface.correction.max_age
    steps = np.flatnonzero(random.random(len(outputs)) < 0.5)
    ages = random.choice([0, 0, 1, max_age // 2, max_age, max_age + 1, 2**16 - 1], len(steps))
    predicted = tables.decode(outputs[np.maximum(steps - ages, 0)])
    sizes = random.choice([0, 0.01, 0.1, 0.5, 1e3, np.nan], predicted.shape)
    errors = sizes * [signal.span for signal in interface.outputs] * random.normal(size=sizes.shape)
    values = tables.encode_outputs(np.nan_to_num(predicted) + errors)
    any_bits = np.frombuffer(random.bytes(values.nbytes), values.dtype).reshape(values.shape)
    return Assays(steps, ages, np.where(random.random(values.shape) < 0.1, any_bits, values))


def images(trim: Trim, count: int) -> list[bytes]:
    """Return trim images: mostly sound, some extreme, and some blank, short, foreign or damaged."""
    random, size = np.random.default_rng(0), trim.image_size
    foreign = replace(trim, fingerprint=trim.fingerprint ^ 1)
    spreads = random.choice([100, FULL_SCALE / 8, 10 * FULL_SCALE], (count, 1))
    drawn = spreads * random.normal(size=(count, len(trim.targets)))

    def draw(coefficients: Ints) -> bytes:
        sound = trim.image(coefficients)
        flipped = int.from_bytes(sound) ^ (1 << int(random.integers(8 * size)))
        unusual = [bytes(size), b"\xff" * size, sound[:-1], b"", sound + b"\xff"]
        unusual += [flipped.to_bytes(size), foreign.image(coefficients)]
        return sound if random.random() < 0.75 else unusual[random.integers(len(unusual))]

    return list(map(draw, drawn.clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int64)))


def _probes(record: ModelRecord) -> Floats:
    """Return the probes with a column per input of the C."""
    return record.probes[:, record.interface.first_taps]


def _special_floats(tables: FloatTables, tap: int, signal: Signal) -> Array:
    """Return the format's corners, and either side of an input's thresholds."""
    number, info = tables.number, np.finfo(tables.number.real)
    signalling_nan = (number.bits(np.inf) + number.unsigned(1)).view(number.real)
    corners: list[Any] = [0, info.smallest_subnormal, info.tiny / 2, info.tiny, 1, info.max, np.inf]
    magnitudes = np.append(number.cast([*corners, np.nan]), signalling_nan)
    edges = number.cast([signal.low, signal.high, float(tables.plan.scale.offset[tap])])
    edges = np.append(edges, tables.saturation[tap])
    beside = [np.nextafter(edges, number.real(way)) for way in (-np.inf, np.inf)]
    return np.concatenate([magnitudes, -magnitudes, edges, *beside])


def _special_counts(tables: FixedTables, tap: int) -> Array:
    inputs = tables.inputs
    edges = [0, MISSING, MAX_COUNT, 2**15, -(2**15), *inputs.trusted[tap], *inputs.saturation[tap]]
    return np.add.outer(edges, [-1, 0, 1]).clip(MISSING, MAX_COUNT).ravel().astype(np.int32)


def _thin_out(rows: Array, faulty: Mask, warm_up: int, random: np.random.Generator) -> None:
    """Keep only so many invalid rows that a model with memory gets to predict between them."""
    kept = random.random(len(rows)) < 1 / (1 + warm_up * faulty.any(axis=1).mean() * 10)
    rows[faulty & ~kept[:, None]] = 0
