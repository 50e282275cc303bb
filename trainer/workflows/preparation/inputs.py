"""The inputs and lags that a user lists: which they are, and which of them can be used."""

from collections.abc import Sequence

from sensorkiln.arrays import Floats
from sensorkiln.data.lags import parse_input
from sensorkiln.errors import InputError
from sensorkiln.messages import notes
from sensorkiln.plan.interface import MAX_LAG, Feedback
from sensorkiln.workflows.preparation.history import History

Lag = tuple[str, int]


def choose_lags(history: History, inputs: str | Sequence[str] | None) -> list[Lag]:
    """Read the inputs as the command line spells them. Without any, take the numeric columns."""
    table, targets = history.table, history.targets
    if not targets:
        raise InputError("name at least one target")
    lags: list[Lag] = []
    for spelling in [inputs] if isinstance(inputs, str) else () if inputs is None else inputs:
        name, listed = parse_input(str(spelling), [*table.columns, *targets], MAX_LAG)
        lags += [(name if name in targets else table.find(name), lag) for lag in listed]
    return list(dict.fromkeys(lags)) or [(name, 0) for name in _other_numeric_columns(history)]


def _other_numeric_columns(history: History) -> list[str]:
    table, taken = history.table, {*history.targets, *history.keys}
    numeric = [name for name in table.numeric_columns() if name not in taken]
    if not numeric:
        raise InputError("the table has no numeric column besides the target")
    taken.update(numeric)
    if left_out := [name for name in table.columns if name not in taken]:
        notes.warning("left out columns that are not numeric: %s", ", ".join(map(repr, left_out)))
    return numeric


def check_feedback(lags: list[Lag], targets: list[str], feedback: Feedback | None) -> None:
    past_targets = [(name, lag) for name, lag in lags if name in targets]
    for name, lag in past_targets:
        if lag == 0:
            raise InputError(f"{name!r} is a target, so as an input it needs a lag: {name}@1")
        if not feedback:
            raise InputError(
                f"{name}@{lag} is a past value of a target: add --feedback measured if the "
                "device will measure it, or --feedback predicted to feed the model its own outputs"
            )
    if feedback and not past_targets:
        raise InputError(f"--feedback needs a lagged target among the inputs, like {targets[0]}@1")


def check_tracking(feedback: Feedback | None, split: str, group: str | None) -> None:
    if feedback != "measured":
        raise InputError(
            "selector=residual compares each mode with the target's previous measurement: "
            "add --feedback measured if the device will measure it"
        )
    if split == "shuffle" and not group:
        raise InputError("selector=residual follows the rows in order, so it needs --split time")


def check_split(lags: list[Lag], feedback: Feedback | None, split: str, group: str | None) -> None:
    if split != "shuffle" or group:
        return
    if feedback == "predicted":
        raise InputError("a free run follows the rows in order, so it needs --split time")
    if any(lag for _, lag in lags):
        notes.warning(
            "shuffling rows that share lagged samples flatters the error; use --split time"
        )


def informative(X: Floats, lags: list[Lag]) -> list[int]:
    """Return the columns that are neither stuck nor copies, and say which were dropped."""
    labels = [repr(name + f"@{lag}" * bool(lag)) for name, lag in lags]
    first_with: dict[bytes, int] = {}
    for index, column in enumerate(X.T):
        if column.min() == column.max():
            notes.warning("dropped %s, which is stuck at %g", labels[index], column[0])
        elif (first := first_with.setdefault(column.tobytes(), index)) != index:
            notes.warning("dropped %s, which repeats %s", labels[index], labels[first])
    if not first_with:
        raise InputError("every input is stuck at one value, so there is nothing to fit on")
    return list(first_with.values())
