"""What `auto` chose, as text that fits the same model again without a search."""

import re
from collections import Counter
from typing import NamedTuple

from sensorkiln.errors import InputError
from sensorkiln.estimators.settings import real_number, whole_number

MOST_RULES = 64
MOST_VECTORS = 512
LARGEST = {"ts": MOST_RULES, "network": 128, "lssvm": MOST_VECTORS}


class Member(NamedTuple):
    """One small model of an average."""

    family: str
    """"linear", "ts", "network" or "lssvm"."""
    size: int = 0
    """Rules, neurons or kernel vectors."""
    shrinkage: float = 0.0
    features: int = 0
    """How many projected features it is fitted to; 0 for the inputs themselves."""
    logs: int = 0
    """1 if skewed inputs pass through a logarithm."""
    robust: int = 0
    """1 if large errors count linearly."""
    seed: int = 0


Recipe = Counter[Member]
"""How many votes each member has in the average."""

_PLUS = re.compile(r"(?<=\))\+")
"""Between two terms, and not within a number such as 1e+20."""
_TERM = re.compile(r"(?:([1-9]\d{0,5})\*)?(linear|ts|network|lssvm)\(((?:\w+=[^,=()]+,?)*)\)")


def spell(recipe: Recipe) -> str:
    """Return text such as "2*ts(size=5,shrinkage=10) + lssvm(size=32)"."""
    terms = []
    for member, votes in sorted(recipe.items()):
        settings = zip(Member._fields[1:], member[1:], strict=True)
        listed = ",".join(f"{name}={value}".removesuffix(".0") for name, value in settings if value)
        terms.append(f"{f'{votes}*' * (votes > 1)}{member.family}({listed})")
    return " + ".join(terms)


def read_recipe(text: object) -> Recipe:
    """Undo `spell`."""
    recipe = Recipe()
    for term in _PLUS.split(str(text).replace(" ", "")):
        if not (found := _TERM.fullmatch(term)):
            raise InputError(f"a recipe's terms look like 2*ts(size=5,shrinkage=10), not {term!r}")
        recipe[_member(found[2], found[3])] += int(found[1] or 1)
    projected = {member.features > 0 for member in recipe if member.family != "linear"}
    if len({member.logs for member in recipe}) > 1 or len(projected) > 1:
        raise InputError("a recipe's members must agree on logs, and on whether they project")
    return recipe


def _member(family: str, listed: str) -> Member:
    try:
        settings = {
            name: float(value) if name == "shrinkage" else int(value)
            for name, value in re.findall(r"(\w+)=([^,]+)", listed)
        }
        member = Member(family, **settings)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        known = ", ".join(Member._fields[1:])
        raise InputError(f"a recipe sets numbers for {known}, not {listed!r}") from None
    if family != "linear":
        whole_number("size", member.size, 1, LARGEST[family])
    real_number("shrinkage", member.shrinkage, least=1e-30 if family in ("ts", "network") else 0)
    whole_number("features", member.features, 0, 0 if family == "linear" else MOST_RULES)
    whole_number("logs", member.logs, 0, 1)
    whole_number("robust", member.robust, 0, 1)
    whole_number("a member's seed", member.seed, least=0)
    return member
