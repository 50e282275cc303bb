"""The two ways in which a job can fail without being a bug."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data, a file or an option cannot be used. Commands exit with status 2."""


class CheckFailed(RuntimeError):
    """A model or an export did not pass a check. Commands exit with status 1."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that does not exist, with the nearest one that does."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return InputError(f"there is no {kind} {name!r}; did you mean {by_folded[nearest[0]]!r}?")
    choices = [repr(choice) for choice in by_folded.values()]
    listed = ", ".join(choices[:12]) + (", ..." if len(choices) > 12 else "")
    return InputError(f"there is no {kind} {name!r}; choose from {listed}")
