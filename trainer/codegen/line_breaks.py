"""Breaks the lines of printed C that a long name or a user's text has made too wide."""

import re
import textwrap

from sensorkiln.codegen.c_text import INDENT, LINE_WIDTH

_COMMENT = re.compile(r"(?P<margin> *)(?:/\*| \*)(?P<inset> +).*")
_TOKEN = re.compile(r'"[^"]*"|/\*.*|.')
_SPLICE = " \\"


def break_long_lines(source: str) -> str:
    """Return the same C within the line width, as far as its identifiers allow."""
    return "\n".join(piece for line in source.split("\n") for piece in _pieces(line))


def _pieces(line: str) -> list[str]:
    if len(line) <= LINE_WIDTH:
        return [line]
    if comment := _COMMENT.fullmatch(line):
        inset = comment["inset"] + (INDENT if len(comment["inset"]) > 1 else "")
        return textwrap.wrap(
            line,
            LINE_WIDTH,
            subsequent_indent=f"{comment['margin']} *{inset}",
            break_long_words=False,
            break_on_hyphens=False,
        )
    is_directive = line.lstrip().startswith("#") or line.endswith(_SPLICE)
    ending = _SPLICE * is_directive
    margin = line[: len(line) - len(line.lstrip())] + INDENT
    pieces = []
    while len(line) > LINE_WIDTH and (cut := _best_cut(line, len(margin), len(ending))):
        pieces.append(line[:cut].rstrip() + ending)
        line = margin + line[cut:].lstrip()
    return [*pieces, line]


def _best_cut(line: str, n_margin: int, n_ending: int) -> int | None:
    """Prefer a cut that leaves a short rest, then one at a pause, then one in few brackets."""
    ranked, depth = [], 0
    for token in _TOKEN.finditer(line):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        head, rest = line[: token.end()].rstrip(), line[token.end() :].lstrip()
        opens_call = token[0] == "(" and head[-2:-1].isalnum() and not n_ending
        is_gap = token[0] == " " or opens_call
        may_cut = (is_gap or rest.startswith("[")) and len(rest) > len("= {")
        if may_cut and n_margin < len(head) <= LINE_WIDTH - n_ending:
            is_pause = opens_call or head.endswith((",", ";", " =", "|=", "&&", "||", " ?", " :"))
            rest_fits = n_margin + len(rest) <= LINE_WIDTH
            ranked.append((rest_fits, is_pause, -depth, is_gap, opens_call, token.end()))
    return max(ranked)[-1] if ranked else None
