"""Lays out a plan's experts as one table, and their vectors as one per kind of kernel."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sensorkiln.plan.experts import GaussianSum, PolynomialSum, SigmoidSum
from sensorkiln.plan.plan import Plan

Row = tuple[Any, ...]


@dataclass
class ExpertTables:
    has_slopes: bool
    rows: list[Row] = field(default_factory=list)
    gaussian: list[Row] = field(default_factory=list)
    polynomial: list[Row] = field(default_factory=list)
    sigmoid: list[Row] = field(default_factory=list)


def expert_tables(plan: Plan) -> ExpertTables:
    """Return rows in the order of the C's fields. A part that an expert lacks is zero or empty."""
    tables = ExpertTables(has_slopes=any(expert.slopes is not None for expert in plan.experts))
    kinds = {type(expert.kernel) for expert in plan.experts}
    no_slopes = np.zeros((plan.n_outputs, plan.n_features), plan.experts[0].intercepts.dtype)
    for expert in plan.experts:
        kernel = expert.kernel
        row: list[Any] = [expert.intercepts]
        if tables.has_slopes:
            row.append(no_slopes if expert.slopes is None else expert.slopes)
        if isinstance(kernel, GaussianSum):
            row += [kernel.stretch, _append(tables.gaussian, kernel.vectors, kernel.weights)]
        elif GaussianSum in kinds:
            row += [no_slopes[0], _append(tables.gaussian)]
        if isinstance(kernel, PolynomialSum):
            vectors = _append(tables.polynomial, kernel.offsets, kernel.vectors, kernel.weights)
            row += [np.uint16(kernel.degree), vectors]
        elif PolynomialSum in kinds:
            row += [np.uint16(0), _append(tables.polynomial)]
        if isinstance(kernel, SigmoidSum):
            row.append(_append(tables.sigmoid, kernel.offsets, kernel.vectors, kernel.weights))
        elif SigmoidSum in kinds:
            row.append(_append(tables.sigmoid))
        tables.rows.append(tuple(row))
    return tables


def _append(table: list[Row], *columns: Any) -> Row:
    """Add a row per entry of the columns, and return where those rows start and end."""
    first = len(table)
    table.extend(zip(*columns, strict=True))
    return np.uint16(first), np.uint16(len(table))
