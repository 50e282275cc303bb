"""Describes a rounded model to the templates, and returns the C files that they print."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from sensorkiln import __version__
from sensorkiln.arithmetic.exp2 import exp2_constants
from sensorkiln.arithmetic.integers import NARROW
from sensorkiln.arithmetic.log2 import log2_constants
from sensorkiln.arithmetic.square_root import root_constants
from sensorkiln.arithmetic.status import Status
from sensorkiln.arrays import Array
from sensorkiln.codegen.environment import render
from sensorkiln.codegen.expert_tables import expert_tables
from sensorkiln.codegen.line_breaks import break_long_lines
from sensorkiln.codegen.names import check_name
from sensorkiln.codegen.signals import bound_literals, describe_inputs, describe_outputs, with_range
from sensorkiln.plan.biases import round_bias
from sensorkiln.plan.correction import GAIN_BITS
from sensorkiln.plan.fixed.gates import FORGETTING_BITS
from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.plan.floating import FloatTables
from sensorkiln.plan.gates import LEAST_DISTANCE
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.plan.plan import Plan
from sensorkiln.plan.tables import Tables, starting_values
from sensorkiln.plan.trim import FULL_SCALE

UNROLLED_FEATURES = 24
PARTIAL_UNROLL = 4
"""Loops over the features are unrolled whole up to the first count, and beyond it by the second."""
UNROLLED_TAPS = 12
"""Loops over the plan's inputs run once per prediction, so they repay less flash."""


@dataclass(frozen=True)
class KnownAnswers:
    """The self-test's cases. A model with memory has first been warmed up on all but the last."""

    inputs: Array
    outputs: Array
    status: Array
    assay: Array | None
    """For a model with a correction, the lab values that follow the first case."""
    image: bytes = b""
    """For a model with a trim, a made-up unit's image."""
    trimmed: tuple[Array, Array] | None = None
    """That unit's outputs and status."""

    def cases(self, outputs: Array, status: Array) -> list[tuple[Array, ...]]:
        """Pair the inputs with these answers, with every value as its bits."""
        as_bits = f"u{self.inputs.itemsize}"
        return list(zip(self.inputs.view(as_bits), outputs.view(as_bits), status, strict=True))


def print_sources(
    name: str, record: ModelRecord, tables: Tables, known: KnownAnswers, accuracy: list[str]
) -> dict[str, str]:
    """Return the text of each C file by its name. `accuracy` goes into the header."""
    check_name(name)
    interface, plan = record.interface, record.plan
    context = {
        "name": name,
        "version": __version__,
        "summary": f"{record.method} model with {plan.size}, in {record.arithmetic} arithmetic.",
        "accuracy": accuracy,
        "Status": Status,
        "value": tables.c_type,
        "bits": f"uint{8 * known.inputs.itemsize}_t",
        "interface": interface,
        "period": record.clock and record.clock.describe(),
        "inputs": describe_inputs(interface, tables),
        "outputs": describe_outputs(interface, tables),
        "error_bounds": bound_literals(record, tables),
        "input_names": [signal.name for signal in interface.inputs],
        "output_names": [signal.name for signal in interface.outputs],
        "tap_ranges": list(map(with_range, interface.tap_names, interface.tap_signals)),
        "tables": tables,
        "gate": plan.gate and plan.gate.__struct_config__.tag,
        "is_average": len(plan.members) > 1,
        "member_starts": np.array([0, *(rules.stop for rules in plan.members)], np.uint16),
        "unroll": _unroll_count(plan),
        "has_few_taps": plan.n_inputs <= UNROLLED_TAPS,
        "cases": known.cases(known.outputs, known.status),
        "trimmed_cases": known.trimmed and known.cases(*known.trimmed),
        "selftest_image": np.array(list(known.image), np.uint16),
        "bias": interface.correction and round_bias(interface, tables),
        "gain_bits": GAIN_BITS,
        "selftest_assay": known.assay,
        "starting_values": starting_values(interface, tables),
        **_memory(interface),
        **_trim(plan),
        **(_floating(tables) if isinstance(tables, FloatTables) else _fixed(plan, tables)),
    }
    files = {".h": "header.h.jinja", ".c": "source.c.jinja", "_selftest.c": "selftest.c.jinja"}
    return {
        name + ending: break_long_lines(render(template, **context))
        for ending, template in files.items()
    }


def _fixed(plan: Plan, tables: FixedTables) -> dict[str, Any]:
    return {
        "family": "fixed",
        "plan": plan,
        "experts": expert_tables(plan),
        "narrow": NARROW,
        "trim_terms": tables.trim and [(*term.biases, *term.factors) for term in tables.trim.terms],
        "forgetting_bits": FORGETTING_BITS,
        "starts": lambda counts: np.cumsum([0, *counts], dtype=np.uint16),
    }


def _floating(tables: FloatTables) -> dict[str, Any]:
    number = tables.number
    suffix = "f" * (number.width == 32)
    return {
        "family": "floating",
        "number": number,
        "rank": f"int{number.width}_t",
        "infinity": np.inf,
        "nan": np.nan,
        "zero": f"0.0{suffix}",
        "one": f"1.0{suffix}",
        "exp2": exp2_constants(number),
        "log2": log2_constants(number),
        "root": root_constants(number),
        "least_distance": number.real(LEAST_DISTANCE),
        "plan": tables.plan,
        "experts": expert_tables(tables.plan),
    }


def _unroll_count(plan: Plan) -> int:
    """Return the count of NAME_UNROLL, which loops over features and over few taps share."""
    if plan.n_features > UNROLLED_FEATURES:
        return PARTIAL_UNROLL
    return max(plan.n_features, UNROLLED_TAPS)


def _trim(plan: Plan) -> dict[str, Any]:
    outputs = plan.trim.targets - plan.n_inputs if plan.trim else np.zeros(0, int)
    return {
        "full_scale": FULL_SCALE,
        "trim_header": plan.trim and np.array(list(plan.trim.header), np.uint16),
        "output_terms": [(term, output) for term, output in enumerate(outputs) if output >= 0],
    }


def _memory(interface: Interface) -> dict[str, Any]:
    *places, length = accumulate((depth + 1 for depth in interface.depths), initial=0)
    columns = [places, interface.depths, interface.first_taps]
    if interface.feedback:
        columns.append(list(map(int, interface.fed_back)))
    newest = [places[tap.signal] for tap in interface.taps]
    return {
        "history_length": length,
        "lines": np.array(columns, np.uint16).T,
        "taps": np.add(newest, interface.ages).astype(np.uint16),
    }
