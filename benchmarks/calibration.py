"""What a trim is worth on simulated and real sensors: python -m benchmarks.calibration DATA"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import sensorkiln
from benchmarks.papers.tables import print_table
from sensorkiln.arrays import rms
from sensorkiln.data import chamber
from sensorkiln.reference.predict import predict
from sensorkiln.workflows.calibration.trims import fit_trims

N_UNITS = 500
TOLERANCES = (1.0, 0.5, 0.3)
TRIM_DAYS = 14
REFERENCE, READING = "pm25_ref_ug_m3", "pm25_sensor_avg"


def trims_of(model, points, units):
    return fit_trims(
        model, points[model.inputs].to_numpy(), points[model.outputs].to_numpy(), units
    )


def errors_of(model, points, coefficients=None):
    tables = model.rounding.tables
    outputs, _ = predict(tables, tables.encode(points[model.inputs].to_numpy()), trims=coefficients)
    return (tables.decode(outputs) - points[model.outputs].to_numpy())[:, 0]


def simulated_lot(model, seed):
    """Return the test errors as (units, points), with and without a trim, and the trims."""
    lot, test = (
        chamber.production_lot(N_UNITS, seed),
        chamber.lot(N_UNITS, *chamber.CHECK_GRID, seed),
    )
    trims = trims_of(model, lot, pd.factorize(lot["serial"])[0])
    own = trims.coefficients[pd.factorize(test["serial"])[0]]
    trimmed, alone = (errors_of(model, test, given).reshape(N_UNITS, -1) for given in (own, None))
    return trimmed, alone, trims


def chamber_tables(method):
    accuracy, verdicts = [], []
    for n_pilot, seed in [(25, 10), (25, 20), (25, 30), (5, 40)]:
        pilot = chamber.pilot_lot(n_pilot, seed)
        fitted = sensorkiln.fit(pilot, "humidity", unit="serial", method=method)
        for arithmetic in ("float32", "fixed") if seed == 10 else ("float32",):
            trimmed, alone, trims = simulated_lot(
                fitted.configured(arithmetic=arithmetic), seed + 1
            )
            worst = np.abs(trimmed).max(axis=1)
            refused = np.array([reason is not None for reason in trims.refusals])
            accuracy.append(
                [
                    f"{n_pilot}, seed {seed}",
                    arithmetic,
                    f"{np.mean(worst <= 1):.1%}",
                    f"{np.mean(np.abs(alone).max(axis=1) <= 1):.1%}",
                    f"{worst.max():.2f}",
                    f"{rms(trimmed.ravel()):.3f}",
                    f"{fitted.validation.rmse[0]:.3f}",
                    refused.sum(),
                ]
            )
            if n_pilot == 25 and arithmetic == "float32":
                scores = (trims.held_out_errors, trims.fitted_errors)
                held_out, own = (np.abs(e).reshape(N_UNITS, -1).max(axis=1) for e in scores)
                verdicts.append([worst, np.where(refused, np.inf, held_out), own])
    header = ["Pilot units", "Arithmetic", "Within 1.0 %RH", "Without a trim", "Worst error"]
    print_table([*header, "RMSE", "Validation RMSE", "Refused"], accuracy)

    worst, held_out, own = np.concatenate(verdicts, axis=1)
    header = ["Tolerance", "Truly within", "Passed", "Wrongly passed", "Wrongly failed"]
    print_table(
        [*header, "Wrongly passed if scored on fitted points"],
        [
            [
                limit,
                np.sum(worst <= limit),
                np.sum(held_out <= limit),
                np.sum((held_out <= limit) & (worst > limit)),
                np.sum((held_out > limit) & (worst <= limit)),
                np.sum((own <= limit) & (worst > limit)),
            ]
            for limit in TOLERANCES
        ],
    )


def held_out_sensor(days, sensor, method):
    """Return the later errors with a trim, without, and of a straight line; and any refusal."""
    pilot, own = days[days["sensor_id"] != sensor], days[days["sensor_id"] == sensor]
    inputs = [READING, "rh_pct", "temp_c"]
    model = sensorkiln.fit(pilot, REFERENCE, inputs, unit="sensor_id", method=method)
    first, later = own[:TRIM_DAYS], own[TRIM_DAYS:]
    trims = trims_of(model, first, np.zeros(len(first), int))
    line = np.polyval(np.polyfit(first[READING], first[REFERENCE], 1), later[READING])
    errors = [
        errors_of(model, later, trims.coefficients.repeat(len(later), axis=0)),
        errors_of(model, later),
        line - later[REFERENCE].to_numpy(),
    ]
    return np.column_stack(errors), trims.refusals[0]


def purpleair_table(folder, method):
    days = pd.read_csv(folder / "purpleair_daily.csv").sort_values(["sensor_id", "date"])
    results = {name: held_out_sensor(days, name, method) for name in days["sensor_id"].unique()}
    each = np.array([rms(errors) for errors, _ in results.values()])
    pooled = np.concatenate([errors for errors, _ in results.values()])

    def row(name, n_days, figures):
        return [name, n_days, *(f"{figure:.2f}" for figure in figures)]

    print_table(
        ["Sensor", "Later days", "Trimmed", "Shared model alone", "Straight line"],
        [
            *(
                row(f"{name}{' (refused)' * bool(refusal)}", len(errors), rms(errors))
                for name, (errors, refusal) in results.items()
            ),
            row("Median sensor", "", np.median(each, axis=0)),
            row("All days", len(pooled), rms(pooled)),
        ],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds purpleair_daily.csv")
    parser.add_argument("--method", default="ts")
    arguments = parser.parse_args()
    chamber_tables(arguments.method)
    purpleair_table(arguments.data, arguments.method)


if __name__ == "__main__":
    main()
