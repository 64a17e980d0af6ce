"""An answer as it was given. In its text, a note or a value follows `name:`, indented."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ace_hitl.model.text import trimmed

_MARK = r"(?i)(?:^|(?<=[\s,.;]))note[ \t]*:"

Matcher = Callable[[str, str], bool]
"""Whether a pattern matches the whole of a text."""


class GivenAnswer(NamedTuple):
    """An answer as it came. Beside `choices`, the text is a note."""

    text: str = ""
    choices: tuple[str, ...] = ()
    inputs: Mapping[str, object] = {}
    note: str = ""


def split_note(text: str) -> tuple[str, str]:
    """The text before the first mark, and the note."""
    if not (found := re.search(_MARK, text)):
        return text, ""
    return text[: found.start()].rstrip().rstrip(",.;"), trimmed(read_value(text[found.end() :]))


def with_note(text: str, note: str | None) -> str:
    """As the Markdown has it. The indent keeps a line of the note from posing as an input."""
    return f"{text}\n\n{spell_value('note', note)}" if note else text


def spell_value(name: str, value: str) -> str:
    """One that opens with an indent starts below its name, where that can be told from the gap."""
    gap = "\n" if value[:1].isspace() else " "
    return f"{name}:" + re.sub(r"\n(?=.)", "\n  ", gap + value)


def read_value(text: str) -> str:
    """From what follows a name's colon. The later lines lose one indent, if all have one."""
    text = text.lstrip(" \t")
    return text if re.search(r"\n(?!  |\t).*\S", text) else re.sub(r"\n(?:  |\t)", "\n", text)
