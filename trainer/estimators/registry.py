"""The methods by name. Listing them imports nothing heavy."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sensorkiln.errors import InputError, unknown

if TYPE_CHECKING:
    from sensorkiln.estimators.base import PlanRegressor

_CLASSES = {
    "linear": "sensorkiln.estimators.linear:LinearRegressor",
    "ts": "sensorkiln.estimators.takagi_sugeno:TakagiSugenoRegressor",
    "lssvm": "sensorkiln.estimators.lssvm:LSSVMRegressor",
    "smpso-ts": "sensorkiln.estimators.smpso_ts:SMPSOTakagiSugenoRegressor",
    "type2-ts": "sensorkiln.estimators.type2_ts:Type2TakagiSugenoRegressor",
    "pi-sigma": "sensorkiln.estimators.pi_sigma:PiSigmaRegressor",
    "kfcm-lssvm": "sensorkiln.estimators.kfcm_lssvm:KFCMLSSVMRegressor",
    "switched-lssvm": "sensorkiln.estimators.switched_lssvm:SwitchedLSSVMRegressor",
    "auto": "sensorkiln.estimators.auto:AutoRegressor",
}
METHODS = tuple(_CLASSES)
DEFAULT_METHOD = "auto"
_SET_BY_FIT = ("cv", "random_state", "cost")


def make_estimator(
    method: str, settings: Mapping[str, Any], *, cv: Any, seed: int
) -> "PlanRegressor[Any]":
    """Return a method's unfitted estimator. The settings' values are checked when it is fitted."""
    if method not in _CLASSES:
        raise unknown("method", method, METHODS)
    estimator: PlanRegressor[Any] = resolve_name(_CLASSES[method])(cv=cv, random_state=seed)
    known = [name for name in estimator.get_params() if name not in _SET_BY_FIT]
    for name in settings:
        if name not in known and method == "auto":
            raise InputError(f"auto has no setting {name!r}; name the --method that has it")
        if name not in known:
            raise unknown(f"{method} setting", name, known)
    estimator.set_params(**settings)
    return estimator
