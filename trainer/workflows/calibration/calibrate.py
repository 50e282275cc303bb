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
from sensorkiln.data.sources import Source
from sensorkiln.errors import InputError
from sensorkiln.estimators.base import one_thread
from sensorkiln.messages import progress
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.reporting.lot_page import lot_page
from sensorkiln.reporting.pages import FILE_NAME, own_page
from sensorkiln.workflows.calibration.lot import Lot, read_lot
from sensorkiln.workflows.calibration.lot_folder import LotFolder, Unit
from sensorkiln.workflows.calibration.trims import Trims, fit_trims
from sensorkiln.workflows.deployment.model import Model, as_model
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
    model: Model | PathLike,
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
    model = as_model(model)
    trim, address = trim_of(model.record), operator.index(address)
    if not 0 < tolerance < math.inf:
        raise InputError("the tolerance must be a positive number")
    check_address(address, trim)
    lot = read_lot(model, data, unit)
    destination = None
    if folder is not None:
        destination = LotFolder(Path(folder), lot.serials, trim.fingerprint, address)
        own_page(destination.path, "lot")
    stems = file_stems(
        lot.serials, [kept.serial for kept in destination.kept] if destination else []
    )

    coefficients, errors, refusals = _fit_lot(model, lot)
    units = _judge(lot, errors, refusals, stems, float(tolerance))
    images = {
        one.serial: trim.image(own)
        for one, own in zip(units, coefficients, strict=True)
        if one.verdict == "pass"
    }
    by_unit = pd.DataFrame(map(astuple, units), columns=list(Unit.__struct_fields__))
    by_point = pd.DataFrame(errors, lot.row_of_point, model.outputs)
    by_point.insert(0, unit, np.array(lot.serials, object)[lot.unit_of_point])
    result = Calibration(
        by_unit.astype({"worst_error": float}), by_point, images, lot.rows_without_serial
    )
    if destination:
        progress.info("writing the images of %d units", len(images))
        destination.write(units, stems, images)
        _write_page(destination, model.record, result, data)
    return result


def _fit_lot(model: Model, lot: Lot) -> tuple[Ints, Floats, list[str | None]]:
    """Return each unit's coefficients, each point's held-out errors, and each unit's refusal."""
    inputs, targets, n_units = lot.inputs, lot.targets, len(lot.serials)
    measured, rank = np.unique(lot.unit_of_point, return_inverse=True)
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


def _judge(
    lot: Lot, errors: Floats, refusals: list[str | None], stems: list[str], tolerance: float
) -> list[Unit]:
    points = np.bincount(lot.unit_of_point, minlength=len(lot.serials))
    worst = np.where(points, 0.0, np.nan)
    with np.errstate(invalid="ignore"):
        np.maximum.at(worst, lot.unit_of_point, np.abs(errors).max(axis=1))

    def judged(index: int) -> Unit:
        reason = refusals[index] or _complaint(worst[index], tolerance)
        return Unit(
            serial=lot.serials[index],
            points=int(points[index]),
            rows_left_out=int(lot.rows_left_out[index]),
            worst_error=float(worst[index]) if np.isfinite(worst[index]) else None,
            tolerance=tolerance,
            verdict="fail" if reason else "pass",
            reason=reason,
            file="" if reason else f"{stems[index]}.bin",
        )

    return list(map(judged, range(len(lot.serials))))


def _complaint(worst: float, tolerance: float) -> str:
    if not math.isfinite(worst):
        return "a point could not be predicted"
    return "" if worst <= tolerance else f"a held-out error exceeds the tolerance of {tolerance:g}"


def _write_page(folder: LotFolder, record: ModelRecord, result: Calibration, data: Source) -> None:
    page = lot_page(
        record,
        result.units,
        result.errors,
        dataset=dataset_of(data),
        address=folder.address,
        n_earlier=len(folder.kept),
        rows_without_serial=result.rows_without_serial,
    )
    write_files(folder.path, {FILE_NAME: page})
