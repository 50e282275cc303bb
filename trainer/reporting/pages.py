"""Fills in a page, and seals it so that no other file is ever taken for it."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined

from sensorkiln import __version__
from sensorkiln.errors import InputError
from sensorkiln.reporting.charts import labelled

FILE_NAME = "report.html"
SEAL = "<!DOCTYPE html>\n<!-- sensorkiln {} report {} -->\n"

Kind = Literal["model", "lot"]


@cache
def _environment() -> Environment:
    jinja = Environment(
        loader=PackageLoader("sensorkiln.templates", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters |= {"figure": _figure, "count": "{:,.0f}".format}
    jinja.globals["labelled"] = labelled
    jinja.policies["json.dumps_kwargs"] = {"sort_keys": False}
    return jinja


def _figure(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def render_page(kind: Kind, /, **context: object) -> bytes:
    template = _environment().get_template(f"{kind}.html.jinja")
    text = template.render(context, version=__version__) + "\n"
    return _sealed(kind, re.sub("\r+\n?", "\n", text).encode(errors="replace"))


def _sealed(kind: Kind, body: bytes) -> bytes:
    return SEAL.format(kind, hashlib.sha256(body).hexdigest()).encode() + body


def own_page(folder: Path, kind: Kind) -> bytes | None:
    """Return the folder's report of this kind, if it has one. Refuse any other file of the name."""
    path = folder / FILE_NAME
    if not (path.exists() or path.is_symlink()):
        return None
    content = path.read_bytes() if path.is_file() and not path.is_symlink() else b""
    # Version control may have changed the line ends, which is harmless.
    content = content.replace(b"\r\n", b"\n")
    body = content.split(b"\n", 2)[-1]
    found = next((one for one in get_args(Kind) if content == _sealed(one, body)), None)
    if found != kind:
        what = f"the report of a {found}" if found else "not as sensorkiln wrote it"
        raise InputError(f"{path} is {what}; move it away, or choose another folder")
    return content
