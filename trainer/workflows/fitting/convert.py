"""From a fitted scikit-learn estimator to a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sensorkiln.arithmetic.floats import FLOAT64
from sensorkiln.arrays import Floats, complete_rows, rms
from sensorkiln.data.sources import Source, as_table, as_targets
from sensorkiln.data.table import Table
from sensorkiln.errors import CheckFailed, InputError
from sensorkiln.estimators import conversion
from sensorkiln.plan.floating import round_to_float
from sensorkiln.plan.interface import Interface, Tap
from sensorkiln.plan.model_record import ModelRecord, Validation
from sensorkiln.reference.predict import predict
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.preparation.training_set import probes_like, signals_of

AGREEMENT = 1e-5
"""Of the output's span. It leaves room for estimators that were fitted in float32."""


def convert(
    estimator: Any,
    X: Source,
    y: Source | None = None,
    *,
    outputs: Sequence[str] | None = None,
    **deployment: Any,
) -> Model:
    """Turn a fitted regressor or Pipeline into a model, which takes the same raw inputs.

    X holds rows like the training rows: they give the ranges, and rounding is measured on them.
    With labels y, best held-out ones, the rounding limit follows the error on those rows.
    `outputs` names the outputs. Further keywords go to `Model.configured`.

    >>> model = convert(make_pipeline(StandardScaler(), SVR()).fit(X, y), X)
    """
    method = type(conversion.unwrap(estimator)[1]).__name__
    table, names = _inputs(estimator, X)
    rows = np.column_stack([table.numbers(name) for name in names])
    complete = complete_rows(rows)
    if complete.sum() < 2:
        raise InputError("too few rows: X needs at least 2 without missing values")
    rows = rows[complete]
    plan = conversion.lower(estimator, rows)
    predictions = conversion.apply(estimator, "predict", rows)

    targets = as_targets(predictions, len(rows)) if y is None else as_targets(y, len(table))
    output_names = _output_names(outputs, targets, names, plan.n_outputs)
    labels = None if y is None else np.column_stack(list(map(targets.numbers, targets.columns)))
    record = ModelRecord(
        method=method,
        settings={},
        validation=None if labels is None else _score(predictions - labels[complete]),
        interface=Interface(
            inputs=signals_of(table, names, rows),
            outputs=signals_of(targets, output_names, predictions),
            taps=tuple(Tap(index, 0) for index in range(len(names))),
        ),
        plan=plan,
        probes=probes_like(rows, seed=0),
    )
    _check_agreement(record, estimator)
    return Model(record).configured(**deployment)


def _inputs(estimator: Any, X: Source) -> tuple[Table, list[str]]:
    """Return X, and the columns that the estimator reads, in its order."""
    fitted_names = list(getattr(estimator, "feature_names_in_", []))
    table = as_table(X, fitted_names)
    names = fitted_names or table.columns
    if len(names) != (n_inputs := getattr(estimator, "n_features_in_", len(names))):
        raise InputError(f"the estimator takes {n_inputs} inputs, but X has {len(names)} columns")
    return table, names


def _output_names(
    given: Sequence[str] | None, targets: Table, inputs: list[str], n_outputs: int
) -> list[str]:
    names = [given] if isinstance(given, str) else list(map(str, given or targets.columns))
    if not given and set(names) & set(inputs):
        names = [f"predicted_{name}" for name in names]
    if not len(names) == len(targets.columns) == n_outputs:
        raise InputError(f"y and outputs must match the estimator's {n_outputs} outputs")
    if clashes := set(names) & set(inputs):
        raise InputError(f"{min(clashes)!r} names an input and an output; pass outputs=[...]")
    return names


def _score(errors: Floats) -> Validation:
    errors = errors[complete_rows(errors)]
    if not len(errors):
        raise InputError("y has no complete row")
    rmse = rms(errors)
    return Validation(
        "on the rows given to convert", "from the inputs alone", len(errors), rmse, {}
    )


def _check_agreement(record: ModelRecord, estimator: Any) -> None:
    """Refuse an estimator that predicts otherwise than its class suggests, as a subclass may."""
    ours, _ = predict(round_to_float(record.plan, record.interface, FLOAT64), record.probes)
    gap = np.abs(ours - conversion.apply(estimator, "predict", record.probes)).max(axis=0)
    if not (gap <= [AGREEMENT * signal.span for signal in record.interface.outputs]).all():
        raise CheckFailed(
            f"{record.method} cannot be exported: its predictions differ by up to {gap.max():.3g} "
            "from those of its coefficients; if it is not a subclass, refit it with stronger "
            "regularisation"
        )
