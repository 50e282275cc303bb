"""Describes a rounded model to the templates, and returns the C files that they print."""

import re
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from sensorkiln import __version__
from sensorkiln.arithmetic.exp2 import exp2_constants
from sensorkiln.arithmetic.log2 import log2_constants
from sensorkiln.arithmetic.square_root import root_constants
from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Array
from sensorkiln.codegen.c_text import distinct_identifiers
from sensorkiln.codegen.environment import render
from sensorkiln.codegen.expert_tables import expert_tables
from sensorkiln.codegen.names import check_name
from sensorkiln.plan.floating import FloatTables
from sensorkiln.plan.gates import LEAST_DISTANCE
from sensorkiln.plan.interface import Interface, Signal
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.plan.rules import readable

UNROLLED_FEATURES = 12


@dataclass(frozen=True)
class KnownAnswers:
    """The self-test's cases. A model with memory has first been warmed up on all but the last."""

    inputs: Array
    outputs: Array
    status: Array


def print_sources(
    name: str, record: ModelRecord, tables: FloatTables, known: KnownAnswers, accuracy: list[str]
) -> dict[str, str]:
    """Return the text of each C file by its name. `accuracy` goes into the header."""
    check_name(name)
    interface, number = record.interface, tables.number
    bits = (known.inputs.view(number.unsigned), known.outputs.view(number.unsigned))
    context = {
        "name": name,
        "version": __version__,
        "summary": _summary(record),
        "accuracy": accuracy,
        "Status": Status,
        "interface": interface,
        "tables": tables,
        "cases": list(zip(*bits, known.status, strict=True)),
        **_signals(interface, suffix="f" * (number.width == 32)),
        **_memory(interface),
        **_floating(tables),
    }
    files = {".h": "header.h.jinja", ".c": "source.c.jinja", "_selftest.c": "selftest.c.jinja"}
    return {name + ending: render(template, **context) for ending, template in files.items()}


def _summary(record: ModelRecord) -> str:
    return f"{record.method} model with {record.plan.size}, in {record.arithmetic}."


def _floating(tables: FloatTables) -> dict[str, Any]:
    number = tables.number
    suffix = "f" * (number.width == 32)
    return {
        "family": "floating",
        "number": number,
        "value": number.c_type,
        "bits": f"uint{number.width}_t",
        "rank": f"int{number.width}_t",
        "infinity": np.inf,
        "nan": np.nan,
        "zero": f"0.0{suffix}",
        "one": f"1.0{suffix}",
        "unroll": UNROLLED_FEATURES if tables.plan.n_features <= UNROLLED_FEATURES else 4,
        "exp2": exp2_constants(number),
        "log2": log2_constants(number),
        "root": root_constants(number),
        "least_distance": number.real(LEAST_DISTANCE),
        "plan": tables.plan,
        "gate": tables.plan.gate and tables.plan.gate.__struct_config__.tag,
        "experts": expert_tables(tables.plan),
    }


def _signals(interface: Interface, suffix: str) -> dict[str, Any]:
    def describe(signals: tuple[Signal, ...], verb: str, targets: set[str]) -> list[dict[str, Any]]:
        identifiers = distinct_identifiers([signal.name for signal in signals])
        return [
            {
                "identifier": identifier,
                "description": _with_range(signal.name, signal) + _limits(verb, signal),
                "example": _example(signal) + suffix,
                "is_target": signal.name in targets,
            }
            for signal, identifier in zip(signals, identifiers, strict=True)
        ]

    return {
        "inputs": describe(interface.inputs, "saturates at", {s.name for s in interface.outputs}),
        "outputs": describe(interface.outputs, "limited to", set()),
        "input_names": [signal.name for signal in interface.inputs],
        "output_names": [signal.name for signal in interface.outputs],
        "tap_ranges": list(map(_with_range, interface.tap_names, interface.tap_signals)),
    }


def _with_range(name: str, signal: Signal) -> str:
    low, high = (readable(bound, signal.span) for bound in (signal.low, signal.high))
    return f"{name}: trained from {low} to {high} {signal.unit or '(no unit given)'}"


def _limits(verb: str, signal: Signal) -> str:
    if not signal.limits:
        return ""
    floor, ceiling = (readable(bound, signal.span) for bound in signal.limits)
    return f"; {verb} {floor} and {ceiling}"


def _example(signal: Signal) -> str:
    middle = readable(signal.low / 2 + signal.high / 2, signal.span)
    return middle if re.search("[.e]", middle) else f"{middle}.0"


def _memory(interface: Interface) -> dict[str, Any]:
    ends = list(accumulate(depth + 1 for depth in interface.depths))
    columns = [[0, *ends[:-1]], [end - 1 for end in ends]]
    if interface.feedback:
        columns.append(list(map(int, interface.fed_back)))
    signals = [tap.signal for tap in interface.taps]
    return {
        "history_length": ends[-1],
        "rings": np.array(columns, np.uint16).T,
        "taps": np.array([signals, interface.ages], np.uint16).T,
    }
