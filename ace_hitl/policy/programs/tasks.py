"""Tells a project's everyday tasks, such as `test:unit`, by their names."""

import re

from ace_hitl.policy.programs.entries import entry_of


def is_ordinary_task(name: str) -> bool:
    if not re.fullmatch(r"[A-Za-z][\w:.-]*", name, re.ASCII):
        return False
    words = re.findall(r"[a-z0-9]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())
    known = entry_of("_task-words")
    ordinary, qualifiers = known["ordinary"].split(), known["qualifiers"].split()
    return any(word in ordinary for word in words) and all(
        word in ordinary or word in qualifiers or word.isdecimal() for word in words
    )
