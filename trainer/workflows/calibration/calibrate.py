"""Trims each unit of a lot, and passes or fails it."""

import math
import operator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from msgspec.structs import astuple

from sensorkiln.arrays import Floats, Ints
from sensorkiln.data.sources import Source, as_table
from sensorkiln.data.table import Table
from sensorkiln.errors import InputError
from sensorkiln.estimators.base import one_thread
from sensorkiln.messages import notes, progress
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.reporting.lot_page import lot_page
from sensorkiln.reporting.pages import FILE_NAME, own_page
from sensorkiln.workflows.calibration.lot_folder import LotFolder, Unit
from sensorkiln.workflows.calibration.trims import Trims, fit_trims
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.deployment.trim_files import check_address, file_stems, trim_of
from sensorkiln.workflows.files import PathLike, write_files
from sensorkiln.workflows.preparation.evidence import dataset_of

BATCH_UNITS = 250


@dataclass(frozen=True, repr=False)
class Calibration:
    units: pd.DataFrame
    """The lot's rows of units.csv, in the order in which the serials first appear."""
    errors: pd.DataFrame
    """Each used row's serial, and per target its error under a trim fitted without it."""
    images: dict[str, bytes]
    """Of the units that pass, by serial."""
    rows_without_serial: int

    @property
    def yield_(self) -> float:
        return len(self.images) / len(self.units)

    def __repr__(self) -> str:
        # Rounded down, so that a lot with a failure never shows 100 %.
        percent = 1000 * len(self.images) // len(self.units) / 10
        lines = [f"Yield: {len(self.images)} of {len(self.units)} units pass ({percent:.1f} %)"]
        left_out = {
            "without a serial": self.rows_without_serial,
            "with a missing or non-numeric value": self.units["rows_left_out"].sum(),
        }
        return "\n".join(lines + [f"Rows left out {why}: {n}" for why, n in left_out.items() if n])


def calibrate(
    model: Model,
    data: Source,
    *,
    unit: str,
    tolerance: float,
    folder: PathLike | None = None,
    address: int = 0,
) -> Calibration:
    """Fit a trim for each serial in the column `unit`, and judge it on held-out points.

    A unit passes if no such error exceeds `tolerance`, in the deployed arithmetic. A `folder` gets
    units.csv and each passing unit's image, as .bin and as Intel HEX at `address`. Batches of units
    run on the workers of the surrounding `on_cluster` or `joblib.parallel_config`.

    >>> calibrate(model, "lot.csv", unit="serial", tolerance=1.0, folder="lot").yield_
    """
    trim, address = trim_of(model.record), operator.index(address)
    if not 0 < tolerance < math.inf:
        raise InputError("the tolerance must be a positive number")
    check_address(address, trim)
    if unit in model.inputs + model.outputs:
        raise InputError(f"{unit!r} is a signal of the model, so it cannot hold the serials")
    table = as_table(data, label_column=unit)
    unit_of_row, serials = _serials(table, unit)
    inputs, targets = _numbers(table, model.inputs), _numbers(table, model.outputs)
    destination = None
    if folder is not None:
        destination = LotFolder(Path(folder), serials, trim.fingerprint, address)
        own_page(Path(folder))

    has_serial = unit_of_row >= 0
    is_used = has_serial & np.isfinite(np.hstack([inputs, targets])).all(axis=1)
    if not is_used.all():
        first = f"{table.row_word} {table.frame.index[int(np.argmin(is_used))]}"
        notes.warning("left out rows that lack a serial or a number, starting with %s", first)
    unit_of_point = unit_of_row[is_used]
    coefficients, errors, refusals = _fit_lot(
        model, inputs[is_used], targets[is_used], unit_of_point, len(serials)
    )
    points = np.bincount(unit_of_point, minlength=len(serials))
    left_out = np.bincount(unit_of_row[has_serial & ~is_used], minlength=len(serials))
    worst = np.zeros(len(serials))
    with np.errstate(invalid="ignore"):
        np.maximum.at(worst, unit_of_point, np.abs(errors).max(axis=1))

    stems = file_stems(serials, [kept.serial for kept in destination.kept] if destination else [])
    units, images = [], {}
    for index, serial in enumerate(serials):
        reason = refusals[index] or _complaint(worst[index], tolerance)
        if not reason:
            images[serial] = trim.image(coefficients[index])
        is_scored = points[index] and np.isfinite(worst[index])
        units.append(
            Unit(
                serial=serial,
                points=int(points[index]),
                rows_left_out=int(left_out[index]),
                worst_error=float(worst[index]) if is_scored else None,
                tolerance=float(tolerance),
                verdict="fail" if reason else "pass",
                reason=reason,
                file="" if reason else f"{stems[index]}.bin",
            )
        )
    if destination:
        progress.info("writing the images of %d units", len(images))
        destination.write(units, stems, images)
    by_point = pd.DataFrame(errors, table.frame.index[is_used], model.outputs)
    by_point.insert(0, unit, np.array(serials, object)[unit_of_point])
    by_unit = pd.DataFrame(map(astuple, units), columns=list(Unit.__struct_fields__))
    by_unit = by_unit.astype({"worst_error": float})
    result = Calibration(by_unit, by_point, images, int((~has_serial).sum()))
    if folder is not None and destination:
        page = lot_page(
            model.record,
            by_unit,
            by_point,
            dataset=dataset_of(data),
            address=address,
            n_earlier=len(destination.kept),
            rows_without_serial=result.rows_without_serial,
        )
        write_files(Path(folder), {FILE_NAME: page})
    return result


def _serials(table: Table, column: str) -> tuple[Ints, list[str]]:
    """Return each row's unit, or -1 if it has none, and the units' serials."""
    cells = table.frame[table.find(column)]
    if cells.dtype.kind == "f":  # One empty cell makes pandas read 7 as 7.0.
        cells = cells.convert_dtypes()
    spelled = [None if pd.isna(cell) else str(cell).strip() or None for cell in cells]
    unit_of_row, serials = pd.factorize(np.array(spelled, object))
    if not len(serials):
        raise InputError(f"the lot has no units: column {column!r} holds no serial")
    return unit_of_row.astype(np.int64), list(serials)


def _numbers(table: Table, names: list[str]) -> Floats:
    return np.column_stack([table.numbers(name) for name in names])


def _fit_lot(
    model: Model, inputs: Floats, targets: Floats, unit_of_point: Ints, n_units: int
) -> tuple[Ints, Floats, list[str | None]]:
    """Return each unit's coefficients, each point's held-out errors, and each unit's refusal."""
    measured, rank = np.unique(unit_of_point, return_inverse=True)
    firsts = range(0, len(measured), BATCH_UNITS)
    batches = [np.flatnonzero(rank // BATCH_UNITS == first // BATCH_UNITS) for first in firsts]
    progress.info("fitting the trims of %d units", len(measured))
    results = Parallel(max_nbytes=None)(
        delayed(_fit_batch)(model.record, inputs[rows], targets[rows], rank[rows] % BATCH_UNITS)
        for rows in batches
    )
    coefficients = np.zeros((n_units, len(trim_of(model.record).targets)), np.int64)
    errors = np.empty_like(targets)
    refusals = np.full(n_units, "no row has all its values", object)
    for first, rows, trims in zip(firsts, batches, results, strict=True):
        own = measured[first : first + BATCH_UNITS]
        coefficients[own], errors[rows] = trims.coefficients, trims.held_out_errors
        refusals[own] = trims.refusals
    return coefficients, errors, list(refusals)


def _fit_batch(record: ModelRecord, inputs: Floats, targets: Floats, unit_of_point: Ints) -> Trims:
    with one_thread():
        return fit_trims(Model(record), inputs, targets, unit_of_point)


def _complaint(worst: float, tolerance: float) -> str:
    if not math.isfinite(worst):
        return "a point could not be predicted"
    return "" if worst <= tolerance else f"a held-out error exceeds the tolerance of {tolerance:g}"
