"""A host's tool call as an action for policy, with all else about it for a person to read."""

import difflib
import json
import os
import shlex
from typing import Any

from ace_hitl.agents import deletions, sandbox
from ace_hitl.agents.hooks import codex, gemini_files, subagents
from ace_hitl.agents.hooks.call import Call
from ace_hitl.agents.wording import fenced
from ace_hitl.model.text import one_line, storable
from ace_hitl.model.values import Action

_SHELLS = ("Bash", "shell", "run_shell_command")
_WRITERS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace")
_READERS = ("Read", "Grep", "Glob", "read_file", "list_directory")
_PATH_KEYS = ("file_path", "notebook_path", "path", "dir_path")
_TITLES = {
    "enter_plan_mode": "Plan first, and change nothing",
    "exit_plan_mode": "Carry out the plan",
}


def read(call: Call) -> tuple[Action, str]:
    """The action, and Markdown with every argument that the action does not show."""
    tool, given = call.text("tool_name"), call.fields.get("tool_input")
    rest: dict[str, Any] = dict(given) if isinstance(given, dict) else {"input": given}
    action = Action(tool=tool, cwd=call.cwd, unsandboxed=sandbox.is_left_by(tool, rest))
    parts, doubt = [], None
    # `Monitor` has either a command or a socket to watch.
    if tool in _SHELLS or (tool == "Monitor" and rest.get("command") and not rest.get("ws")):
        action, doubt = _command(call, action, rest)
    elif tool == "apply_patch":
        parts.append(fenced(rest["command"], "diff"))
        action, doubt = _patch(call, action, rest.pop("command"))
    elif tool in _WRITERS:
        writes = (*_paths(rest), *gemini_files.written(call)[1:])
        edits = deletions.edits_in(rest)
        emptied = (p for p in writes if deletions.empties(os.path.join(call.cwd, p), edits))
        action = action._replace(writes=writes, deletes=tuple(emptied))
        parts += [gemini_files.note_on_drafts(call), *_new_text(rest)]
    elif tool in _READERS:
        pattern = (rest.pop("pattern"),) if tool == "Glob" and "path" not in rest else ()
        action = action._replace(reads=(*_paths(rest), *pattern) or (".",))
    elif tool == "ExitPlanMode":
        parts.append(rest.pop("plan", ""))
    elif tool == "exit_plan_mode":
        parts.append(gemini_files.plan(call))
    if isinstance(rest.get("description"), str):
        parts.insert(0, f"The agent says: {rest.pop('description')}")
    if doubt:
        action = action._replace(unsandboxed=True)
    if rest:
        parts.append(fenced(json.dumps(rest, indent=2, ensure_ascii=False), "json"))
    return action, "\n\n".join(filter(None, (subagents.introduction(call), doubt, *parts)))


def title_of(call: Call) -> str | None:
    """Where the tool's name would say too little."""
    if call.text("tool_name") == "activate_skill":
        return one_line(storable(f"Use the skill {call.argument('name')}"))[:100]
    return _TITLES.get(call.text("tool_name"))


def _command(call: Call, action: Action, rest: dict[str, Any]) -> tuple[Action, str | None]:
    """With what to tell the person, if Codex may leave its sandbox."""
    given, folder, doubt = rest.pop("command"), call.cwd, None
    command = given if isinstance(given, str) else shlex.join(given)
    if call.host == "codex":
        folder, doubt = codex.place_of_command(call, command)
    if named := rest.pop("dir_path", None) or rest.pop("workdir", None):
        folder = os.path.join(call.start if call.host == "codex" else call.cwd, named)
    return action._replace(command=command, cwd=folder), doubt


def _patch(call: Call, action: Action, patch: str) -> tuple[Action, str | None]:
    folder, doubt = call.cwd, None
    paths = deletions.in_codex_patch(patch, folder)[0]
    if call.host == "codex" and not all(map(os.path.isabs, paths)):
        folder, doubt = codex.place_of_patch(call, patch)
    writes, deletes = deletions.in_codex_patch(patch, folder)
    return action._replace(writes=writes, deletes=deletes, cwd=folder), doubt


def _paths(rest: dict[str, Any]) -> tuple[str, ...]:
    return tuple(os.path.expanduser(rest.pop(key)) for key in _PATH_KEYS if rest.get(key))


def _new_text(rest: dict[str, Any]) -> list[str]:
    if isinstance(rest.get("content"), str):
        return ["Its whole new content:", fenced(rest.pop("content"), "")]
    if not all(isinstance(rest.get(key), str) for key in ("old_string", "new_string")):
        return []
    old, new = (rest.pop(key).split("\n") for key in ("old_string", "new_string"))
    lines = [*difflib.unified_diff(old, new, n=len(old), lineterm="")]
    if rest.get("replace_all") is False:
        del rest["replace_all"]
    return [fenced("\n".join(lines[3:]), "diff")]
