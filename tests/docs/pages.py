"""Runs the fenced blocks of a Markdown page, as a reader would from top to bottom.

| Fence | What happens |
|---|---|
| ```` ```sh ```` | Runs in bash, and must succeed |
| ```` ```python ```` | Runs as a script, and must succeed |
| ```` ```c file=main.c ```` | Is saved under that name, whatever its language |
| ```` ```sh untested ````, and any other | Nothing |
"""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from firmware_tests.exports import WARNINGS
from firmware_tests.tools import need

ROOT = Path(__file__).parents[2]
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


class Block(NamedTuple):
    language: str
    marks: list[str]
    text: str
    line: int


def blocks_of(page):
    """Return the fenced blocks of a page, whose path may count from the repository's root."""
    tokens = MarkdownIt().parse((ROOT / page).read_text(encoding="utf-8"))
    fences = [(token.info.split() or [""], token) for token in tokens if token.type == "fence"]
    return [Block(words[0], words[1:], token.content, token.map[0] + 1) for words, token in fences]


def run_page(page, folder):
    """Follow a page in a folder, and return the standard output of each block that ran."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    printed = []
    for block in blocks_of(page):
        if names := [mark[len("file=") :] for mark in block.marks if mark.startswith("file=")]:
            (folder / names[0]).write_text(block.text, encoding="utf-8")
        elif block.language in INTERPRETERS and "untested" not in block.marks:
            done = subprocess.run(
                [*INTERPRETERS[block.language], block.text],
                cwd=folder,
                env=os.environ | {"PATH": path},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
            )
            assert done.returncode == 0, f"{page}:{block.line} failed:\n{done.stdout}{done.stderr}"
            printed.append(done.stdout)
    return printed


def run_snippet(folder, snippet, driver, source):
    """Complete a page's C with a driver, link it to an export, and return the words it prints."""
    (folder / "driver.c").write_text(f'#include "{snippet}"\n{driver}')
    command = [need("cc"), "-std=c99", *WARNINGS, f"-I{Path(source).parent}", "driver.c", source]
    subprocess.run([*command, "-o", "driver"], cwd=folder, check=True)
    return subprocess.check_output([folder / "driver"], text=True).split()
