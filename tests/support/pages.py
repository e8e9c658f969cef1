"""Runs the examples of a page of the manual.

A fenced block after `<!-- file: NAME -->` is written as that file, and one after `<!-- gives: NAME -->` must be what
that file then holds, trailing blanks aside. In a block after `<!-- run -->`, each `migrate ...` line is run and must
succeed; after `<!-- run: fails -->`, it must exit with 1. A `python` block after `<!-- run -->` is run as a script.
A block after `<!-- prints -->` holds lines that the last command must have printed, and one after `<!-- has: NAME -->`
lines of that file. A diff after `<!-- edit: NAME -->` is applied to it, each `+` line replacing a `-` line.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"<!-- (file|edit|gives|has|run|prints)(?:: (.+?))? -->\s*```(\w*)\n(.*?)```", re.DOTALL)


def sections(page):
    """The headings of the page's sections that have examples."""
    return [heading for heading, text in _split(page).items() if BLOCK.search(text)]


def run_page(page, folder, cli, section=None):
    text, printed = _split(page)[section] if section else (ROOT / page).read_text(encoding="utf-8"), ""
    blocks = BLOCK.findall(text)
    assert blocks, f"{page} has no examples"
    for kind, name, language, content in blocks:
        if kind == "file":
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content, encoding="utf-8")
        elif kind == "gives":
            assert _lines((folder / name).read_text(encoding="utf-8")) == _lines(content), name
        elif kind == "edit":
            _edit(folder / name, content)
        elif kind in ("has", "prints"):
            whole = (folder / name).read_text(encoding="utf-8") if name else printed
            for line in _lines(content):
                assert " ".join(line.split()) in " ".join(whole.split()), whole
        elif language == "python":
            done = subprocess.run([sys.executable, "-c", content], cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            printed = done.stdout
        else:
            for line in _lines(content):
                program, *arguments = shlex.split(line, comments=True)
                assert program == "migrate"
                done = cli(*arguments, cwd=folder)
                printed = done.stdout + done.stderr
                assert done.returncode == (1 if name == "fails" else 0), printed


def _edit(path, diff):
    text = path.read_text(encoding="utf-8")
    removed, added = ([line[1:].strip() for line in _lines(diff) if line.startswith(mark)] for mark in "-+")
    for old, new in zip(removed, added, strict=True):
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    path.write_text(text, encoding="utf-8")


def _split(page):
    parts = re.split(r"^## (.+)\n", (ROOT / page).read_text(encoding="utf-8"), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def _lines(text):
    return [line.rstrip() for line in text.splitlines()]
