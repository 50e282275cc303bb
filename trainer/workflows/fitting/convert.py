"""From a fitted scikit-learn estimator to a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sensorkiln.arithmetic.floats import FLOAT64
from sensorkiln.arrays import Floats, rms
from sensorkiln.data.sources import Source, as_table, as_targets
from sensorkiln.errors import CheckFailed, InputError
from sensorkiln.estimators import conversion
from sensorkiln.plan.floating import round_to_float
from sensorkiln.plan.interface import Interface, Tap
from sensorkiln.plan.model_record import ModelRecord, Validation
from sensorkiln.reference.predict import predict
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.preparation.training_set import probes_like, signal_of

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
    conversion.unwrap(estimator)
    fitted_names = list(getattr(estimator, "feature_names_in_", []))
    table = as_table(X, fitted_names)
    names = fitted_names or table.columns
    if len(names) != (n_inputs := getattr(estimator, "n_features_in_", len(names))):
        raise InputError(f"the estimator takes {n_inputs} inputs, but X has {len(names)} columns")
    rows = np.column_stack([table.numbers(name) for name in names])
    complete = np.isfinite(rows).all(axis=1)
    if complete.sum() < 2:
        raise InputError("too few rows: X needs at least 2 without missing values")
    rows = rows[complete]
    plan = conversion.lower(estimator, rows)
    predictions = conversion.apply(estimator, "predict", rows)

    targets = as_targets(predictions, len(rows)) if y is None else as_targets(y, len(table))
    output_names = [outputs] if isinstance(outputs, str) else list(outputs or targets.columns)
    if not outputs and set(output_names) & set(names):
        output_names = [f"predicted_{name}" for name in output_names]
    if not len(output_names) == len(targets.columns) == plan.n_outputs:
        raise InputError(f"y and outputs must match the estimator's {plan.n_outputs} outputs")
    if clashes := set(output_names) & set(names):
        raise InputError(f"{min(clashes)!r} names an input and an output; pass outputs=[...]")
    labels = None if y is None else np.column_stack(list(map(targets.numbers, targets.columns)))
    record = ModelRecord(
        method=type(conversion.unwrap(estimator)[1]).__name__,
        settings={},
        validation=None if labels is None else _score(predictions - labels[complete]),
        interface=Interface(
            inputs=tuple(signal_of(table, *pair) for pair in zip(names, rows.T, strict=True)),
            outputs=tuple(
                signal_of(targets, *pair) for pair in zip(output_names, predictions.T, strict=True)
            ),
            taps=tuple(Tap(index, 0) for index in range(len(names))),
        ),
        plan=plan,
        probes=probes_like(rows, seed=0),
    )
    _check_agreement(record, estimator)
    return Model(record).configured(**deployment)


def _score(errors: Floats) -> Validation:
    errors = errors[np.isfinite(errors).all(axis=1)]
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
