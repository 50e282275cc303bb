"""How the header and the tables' comments describe inputs and outputs."""

import re
from dataclasses import dataclass

import numpy as np

from sensorkiln.arithmetic.integers import MAX_COUNT
from sensorkiln.codegen.c_text import distinct_identifiers
from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.plan.interface import Interface, Signal
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.plan.rules import readable
from sensorkiln.plan.tables import Tables


@dataclass(frozen=True)
class SignalText:
    identifier: str
    comments: list[str]
    example: str = ""


def describe_inputs(interface: Interface, tables: Tables) -> list[SignalText]:
    signals = interface.inputs
    middles = tables.encode(np.array([signal.low / 2 + signal.high / 2 for signal in signals]))
    texts = []
    for index, identifier in enumerate(distinct_identifiers([signal.name for signal in signals])):
        signal, comments = signals[index], [with_range(signals[index].name, signals[index])]
        if isinstance(tables, FixedTables):
            ends = tables.inputs.saturation[interface.first_taps[index]]
            comments.append(_counts(signal, tables.input_resolutions[index], "saturates at", *ends))
            example = str(middles[index])
        else:
            comments += _limits(signal, "Saturates at")
            example = _float_example(readable(middles[index], signal.span), tables.c_type)
        if interface.fed_back[index] and interface.feedback == "predicted":
            comments += [
                "Its measurement for the PREVIOUS sample, if there is one. It is read only until",
                "the first prediction after a reset, and may be missing without raising a flag.",
            ]
        elif interface.fed_back[index]:
            comments.append(
                "Pass its measurement for the PREVIOUS sample; the first step ignores it."
            )
        texts.append(SignalText(identifier, comments, example))
    return texts


def describe_outputs(interface: Interface, tables: Tables) -> list[SignalText]:
    signals = interface.outputs
    texts = []
    for index, identifier in enumerate(distinct_identifiers([signal.name for signal in signals])):
        signal, comments = signals[index], [with_range(signals[index].name, signals[index])]
        if isinstance(tables, FixedTables):
            ends = tables.outputs.limits[index]
            comments.append(_counts(signal, tables.output_resolutions[index], "limited to", *ends))
        else:
            comments += _limits(signal, "Limited to")
        texts.append(SignalText(identifier, comments))
    return texts


def bound_literals(record: ModelRecord, tables: Tables) -> list[str]:
    """Return each output's 95 % error bound as a value of the C's type, if the model has them."""
    if not record.validation or (bounds := record.validation.bound) is None:
        return []
    if isinstance(tables, FixedTables):
        counts = np.ceil(bounds / tables.output_resolutions).clip(max=MAX_COUNT)
        return [str(int(count)) for count in counts]
    return [_float_example(f"{bound:.4g}", tables.c_type) for bound in bounds]


def with_range(name: str, signal: Signal) -> str:
    low, high = (readable(bound, signal.span) for bound in (signal.low, signal.high))
    return f"{name}: trained from {low} to {high} {signal.unit or '(no unit given)'}"


def _counts(signal: Signal, resolution: float, verb: str, floor: int, ceiling: int) -> str:
    step = f"{resolution:.12g} {signal.unit}".rstrip()
    return f"In counts of {step}; {verb} {floor} and {ceiling} counts."


def _limits(signal: Signal, verb: str) -> list[str]:
    if not signal.limits:
        return []
    floor, ceiling = (readable(bound, signal.span) for bound in signal.limits)
    return [f"{verb} {floor} and {ceiling}."]


def _float_example(digits: str, c_type: str) -> str:
    return digits + ".0" * (not re.search("[.e]", digits)) + "f" * (c_type == "float")
