"""The files that a call of Gemini CLI's means, which are not always those that it names.

It drops a leading `@`, decodes `%` escapes, and searches its folders for a file to edit that is not
where the call says. In plan mode, which no hook is told of, paths start from its folder of plans.
"""

import os
import re
from contextlib import suppress

from ace_hitl.agents.hooks.call import Call
from ace_hitl.model.text import storable

_WRITERS = ("write_file", "replace")
_PLAN_LENGTH = 100_000
_OUR_SKILLS = ("as-hitl", "as-hitl-threads")


def opens_our_skill(call: Call) -> bool:
    """The skill teaches an agent to ask, so like our tools it needs no approval."""
    return call.tool == "activate_skill" and call.argument("name") in _OUR_SKILLS


def written(call: Call) -> tuple[str, ...]:
    """Each path that `file_path` may stand for, beginning with the one given."""
    path = call.argument("file_path")
    if not (call.tool in _WRITERS and isinstance(path, str)):
        return ()
    paths, first = [path], path.partition("/")[0]
    if first == "@" or (first[:1] == "@" and not os.path.exists(os.path.join(call.cwd, first))):
        paths.append(path[1:].lstrip("/\\") or path)
    if "%" in path:
        from urllib.parse import unquote

        while (decoded := unquote(paths[-1])) != paths[-1]:
            paths.append(decoded)
    return tuple(paths)


def would_search(call: Call) -> bool:
    """Then neither a rule nor a person can know which file it edits."""
    paths = written(call)
    if not (paths and call.argument("old_string")) or os.path.isabs(paths[0]):
        return False
    return len(paths) > 1 or not os.path.exists(os.path.join(call.cwd, paths[0]))


def is_draft(call: Call) -> bool:
    """Whether it writes a plan into Gemini CLI's folder of plans, outside the project."""
    plans, paths = _plans(), written(call)
    if not (plans and "/.gemini/tmp/" in plans and len(paths) == 1):
        return False
    # It drops each `..` before it follows links.
    real = os.path.realpath(os.path.normpath(os.path.join(call.cwd, paths[0])))
    return os.path.dirname(real) == plans and real.endswith(".md")


def note_on_drafts(call: Call) -> str:
    """For a new file whose name plan mode would take. It is judged as the worktree's."""
    is_named = (paths := written(call)) and re.fullmatch(r"(\./)?(plans/)?[\w-]+\.md", paths[0])
    if is_named and not os.path.exists(os.path.join(call.cwd, paths[0])):
        return "If Gemini CLI is in plan mode, this is a draft, and goes to its folder of plans."
    return ""


def plan(call: Call) -> str:
    """It sends only the name of a file in its folder of plans."""
    if plans := _plans():
        path = os.path.realpath(os.path.join(plans, str(call.argument("plan_filename")).strip()))
        if path.startswith(f"{plans}/") and os.path.isfile(path):
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
                text = storable(file.read(_PLAN_LENGTH + 1))
                cut = f"\n\nCut here. The whole of it: {path}" * (len(text) > _PLAN_LENGTH)
                return text[:_PLAN_LENGTH] + cut
    return "The plan could not be read. Read it in Gemini CLI before you approve."


def _plans() -> str | None:
    folder = os.environ.get("GEMINI_PLANS_DIR")
    return os.path.realpath(folder) if folder else None
