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
    for name in settings:
        if name not in _settings_of(method):
            raise _unknown_setting(method, name)
    estimator.set_params(**settings)
    return estimator


def _settings_of(method: str) -> list[str]:
    parameters = resolve_name(_CLASSES[method])().get_params()
    return [name for name in parameters if name not in _SET_BY_FIT]


def _unknown_setting(method: str, name: str) -> InputError:
    if owners := [other for other in METHODS if name in _settings_of(other)]:
        return InputError(
            f"{method} has no setting {name!r}; choose a --method that has: {', '.join(owners)}"
        )
    return unknown(f"{method} setting", name, _settings_of(method))
