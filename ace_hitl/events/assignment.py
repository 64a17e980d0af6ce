"""Finds the agent session behind an `ace-assign` step, so that a resume can reach it."""

import glob
import os

from ace_hitl.model.errors import HitlError
from ace_hitl.settings.loading import read_yaml

_KEYS = ("provider", "model", "session_id")


def requester_labels(top: str, assignment: str, step: str | None) -> list[tuple[str, str]]:
    """Tries the step, its dotted ancestors, then the newest session file."""
    folder = f"{top}/.ace-local/assign/{assignment.partition('@')[0].strip()}/sessions"
    parts = step.strip().split(".") if step else []
    steps = [f"{folder}/{'.'.join(parts[:n])}-session.yml" for n in range(len(parts), 0, -1)]
    others = filter(os.path.exists, glob.glob(f"{glob.escape(folder)}/*-session.yml"))
    for path in (*steps, *sorted(others, key=os.path.getmtime, reverse=True)):
        try:
            fields = read_yaml(path)[1]
        except HitlError:
            continue  # Another tool's file must not stop a question.
        known = [key for key in _KEYS if isinstance(fields.get(key), str) and fields[key].strip()]
        if known:
            return [(f"requester_{key}", str(fields[key])) for key in known]
    return []
