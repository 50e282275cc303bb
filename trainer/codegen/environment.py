"""Jinja, set up once."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.ext import Extension

from sensorkiln.codegen import c_text


class Prefixes(Extension):
    """Lets templates read as plain C: `name_` and `NAME_` stand for the export's prefix.

    The template's source is rewritten before any value goes in, so users' text is never touched.
    """

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        source = re.sub(r"\bname_", "{{ name }}_", source)
        return re.sub(r"\bNAME_", "{{ name | upper }}_", source)


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=PackageLoader("sensorkiln.templates", "."),
        extensions=[Prefixes],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters |= {
        "comment": c_text.comment,
        "literal": c_text.literal,
        "initializer": c_text.initializer,
        "table": c_text.table,
    }
    jinja.globals |= {"zip": zip, "lower_triangles": c_text.lower_triangles}
    return jinja


def render(template: str, /, **context: object) -> str:
    """Fill in a template, named by its path under templates/."""
    return environment().get_template(template).render(context)
