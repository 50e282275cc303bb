"""Turn a table of measurements into microcontroller C that equals Python to the bit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sensorkiln.errors import CheckFailed as CheckFailed
from sensorkiln.errors import InputError as InputError

if TYPE_CHECKING:
    from sensorkiln.arithmetic.status import Status as Status
    from sensorkiln.data.reader import read_table as read_table
    from sensorkiln.estimators.auto import AutoRegressor as AutoRegressor
    from sensorkiln.estimators.kfcm_lssvm import KFCMLSSVMRegressor as KFCMLSSVMRegressor
    from sensorkiln.estimators.linear import LinearRegressor as LinearRegressor
    from sensorkiln.estimators.lssvm import LSSVMRegressor as LSSVMRegressor
    from sensorkiln.estimators.pi_sigma import PiSigmaRegressor as PiSigmaRegressor
    from sensorkiln.estimators.smpso_ts import (
        SMPSOTakagiSugenoRegressor as SMPSOTakagiSugenoRegressor,
    )
    from sensorkiln.estimators.switched_lssvm import (
        SwitchedLSSVMRegressor as SwitchedLSSVMRegressor,
    )
    from sensorkiln.estimators.takagi_sugeno import TakagiSugenoRegressor as TakagiSugenoRegressor
    from sensorkiln.estimators.type2_ts import (
        Type2TakagiSugenoRegressor as Type2TakagiSugenoRegressor,
    )
    from sensorkiln.workflows.assessment.backtest import backtest as backtest
    from sensorkiln.workflows.assessment.report import plots as plots
    from sensorkiln.workflows.assessment.report import report as report
    from sensorkiln.workflows.calibration.calibrate import calibrate as calibrate
    from sensorkiln.workflows.cluster import on_cluster as on_cluster
    from sensorkiln.workflows.deployment.model import Model as Model
    from sensorkiln.workflows.deployment.model import load as load
    from sensorkiln.workflows.exporting.export import export as export
    from sensorkiln.workflows.exporting.verify import verify as verify
    from sensorkiln.workflows.fitting.convert import convert as convert
    from sensorkiln.workflows.fitting.fit import fit as fit

__version__ = "0.1.0"

# Imported on first use, so that the command line starts without scikit-learn or pandas.
_HOMES = {
    "AutoRegressor": "estimators.auto",
    "LSSVMRegressor": "estimators.lssvm",
    "LinearRegressor": "estimators.linear",
    "Model": "workflows.deployment.model",
    "Status": "arithmetic.status",
    "TakagiSugenoRegressor": "estimators.takagi_sugeno",
    "SMPSOTakagiSugenoRegressor": "estimators.smpso_ts",
    "Type2TakagiSugenoRegressor": "estimators.type2_ts",
    "PiSigmaRegressor": "estimators.pi_sigma",
    "KFCMLSSVMRegressor": "estimators.kfcm_lssvm",
    "SwitchedLSSVMRegressor": "estimators.switched_lssvm",
    "backtest": "workflows.assessment.backtest",
    "calibrate": "workflows.calibration.calibrate",
    "convert": "workflows.fitting.convert",
    "export": "workflows.exporting.export",
    "fit": "workflows.fitting.fit",
    "load": "workflows.deployment.model",
    "on_cluster": "workflows.cluster",
    "read_table": "data.reader",
    "plots": "workflows.assessment.report",
    "report": "workflows.assessment.report",
    "verify": "workflows.exporting.verify",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "CheckFailed", "InputError", "__version__"])
