"""A host's tool call as an action for policy, with all else about it for a person to read."""

import difflib
import json
import os
import shlex
from typing import Any

from ace_hitl.agents import deletions, sandbox
from ace_hitl.agents.hooks.call import Call
from ace_hitl.agents.hooks.codex import way_out_of_sandbox
from ace_hitl.agents.wording import fenced
from ace_hitl.model.values import Action

_SHELLS = ("Bash", "shell", "run_shell_command")
_WRITERS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace")
_READERS = ("Read", "Grep", "Glob", "read_file", "list_directory")
_PATH_KEYS = ("file_path", "notebook_path", "path", "dir_path")


def read(call: Call) -> tuple[Action, str]:
    """The action, and Markdown with every argument that the action does not show."""
    tool, given = call.text("tool_name"), call.fields.get("tool_input")
    rest: dict[str, Any] = dict(given) if isinstance(given, dict) else {"input": given}
    action = Action(tool=tool, cwd=call.cwd, unsandboxed=sandbox.is_left_by(tool, rest))
    parts = []
    if tool in _SHELLS:
        command = rest.pop("command")
        folder = rest.pop("dir_path", None) or rest.pop("workdir", None) or ""
        action = action._replace(
            command=command if isinstance(command, str) else shlex.join(command),
            cwd=os.path.join(call.cwd, folder),
        )
    elif tool == "apply_patch":
        patch = rest.pop("command")
        writes, deletes = deletions.in_codex_patch(patch, call.cwd)
        action = action._replace(writes=writes, deletes=deletes)
        parts.append(fenced(patch, "diff"))
    elif tool in _WRITERS:
        writes, edits = _paths(rest), deletions.edits_in(rest)
        emptied = (p for p in writes if deletions.empties(os.path.join(call.cwd, p), edits))
        action = action._replace(writes=writes, deletes=tuple(emptied))
        parts += _new_text(rest)
    elif tool in _READERS:
        pattern = (rest.pop("pattern"),) if tool == "Glob" and "path" not in rest else ()
        action = action._replace(reads=(*_paths(rest), *pattern) or (".",))
    elif tool == "ExitPlanMode":
        parts.append(rest.pop("plan", ""))
    if isinstance(rest.get("description"), str):
        parts.insert(0, f"The agent says: {rest.pop('description')}")
    if isinstance(given, dict) and (doubt := way_out_of_sandbox(call, action, given)):
        action = action._replace(unsandboxed=True)
        parts.insert(0, doubt)
    if rest:
        parts.append(fenced(json.dumps(rest, indent=2, ensure_ascii=False), "json"))
    return action, "\n\n".join(parts)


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
