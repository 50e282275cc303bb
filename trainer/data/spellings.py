"""How numbers, missing values and units are written. The patterns suit both re and Arrow."""

import re

MISSING = frozenset(
    [
        "",
        "na",
        "n/a",
        "n.a.",
        "#n/a",
        "<na>",
        "nan",
        "-nan",
        "nat",
        "null",
        "none",
        "?",
        "-",
        "--",
        "---",
        ".",
        "\N{EN DASH}",
        "\N{EM DASH}",
    ]
)
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def _number(mark: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{SPACERS}]\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


NUMBER = {"point": _number(".", ","), "comma": _number(",", ".")}
EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
"""A number whose mark may stand before decimals or before thousands."""

_MOMENT = (
    r"\d{1,4}[-/.年]\d\d?[-/.月]\d|\d{1,3}:\d\d"
    r"|\d\d?[- ][a-z]{3,9}[- ]\d\d|[a-z]{3,9} \d\d?, \d{4}"
)
_VALUE = re.compile(
    "|".join([*NUMBER.values(), _MOMENT, r"([-+]?inf(inity)?|true|false)$|\N{MINUS SIGN}\d"]), re.I
)
_FAULT = re.compile(
    r"#[a-z/0]+[!?]$|(bad( .*)?|err|error|fault|.*time ?out|.*fail(ed)?|no data|ovf|ol)$", re.I
)
_UNIT = re.compile(
    r".*[°%℃‰].*|[^\W\d]{1,4}[23²³]?/[^\W\d]{1,4}\^?[23²³]?|(?i:deg ?[cfk]?)|-"
    r"|[numkµμMGhcd]?(m[23²³]?|g|s|l|L|V|A|W|Wh|J|N|Nm|Pa|bar|Hz|Ohm|Ω|mol|S|B)"
    r"|[CFKht]|min|sec|rpm|ppm|ppb|psi[ag]?|pH|lpm|lx|counts?|units?|[Vv]olts?"
)


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a time."""
    return bool(_VALUE.match(cell))


def is_word(cell: str) -> bool:
    """Whether a cell could be a name: it is no value, and does not stand for a missing one."""
    return not (cell.lower() in MISSING or is_value(cell) or _FAULT.match(cell))


def is_unit(cell: str) -> bool:
    return bare_unit(cell) != cell or bool(_UNIT.fullmatch(cell))


def bare_unit(cell: str) -> str:
    return cell[1:-1].strip() if cell[:1] + cell[-1:] in ("()", "[]") else cell


def unit_in_name(name: str) -> str:
    """Find the unit in `flow [any]`, and a usual one in `flow (kg/h)` or `flow, kg/h`."""
    if bracketed := re.search(r"\[([^][]+)\]$", name):
        return bracketed[1]
    found = re.search(r"\(([^\s()]+)\)$", name) or re.match(r"[^,(]+, ([^\s()]+)( \(.*\))?$", name)
    # Single letters in parentheses are as often channels: level (A), level (B).
    return found[1] if found and _UNIT.fullmatch(found[1]) and found[1] not in "ABC-" else ""


def folded(name: str) -> str:
    return " ".join(name.split()).casefold()
