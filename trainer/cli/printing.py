"""What the commands print."""

import json
import sys
from typing import TYPE_CHECKING, Any

from sensorkiln.cli.console import say

if TYPE_CHECKING:
    from sensorkiln.arrays import Array
    from sensorkiln.workflows.deployment.model import Model
    from sensorkiln.workflows.exporting.verify import TargetResult, Verification

MAX_RULE_LINES = 40


def print_model(model: "Model") -> None:
    from sensorkiln.plan.rules import describe_rules
    from sensorkiln.workflows.budgets.wording import describe_front, describe_prices
    from sensorkiln.workflows.deployment.summary import summarise

    rules = describe_rules(model.record.plan, model.record.interface)
    if len(rules) > MAX_RULE_LINES:
        rules = [f"The rules take {len(rules)} lines: print(sensorkiln.load(MODEL).rules())"]
    for block in (rules, describe_front(model.sizing) if model.sizing else []):
        say([*block, ""] if block else [])
    say(summarise(model.record))
    say(describe_prices(model.sizing) if model.sizing else [])


def print_rounding(model: "Model") -> None:
    from sensorkiln.workflows.deployment.summary import describe_rounding

    say(describe_rounding(model.record, model.rounding))


def print_predictions(names: list[str], outputs: "Array", status: "Array") -> None:
    from sensorkiln.data.writer import as_text_cell, write_numbers

    headers = [as_text_cell(name) + " (predicted)" * (name == "status") for name in names]
    write_numbers(sys.stdout, [*headers, "status"], [*outputs.reshape(-1, len(names)).T, status])


def print_verification(verification: "Verification") -> None:
    say(str(verification).splitlines())


def print_verification_json(verification: "Verification") -> None:
    document = {
        "passed": verification.passed,
        "problems": verification.problems,
        "targets": list(map(_as_json, verification.targets)),
    }
    print(json.dumps(document, indent=2))


def _as_json(result: "TargetResult") -> dict[str, Any]:
    cost = vars(result.cost) if result.cost else {}
    return {
        "target": result.target,
        "compiler": result.compiler,
        **vars(result.comparison),
        "selftest_passed": result.selftest_passed,
        **{key: figure for key, figure in cost.items() if key != "symbols"},
    }
