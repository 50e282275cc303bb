"""Handing over rules with Gaussian memberships."""

from sensorkiln.algorithms.rules import Rules
from sensorkiln.arrays import Floats
from sensorkiln.messages import notes
from sensorkiln.plan.experts import Expert
from sensorkiln.plan.gates import GaussianGate
from sensorkiln.plan.plan import Plan, Scaling


def report_rule_count(centres: Floats, wanted: int | None) -> int:
    """Return the number of rules, with a warning if more were asked for."""
    n_rules = len(centres)
    if wanted and n_rules < wanted:
        notes.warning("the rows are too alike for %d rules; using %d", wanted, n_rules)
    return n_rules


def gaussian_plan(rules: Rules, scale: Scaling, unscale: Scaling) -> Plan:
    """Return the rules as a plan. A lone rule needs no gate."""
    experts = tuple(
        Expert(rule[:, -1].copy(), rule[:, :-1].copy()) for rule in rules.consequents.swapaxes(0, 1)
    )
    gate = GaussianGate.from_widths(rules.centres, rules.widths) if len(experts) > 1 else None
    return Plan(
        scale=scale, projection=rules.projection, gate=gate, experts=experts, unscale=unscale
    )
