"""Tells a project's everyday tasks, such as `test:unit`, by their names."""

import re

from ace_hitl.policy.programs.entries import entry_of


def is_ordinary_task(name: str) -> bool:
    if not re.fullmatch(r"[A-Za-z][\w:.-]*", name, re.ASCII):
        return False
    words = re.findall(r"[a-z0-9]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())
    known = {key: text.split() for key, text in entry_of("_task-words").items() if key != "options"}
    listed = known["ordinary"] + known["alone"] + known["qualifiers"]
    others = [word for word in words if word not in listed and not word.isdecimal()]
    if not others:
        return name in known["alone"] or any(word in known["ordinary"] for word in words)
    # One word may name a part of the project, as in `test:parser`.
    return (
        len(others) == 1
        and "and" not in words
        and words[0] in known["heads"]
        and others[0] not in known["risky"]
        and not any(stem in others[0] for stem in known["risky_stems"])
    )
