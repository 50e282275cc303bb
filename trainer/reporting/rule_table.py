"""Arranges a model's rules, as `Model.rules` words them, into a table."""

import re
from dataclasses import dataclass, field

from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.plan.rules import describe_rules

MAX_LINES = 200


@dataclass
class Rule:
    label: str
    conditions: list[str] = field(default_factory=list)
    equations: list[str] = field(default_factory=list)


@dataclass
class RuleTable:
    definitions: list[str] = field(default_factory=list)
    """The scores that the rules speak of, or the equations of a model without rules."""
    rules: list[Rule] = field(default_factory=list)
    legend: list[str] = field(default_factory=list)
    is_cut: bool = False


def rule_table(record: ModelRecord) -> RuleTable:
    lines = describe_rules(record.plan, record.interface)
    statements: list[str] = []
    for line in lines[:MAX_LINES]:
        if line.startswith(" " * 8) and statements:
            statements[-1] += " " + line.strip()
        else:
            statements.append(line)
    table = RuleTable(is_cut=len(lines) > MAX_LINES)
    for text in statements:
        if record.plan.gate and (start := re.match(r"((?:Rule|Mode) \d+): (IF )?", text)):
            if not table.rules or table.rules[-1].label != start[1]:
                table.rules.append(Rule(start[1]))
            rule, rest = table.rules[-1], text[start.end() :]
            if start[2]:
                rule.conditions += re.split(" (?=AND )", rest)
            else:
                rule.equations.append(rest)
        elif not table.rules:
            table.definitions.append(text)
        elif text.startswith("    THEN "):
            table.rules[-1].equations.append(text.removeprefix("    THEN ").strip())
        elif text.startswith("    OR "):
            table.rules[-1].conditions.append(text.strip())
        else:
            table.legend.append(text)
    return table
