"""Date-times and times of day, in their usual spellings, as seconds."""

import numpy as np
import pandas as pd

from sensorkiln.arrays import Floats
from sensorkiln.errors import InputError

DAY = 86400.0
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
YEAR_FIRST = r"^\d{4}[-/.]\d{1,2}[-/.]\d{1,2}(?:\D|$)"
SHORT_FIRST = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)\b,?"
CLOCK = r"\d{1,3}:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
ZONE = r":\d\d(?:[.,]\d+)?\s*(?:[AP]M\s*)?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"
ORDERS = {"day-first": r"\3-\2-\1", "month-first": r"\3-\1-\2", "year-first": r"\1-\2-\3"}


def parse_dates(text: "pd.Series[str]", order: str | None = None) -> Floats:
    """Return seconds since 1970, or NaN. `order` settles what the dates themselves leave open."""
    seconds = _from_iso(text)
    if not np.isnan(seconds).any():
        return seconds
    spelled, shift = _without_meridiem(text)
    spelled = _in_digits(spelled)
    is_short = spelled.str.match(SHORT_FIRST).to_numpy(bool)
    if not is_short.any():
        return _from_iso(spelled) + shift
    example = text[is_short].iloc[0]
    # Only a year of two digits can come first, and it never does between dots.
    may_lead = spelled[is_short].str.match(r"\d\d[-/]\d\d[-/]\d\d\b").all()
    readings = {
        name: _from_iso(_with_century(spelled.str.replace(SHORT_FIRST, form, regex=True)))
        for name, form in ORDERS.items()
        if name != "year-first" or may_lead or order == name
    }
    n_dates = {name: np.isfinite(reading).sum() for name, reading in readings.items()}
    best = [name for name in readings if n_dates[name] == max(n_dates.values())]
    if order not in best and any(
        not np.array_equal(readings[name], readings[best[0]], equal_nan=True) for name in best
    ):
        raise InputError(
            f"cannot tell the day from the month in column {text.name!r}, as in {example!r}; "
            f"give --dates {' or '.join(best)}"
        )
    return readings[order if order in best else best[0]] + shift


def parse_clock(text: "pd.Series[str]") -> Floats:
    """Return times of day as seconds, or NaN. A step back of over 12 hours passes midnight."""
    spelled, shift = _without_meridiem(text.where(text.str.fullmatch(CLOCK), ""))
    parts = spelled.str.replace(",", ".").str.extract(r"(\d+):(\d+):?([\d.]+)?").astype(float)
    seconds = (3600 * parts[0] + 60 * parts[1] + parts[2].fillna(0)).to_numpy(np.float64) + shift
    if (seconds >= DAY).any():  # Time elapsed, then.
        return np.asarray(seconds)
    return np.asarray(seconds + DAY * np.cumsum(np.diff(seconds, prepend=seconds[:1]) < -DAY / 2))


def _from_iso(text: "pd.Series[str]") -> Floats:
    dated = text.where(text.str.match(YEAR_FIRST))
    moments = pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce")
    return np.asarray((moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), np.float64)


def _without_meridiem(text: "pd.Series[str]") -> tuple["pd.Series[str]", Floats]:
    """Drop AM and PM, and return the seconds that they add."""
    text = text.str.upper()
    is_am, is_pm = (text.str.contains(rf"\d ?{half}\b").to_numpy(bool) for half in ("AM", "PM"))
    is_twelve, is_later = (
        text.str.contains(rf"(?:^|[ T]){hour}:").to_numpy(bool)
        for hour in ("12", r"(?:1[2-9]|2\d)")
    )
    shift = DAY / 2 * ((is_pm & ~is_later).astype(float) - (is_am & is_twelve))
    return text.str.replace(r"(\d) ?[AP]M\b", r"\1", regex=True), shift


def _in_digits(text: "pd.Series[str]") -> "pd.Series[str]":
    forms = {
        r"\s+": " ",
        r" ?(?:UTC|GMT)$": "Z",
        r"(:\d\d),(\d)": r"\1.\2",
        "[年月]": "-",
        "日": "",
    }
    if text.str.contains("[A-Z]{3}").any():
        for number, month in enumerate(MONTHS, start=1):
            name = rf"{month.upper()}[A-Z]*\.?"
            forms[rf"^(\d\d?)\.?[- /]?{name}[- /]?(\d{{4}}|\d\d)\b,?"] = rf"\2#{number}-\1"
            forms[rf"^{name} (\d\d?),? (\d{{4}})\b,?"] = rf"\2#{number}-\1"
        forms |= {r"^(\d\d)#": r"20\1#", "#": "-"}
    for pattern, plain in forms.items():
        text = text.str.replace(pattern, plain, regex=True)
    return text


def _with_century(text: "pd.Series[str]") -> "pd.Series[str]":
    text = text.str.replace(r"^([7-9]\d-)", r"19\1", regex=True)
    return text.str.replace(r"^(\d\d-)", r"20\1", regex=True)
