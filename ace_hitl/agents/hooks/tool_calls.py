"""Translates the tool call that a hook is told of."""

import json
import os
from contextlib import suppress
from typing import Any

from ace_hitl.agents import actions, deletions
from ace_hitl.agents.actions import PermissionRequest, ToolCall, fenced
from ace_hitl.agents.hooks import codex, gemini
from ace_hitl.agents.hooks.call import Call
from ace_hitl.model.text import MIB, one_line, storable

_SHELLS = ("Bash", "shell", "run_shell_command")
_WRITERS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace")
_READERS = ("Read", "Grep", "Glob", "read_file", "list_directory")
_TITLES = {
    "enter_plan_mode": "Plan first, and change nothing",
    "exit_plan_mode": "Carry out the plan",
}


def read(call: Call) -> PermissionRequest:
    tool, given = call.tool, call.fields.get("tool_input")
    rest: dict[str, Any] = dict(given) if isinstance(given, dict) else {"input": given}
    tool_call, warning = ToolCall(tool, rest, call.cwd), None
    parts = []
    # `Monitor` has either a command or a socket to watch.
    if tool in _SHELLS or (tool == "Monitor" and rest.get("command") and not rest.get("ws")):
        tool_call, warning = _command(call, tool_call)
    elif tool == "apply_patch":
        parts.append(fenced(rest["command"], "diff"))
        tool_call, warning = _patch(call, tool_call)
    elif tool in _WRITERS:
        tool_call = tool_call._replace(access="writes", paths=gemini.written(call)[1:])
    elif tool in _READERS:
        pattern = [rest.pop("pattern")] if tool == "Glob" and "path" not in rest else []
        tool_call = tool_call._replace(access="reads", paths=pattern)
    elif tool == "ExitPlanMode":
        parts.append(rest.pop("plan", ""))
    elif tool == "exit_plan_mode":
        parts.append(gemini.plan(call))
    action = actions.action_of(tool_call._replace(unsandboxed=bool(warning)))
    if tool in _WRITERS:
        parts += [gemini.note_on_drafts(call), *_new_text(rest)]
    elif tool in _READERS:
        action = action._replace(reads=action.reads or (".",))
    said = [f"The agent says: {text}" for text in actions.pop_texts(rest, ["description"])]
    body = actions.body_of((subagent_note(call), warning, *said, *parts), rest)
    return PermissionRequest(action, _title(call), body)


def _title(call: Call) -> str | None:
    """Where the tool's name would say too little."""
    if call.tool == "activate_skill":
        return one_line(storable(f"Use the skill {call.argument('name')}"))[:100]
    return _TITLES.get(call.tool)


def _command(call: Call, tool_call: ToolCall) -> tuple[ToolCall, str | None]:
    """With what to tell the person, if Codex may leave its sandbox."""
    rest, folder, warning = tool_call.arguments, call.cwd, None
    if not (command := actions.command_line(rest.pop("command"))):
        raise ValueError("the host's JSON has no command")
    if call.host == "codex":
        folder, warning = codex.place_of_command(call, command)
    if named := rest.pop("dir_path", None) or rest.pop("workdir", None):
        folder = os.path.join(call.start if call.host == "codex" else call.cwd, named)
    return tool_call._replace(command=command, cwd=folder), warning


def _patch(call: Call, tool_call: ToolCall) -> tuple[ToolCall, str | None]:
    patch, folder, warning = tool_call.arguments.pop("command"), call.cwd, None
    paths = deletions.in_codex_patch(patch, folder)[0]
    if call.host == "codex" and not all(map(os.path.isabs, paths)):
        folder, warning = codex.place_of_patch(call, patch)
    paths, removed = deletions.in_codex_patch(patch, folder)
    return tool_call._replace(access="writes", paths=paths, removed=removed, cwd=folder), warning


def _new_text(rest: dict[str, Any]) -> list[str]:
    if isinstance(rest.get("content"), str):
        return ["Its whole new content:", fenced(rest.pop("content"), "")]
    if not all(isinstance(rest.get(key), str) for key in ("old_string", "new_string")):
        return []
    old, new = (rest.pop(key).split("\n") for key in ("old_string", "new_string"))
    if rest.get("replace_all") is False:
        del rest["replace_all"]
    return [actions.diff_of(old, new)]


def subagent_note(call: Call) -> str:
    """Empty for the session's own agent."""
    if not call.is_subagent:
        return ""
    # Codex's ids begin with the time, so only their ends differ.
    known_by = ", ".join(filter(None, (call.text("agent_type"), call.text("agent_id")[-6:])))
    name = f' "{name[:100]}"' if (name := _subagent_name(call)) else ""
    return one_line(storable(f"Asked by the subagent{name} ({known_by})."))


def _subagent_name(call: Call) -> str:
    """Its task in Claude Code and its nickname in Codex, which neither tells a hook."""
    transcript, agent = call.text("transcript_path"), call.text("agent_id")
    with suppress(OSError, ValueError, LookupError, TypeError):
        if call.host == "claude":
            path = f"{transcript.removesuffix('.jsonl')}/subagents/agent-{agent}.meta.json"
            with open(path, "rb") as file:
                return str(json.loads(file.read(MIB))["description"] or "")
        with open(transcript, "rb") as file:
            return str(json.loads(file.readline(MIB))["payload"]["agent_nickname"] or "")
    return ""
