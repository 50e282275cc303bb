import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.docs.pages import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("generated/*.md")])


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors_of(page):
    """Name the headings as GitHub does."""
    tokens = tokens_of(page)
    headings = [tokens[n + 1] for n, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", token.content.lower()).replace(" ", "-") for token in headings}


def broken_links(page):
    parts = [part for token in tokens_of(page) for part in token.children or []]
    for link in filter(None, (part.attrGet("href") or part.attrGet("src") for part in parts)):
        url = urlsplit(unquote(link))
        target = page.parent / url.path if url.path else page
        if url.scheme:
            continue
        if not target.exists() or (url.fragment and url.fragment not in anchors_of(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    assert not list(broken_links(page))


def test_a_missing_file_picture_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `top`\n\n[a](#the-top) [b](page.md#end) [c](gone.md) ![d](gone.png)\n")
    assert list(broken_links(page)) == ["page.md#end", "gone.md", "gone.png"]
