"""Tells which files a tool call would delete, rename or empty.

A file is emptied if it has text now, and would be left with nothing but white space. Hosts match
an edit's old text loosely, so where it is not found as it stands, lines are counted instead.
"""

import os
import re
import stat
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ace_hitl.model.text import MIB

_MOST_READ = 16 * MIB
_UNREADABLE = "?"
_PATCH_HEADER = re.compile(r"\s*\*\*\* (Add File|Update File|Delete File|Move to):\s*(.*?)\s*")


class Edit(NamedTuple):
    """With no `old`, `new` is the file's whole content."""

    old: str | None
    new: str


def edits_in(arguments: Mapping[str, object]) -> list[Edit]:
    """Of the writing tools of Claude Code and Gemini CLI."""
    several = arguments.get("edits")
    edits = []
    for given in several if isinstance(several, list) else [arguments]:
        match given:
            case {"content": str(new)}:
                edits.append(Edit(None, new))
            case {"old_string": str(old), "new_string": str(new)}:
                edits.append(Edit(old, new))
    return edits


def empties(path: str, edits: list[Edit]) -> bool:
    if all(edit.new.strip() for edit in edits):
        return False
    # The file may so far be only in the agent's own buffer.
    text = before = _text_of(path) or edits[0].old or ""
    for old, new in edits:
        if old is not None and old in text:
            text = text.replace(old, new)
        elif old is None or _count(old.split("\n")) >= _count(text.split("\n")):
            text = new
    return bool(before.strip()) and not text.strip()


def in_codex_patch(patch: str, cwd: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """All the paths that it names, and those that it deletes, renames or empties."""
    sections: list[tuple[str, str, list[str]]] = []
    for line in patch.split("\n"):
        if header := _PATCH_HEADER.fullmatch(line):
            sections.append((header[1], header[2], []))
        elif sections:
            sections[-1][2].append(line)
    real = {path: os.path.realpath(os.path.join(cwd, path)) for _, path, _ in sections}
    before = {file: _count(_text_of(file).split("\n")) for file in real.values()}
    after, gone = dict(before), set()
    for index, (verb, path, lines) in enumerate(sections):
        added, removed = (_count(line[1:] for line in lines if line[:1] == sign) for sign in "+-")
        if verb in ("Delete File", "Move to"):
            gone.add(path if verb == "Delete File" else sections[index - 1][1])
        else:
            after[real[path]] = added - removed + (0 if verb == "Add File" else after[real[path]])
    gone |= {path for path, file in real.items() if before[file] > 0 >= after[file]}
    return tuple(real), tuple(path for path in real if path in gone)


def _count(lines: Iterable[str]) -> int:
    return sum(bool(line.strip()) for line in lines)


def _text_of(path: str) -> str:
    """Empty if there is no such file. One that cannot be read counts as having text."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return ""
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MOST_READ)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return ""
    except OSError:
        return _UNREADABLE
