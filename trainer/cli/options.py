"""Groups of options that several commands share."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from sensorkiln.errors import InputError
from sensorkiln.estimators.registry import DEFAULT_METHOD, METHODS
from sensorkiln.verification.chips import CHIPS

Value = TypeVar("Value")


def option(*names: str, metavar: str, help: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


ModelPath = Annotated[Path, Argument(metavar="MODEL.json", help="A model file.")]
Chips = Annotated[
    list[str] | None,
    option("--chip", metavar="CHIP", help=f"Also run on this emulated chip: {', '.join(CHIPS)}."),
]
Name = Annotated[
    str | None,
    option(metavar="TEXT", help="Prefix of the C files and symbols. Default: DIR's name."),
]
Package = Annotated[
    str | None,
    option(
        metavar="KIND", help="cmake, arduino, zephyr or plain. Default: DIR's kind, at first plain."
    ),
]
Scheduler = Annotated[
    str | None, option(metavar="ADDRESS", help="Run the parallel work on this Dask cluster.")
]
Arithmetic = Annotated[
    str | None,
    option(
        metavar="NAME", help="float32, float64 or fixed. Default: the model's, at first float32."
    ),
]


@dataclass
class FitOptions:
    target: Annotated[
        list[str], option("--target", "-t", metavar="COLUMN", help="What to predict. Repeats.")
    ]
    inputs: Annotated[
        list[str] | None,
        option(
            "--input",
            "-i",
            metavar="COLUMN[@LAGS]",
            help="flow, flow@4, flow@0,5,7 or flow@0..11. Repeats. Default: other numeric columns.",
        ),
    ] = None
    method: Annotated[str, Option(metavar="NAME", help=f"{', '.join(METHODS)}.")] = DEFAULT_METHOD
    settings: Annotated[
        list[str] | None,
        option("--set", metavar="KEY=VALUE", help="A setting of the method, like n_rules=6."),
    ] = None
    group: Annotated[
        str | None,
        option(metavar="COLUMN", help="Batches: lags stay within one, validation holds them out."),
    ] = None
    unit: Annotated[
        str | None,
        option(metavar="COLUMN", help="Serials of a pilot lot: also learn how units differ."),
    ] = None
    time: Annotated[
        str | None,
        option(metavar="COLUMN", help="Numbers or date-times. Lags never cross a gap in them."),
    ] = None
    period: Annotated[
        str | None, option(metavar="STEP", help="Resample to this period, like 5, 30s or 5min.")
    ] = None
    lab: Annotated[
        Path | None, option(metavar="FILE", help="Assays of the target, joined by sampling time.")
    ] = None
    lab_time: Annotated[
        str | None, option(metavar="COLUMN", help="The lab file's times. Default: as --time.")
    ] = None
    split: Annotated[
        str, Option(metavar="time|shuffle", help="Validate on blocks, or on independent rows.")
    ] = "time"
    feedback: Annotated[
        str | None, option(metavar="measured|predicted", help="Where a lagged target comes from.")
    ] = None
    select: Annotated[
        int | None, option(metavar="N", help="Keep the N most useful of the inputs and lags.")
    ] = None
    chips: Annotated[
        list[str] | None,
        option("--chip", metavar="CHIP", help=f"Measure on this chip: {', '.join(CHIPS)}."),
    ] = None
    max_flash: Annotated[
        int | None, option(metavar="BYTES", help="The most flash for code and tables.")
    ] = None
    max_instructions: Annotated[
        int | None, option(metavar="N", help="The most per prediction. Clock cycles on AVR.")
    ] = None
    effort: Annotated[
        float | None, option(metavar="FACTOR", help="Scales how much auto tries. Default: 1.")
    ] = None
    seed: Annotated[int, Option(metavar="N", help="Seeds every random choice.")] = 0

    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"settings": _pairs("--set", self.settings, _setting)}


@dataclass
class DeploymentOptions:
    arithmetic: Arithmetic = None
    max_rounding_error: Annotated[
        float | None,
        option(
            metavar="RMS", help="In the target's units. Default: a fifth of the validation RMSE."
        ),
    ] = None
    ranges: Annotated[
        list[str] | None,
        option(
            "--range", metavar="COLUMN=LOW..HIGH", help="Saturate an input, or limit an output."
        ),
    ] = None
    resolutions: Annotated[
        list[str] | None,
        option("--resolution", metavar="COLUMN=STEP", help="What one count is worth, for fixed."),
    ] = None
    units: Annotated[
        list[str] | None,
        option("--signal-unit", metavar="COLUMN=UNIT", help="A unit to show in the header."),
    ] = None
    correct: Annotated[
        bool, Option("--correct", help="Add NAME_correct, which follows drift by lab values.")
    ] = False
    correct_gain: Annotated[
        float | None,
        option(metavar="SHARE", help="How much of a lab value's error is taken up. Default: 0.3."),
    ] = None
    max_age: Annotated[
        int | None, option(metavar="STEPS", help="Reject older lab values. Default: 63.")
    ] = None
    max_bias: Annotated[
        float | None,
        option(metavar="ERROR", help="Reject lab values further off. Default: half the span."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        tuning = {"gain": self.correct_gain, "max_age": self.max_age, "max_bias": self.max_bias}
        correction = {key: value for key, value in tuning.items() if value is not None}
        return {
            "arithmetic": self.arithmetic,
            "max_rounding_error": self.max_rounding_error,
            "correction": correction if correction or self.correct else None,
            "ranges": _pairs("--range", self.ranges, _range),
            "resolutions": _pairs("--resolution", self.resolutions, float),
            "units": _pairs("--signal-unit", self.units, str),
        }


@dataclass
class AssayOptions:
    every: Annotated[
        int | None, option(metavar="N", help="Every Nth row's target is an assay. Default: 1.")
    ] = None
    lab: Annotated[
        Path | None, option(metavar="FILE", help="Assays by sampling time, instead of --every.")
    ] = None
    lab_time: Annotated[
        str | None, option(metavar="COLUMN", help="The lab file's times. Default: as in DATA.")
    ] = None
    delay: Annotated[
        str, Option(metavar="ROWS|DURATION", help="How late an assay arrives: 10, or 90min.")
    ] = "0"


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options of the command itself."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in own.items()
        if is_dataclass(parameter.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    parameters = [
        field.replace(kind=field.KEYWORD_ONLY)
        for name, parameter in own.items()
        for field in fields.get(name, {name: parameter}).values()
    ]

    @wraps(command)
    def flat(**values: Any) -> None:
        grouped = {
            name: group(**{field: values.pop(field) for field in fields[name]})
            for name, group in groups.items()
        }
        command(**values, **grouped)

    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat


def _pairs(flag: str, given: list[str] | None, parse: Callable[[str], Value]) -> dict[str, Value]:
    pairs = {}
    for text in given or []:
        try:
            # A column's name may hold "=", and so may a setting's value.
            key, value = text.split("=", 1) if flag == "--set" else text.rsplit("=", 1)
            pairs[key.strip()] = parse(value.strip())
        except ValueError:
            raise InputError(f"cannot read {flag} {text!r}; see --help for its form") from None
    return pairs


def _setting(text: str) -> Any:
    words = {"true": True, "false": False, "none": None}
    for parse in (int, float, json.loads):
        with suppress(ValueError):
            return parse(text)
    return words.get(text.lower(), text)


def _range(text: str) -> tuple[float, float]:
    low, high = text.split("..")
    return float(low), float(high)
