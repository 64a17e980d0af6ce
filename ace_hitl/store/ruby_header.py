"""Mends the headers that the Ruby tool wrote and YAML refuses.

It never quotes a list item, nor text that starts with a dash or holds a control character.
"""

import re

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.text import visible
from ace_hitl.store.yaml_read import load_mapping
from ace_hitl.store.yaml_write import Quoted, inline

_AFTER_QUESTIONS = "assignment|step|step_name|resume_instructions|answered"


def mended(header: str, bullets: tuple[str, ...]) -> str:
    """Quote the lines at fault. `bullets` is the body's copy of the questions, which is intact."""

    def questions(found: re.Match[str]) -> str:
        if _parses(found[0]):
            return found[0]
        return f"questions: {inline([Quoted(text) for text in bullets or (found[1],)])}"

    def line(found: re.Match[str]) -> str:
        key, value = found[1], found[2]
        if _parses(found[0]):
            return found[0]
        if re.fullmatch(r"\[(?!\[{8}).*\]", value):
            return f"{key}: {inline(value[1:-1].split(', '))}"
        if value == "-" or value.startswith("- "):
            return f"{key}: {inline(value)}"
        if visible(value) != value:
            return f"{key}: {visible(value) if value.startswith(chr(34)) else inline(value)}"
        return found[0]

    spanning = rf"(?ms)^questions: \[(.*?)\](?=\r?\n(?:{_AFTER_QUESTIONS}): )"
    header = re.sub(spanning, questions, header, count=1)
    return re.sub(r"(?m)^([\w-]+): ([^\r\n]*)", line, header)


def _parses(text: str) -> bool:
    try:
        load_mapping(text)
    except BrokenFileError:
        return False
    return True
