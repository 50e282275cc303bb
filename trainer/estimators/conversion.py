"""Lowers fitted scikit-learn regressors and pipelines that sensorkiln did not train."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import linear_model, preprocessing
from sklearn.base import is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import Pipeline
from sklearn.svm import SVR, LinearSVR, NuSVR
from sklearn.utils.validation import check_is_fitted

from sensorkiln.arrays import Floats
from sensorkiln.errors import InputError
from sensorkiln.plan.experts import Expert, GaussianSum, KernelSum, PolynomialSum
from sensorkiln.plan.plan import Plan, Scaling

SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
PROJECTIONS = (PCA, IncrementalPCA, TruncatedSVD)

Map = Callable[[Floats], Floats]


def unwrap(estimator: Any) -> tuple[list[Any], Any, Any]:
    """Return an estimator's input steps, its regressor and its target scaler, if it has one."""
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError) as error:
        raise InputError(f"{type(estimator).__name__} is not a fitted estimator") from error
    if hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        steps, regressor, target_scaler = unwrap(estimator[-1])
        return _affine_steps(estimator[:-1]) + steps, regressor, target_scaler
    if isinstance(estimator, TransformedTargetRegressor):
        steps, regressor, inner_scaler = unwrap(estimator.regressor_)
        if inner_scaler or not isinstance(estimator.transformer_, SCALERS):
            raise _refusal(estimator.transformer_, "only one affine scaler can act on the target")
        return steps, regressor, estimator.transformer_
    return [], estimator, None


def apply(fitted: Any, method: str, rows: Floats) -> Floats:
    """Call `predict` or a transform, with the column names that it was fitted on."""
    names = getattr(fitted, "feature_names_in_", None)
    given = rows.copy() if names is None else pd.DataFrame(rows, columns=names, copy=True)
    return np.asarray(getattr(fitted, method)(given), dtype=float).reshape(len(rows), -1)


def lower(estimator: Any, X: Floats) -> Plan:
    """Return the plan of a fitted estimator, scaled for rows like X."""
    steps, regressor, target_scaler = unwrap(estimator)
    is_affine = _is_affine(regressor)
    inputs = _standardising(X)
    outputs = _standardising(apply(estimator, "predict", X))
    unscale = Scaling(outputs.offset, 1 / outputs.gain)
    if is_affine:
        value, slopes = _affine_map(lambda rows: apply(estimator, "predict", rows), inputs)
        expert = Expert((value - outputs.offset) * outputs.gain, slopes * outputs.gain[:, None])
        return Plan(scale=inputs, experts=(expert,), unscale=unscale)

    def transform(rows: Floats) -> Floats:
        for step in steps:
            rows = apply(step, "transform", rows)
        return rows

    # The regressor sees origin + spread * z, where z is of order one.
    origin, matrix = _affine_map(transform, inputs)
    if any(isinstance(step, PROJECTIONS) for step in steps):
        spread = 1 / _standardising(transform(X)).gain
        projection = matrix / spread[:, None]
    else:
        spread, projection = np.diag(matrix), None

    weights, intercepts = _dual_form(regressor)
    if target_scaler:
        identity = Scaling(np.zeros(len(intercepts)), np.ones(len(intercepts)))
        shift, factors = _affine_map(
            lambda rows: apply(target_scaler, "inverse_transform", rows), identity
        )
        weights, intercepts = weights @ factors.T, shift + factors @ intercepts
    kernel = _kernel_sum(regressor, origin, spread, weights * outputs.gain)
    expert = Expert((intercepts - outputs.offset) * outputs.gain, kernel=kernel)
    return Plan(scale=inputs, projection=projection, experts=(expert,), unscale=unscale)


def _refusal(step: Any, reason: str) -> InputError:
    return InputError(f"{type(step).__name__} cannot be exported: {reason}")


def _affine_steps(step: Any) -> list[Any]:
    if isinstance(step, Pipeline):
        return [inner for _, member in step.steps for inner in _affine_steps(member)]
    if step is None or step == "passthrough":
        return []
    if not isinstance(step, SCALERS + PROJECTIONS):
        raise _refusal(step, "only scikit-learn's affine scalers and PCA can precede the regressor")
    if getattr(step, "clip", False):
        raise _refusal(step, "with clip=True it is not affine")
    return [step]


def _is_affine(regressor: Any) -> bool:
    """Tell an affine regressor from a kernel model, and refuse any other."""
    if isinstance(regressor, SVR | NuSVR | KernelRidge):
        if regressor.kernel not in ("linear", "rbf", "poly", "polynomial"):
            raise _refusal(
                regressor, f"its kernel is {regressor.kernel!r}, not linear, poly or rbf"
            )
        is_polynomial = regressor.kernel.startswith("poly")
        if is_polynomial and regressor.degree % 1:
            raise _refusal(regressor, f"its degree, {regressor.degree}, is not a whole number")
        is_flat = regressor.kernel == "linear" or (is_polynomial and regressor.degree < 2)
        return is_flat or regressor.gamma == 0 or 0 in regressor.dual_coef_.shape
    is_linear_model = any(
        kind.__module__.startswith(linear_model.__name__) for kind in type(regressor).__mro__
    )
    if _has_log_link(regressor):
        raise _refusal(regressor, "its logarithmic link is not affine")
    if isinstance(regressor, PLSRegression | LinearSVR) or (
        is_linear_model and is_regressor(regressor) and hasattr(regressor, "coef_")
    ):
        return True
    raise _refusal(regressor, "convert takes SVR, KernelRidge, linear models and PLSRegression")


def _has_log_link(regressor: Any) -> bool:
    if isinstance(regressor, linear_model.TweedieRegressor):
        return bool(regressor.link == "log" or (regressor.link == "auto" and regressor.power > 0))
    return isinstance(regressor, linear_model.GammaRegressor | linear_model.PoissonRegressor)


def _standardising(rows: Floats) -> Scaling:
    spread = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), np.abs(rows[0]))
    return Scaling(rows.mean(axis=0), 1 / np.where(spread > 0, spread, 1.0))


def _affine_map(function: Map, scale: Scaling) -> tuple[Floats, Floats]:
    """Read off an affine function's value at the offset, and its matrix for scaled inputs."""
    moved = scale.offset + np.diag(1 / scale.gain)
    values = function(np.vstack([scale.offset, moved]))
    true_steps = (np.diag(moved) - scale.offset) * scale.gain
    return values[0], (values[1:] - values[0]).T / true_steps


def _dense(table: Any) -> Floats:
    return np.asarray(table.toarray() if issparse(table) else table, dtype=float)


def _dual_form(regressor: Any) -> tuple[Floats, Floats]:
    """Return a kernel model's weights, as (vectors, outputs), and its intercepts."""
    weights = _dense(regressor.dual_coef_)
    if isinstance(regressor, KernelRidge):
        weights = weights.reshape(len(weights), -1)
        return weights, np.zeros(weights.shape[1])
    return weights.T, _dense(regressor.intercept_)


def _kernel_sum(regressor: Any, origin: Floats, spread: Floats, weights: Floats) -> KernelSum:
    if isinstance(regressor, KernelRidge):
        vectors = _dense(regressor.X_fit_)
        gamma = 1 / vectors.shape[1] if regressor.gamma is None else regressor.gamma
    else:
        # SVR has no public record of what gamma="scale" came to. `convert` checks the result.
        vectors, gamma = _dense(regressor.support_vectors_), regressor._gamma
    if regressor.kernel == "rbf":
        widths = 1 / (np.sqrt(2 * gamma) * spread)
        return GaussianSum.from_widths((vectors - origin) / spread, widths, weights)
    offsets = regressor.coef0 + gamma * vectors @ origin
    return PolynomialSum(offsets, gamma * vectors * spread, weights, int(regressor.degree))
