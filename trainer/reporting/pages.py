"""Fills in a page, and seals it so that no other file is ever taken for it."""

import hashlib
import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sensorkiln import __version__
from sensorkiln.errors import InputError
from sensorkiln.reporting.charts import labelled

FILE_NAME = "report.html"
SEAL = "<!DOCTYPE html>\n<!-- sensorkiln report {} -->\n"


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


def render_page(template: str, /, **context: object) -> bytes:
    text = _environment().get_template(template).render(context, version=__version__) + "\n"
    return _sealed(re.sub("\r+\n?", "\n", text).encode(errors="replace"))


def _sealed(body: bytes) -> bytes:
    return SEAL.format(hashlib.sha256(body).hexdigest()).encode() + body


def own_page(folder: Path) -> bytes | None:
    """Return the folder's report, if it has one. Refuse any other file of that name."""
    path = folder / FILE_NAME
    if not (path.exists() or path.is_symlink()):
        return None
    if path.is_file() and not path.is_symlink():
        # Version control may have changed the line ends, which is harmless.
        content = path.read_bytes().replace(b"\r\n", b"\n")
        if content == _sealed(content.split(b"\n", 2)[-1]):
            return content
    raise InputError(
        f"{path} is not as sensorkiln wrote it; move it away, or choose another folder"
    )
