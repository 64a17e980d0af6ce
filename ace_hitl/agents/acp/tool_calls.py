"""Translates the tool call of an ACP permission request."""

import os
from typing import Any

from acp.schema import (
    ContentToolCallContent,
    FileEditToolCallContent,
    PermissionOption,
    TextContentBlock,
    ToolCallProgress,
    ToolCallStart,
    ToolCallUpdate,
)

from ace_hitl.agents import actions, deletions
from ace_hitl.agents.acp import gemini
from ace_hitl.agents.actions import PermissionRequest, ToolCall
from ace_hitl.model.text import one_line, storable

_READING, _WRITING, _REMOVING = ("read", "search"), ("edit",), ("delete", "move")
_FOLDER_KEYS = ("cwd", "workdir", "dir_path")
_TITLE_LENGTH = 100


class ToolCalls:
    """A request may repeat nothing of the call that it is about, so those under way are kept."""

    def __init__(self, cwd: str):
        self._cwd = cwd
        self._known: dict[str, dict[str, Any]] = {}

    def track(self, update: object) -> None:
        if isinstance(update, ToolCallStart | ToolCallProgress):
            self._known[update.tool_call_id] = self._fields(update)
            if update.status in ("completed", "failed"):
                del self._known[update.tool_call_id]

    def forget(self) -> None:
        self._known.clear()

    def read(
        self, call: ToolCallUpdate, options: list[PermissionOption], program: str, session: str
    ) -> PermissionRequest:
        """`program` and `session` are as the agent named them in the handshake."""
        call = ToolCallUpdate.model_construct(**self._fields(call))
        if program == gemini.NAME:
            warning = gemini.sandbox_warning(call, options, session)
            request = _request(gemini.with_input(call), self._cwd, warning is not None)
            return request._replace(body="\n\n".join(filter(None, (warning, request.body))))
        return _request(call, self._cwd, "codex" in program.lower() and _may_escalate(call))

    def _fields(self, call: ToolCallUpdate | ToolCallStart | ToolCallProgress) -> dict[str, Any]:
        given = {name: value for name, value in call if value is not None}
        return self._known.get(call.tool_call_id, {}) | given


def _may_escalate(call: ToolCallUpdate) -> bool:
    """Codex asks about a command that its sandbox would refuse, and its adapters do not say so."""
    given = call.raw_input if isinstance(call.raw_input, dict) else {}
    return any(given.get(key) for key in ("command", "url", "permissions"))


def _request(call: ToolCallUpdate, cwd: str, unsandboxed: bool) -> PermissionRequest:
    """A title is only the agent's account of a call, so no rule is matched against it."""
    kind, given = call.kind or "other", call.raw_input
    rest: dict[str, Any] = dict(given) if isinstance(given, dict) else {}
    rest |= {} if isinstance(given, dict | None) else {"input": given}
    tool_call = ToolCall(call.name or kind, rest, cwd, unsandboxed=unsandboxed)
    # Another kind's `command` might run anywhere, such as on a server.
    runs_here = kind in ("execute", *_READING, *_WRITING, *_REMOVING) or call.name == "Monitor"
    # With `args` or `env`, it is only a part of what would run.
    is_whole = not (rest.get("args") or rest.get("env"))
    if runs_here and is_whole and (command := actions.command_line(rest.get("command"))):
        del rest["command"]
        folder = next(filter(None, actions.pop_texts(rest, _FOLDER_KEYS)), "")
        tool_call = tool_call._replace(command=command, cwd=os.path.join(cwd, folder))
    if kind in (*_READING, *_WRITING, *_REMOVING):
        named = (each.path for each in (*(call.locations or ()), *_edits(call)))
        paths = [os.path.expanduser(path) for path in named]
        tool_call = tool_call._replace(
            access="reads" if kind in _READING else "writes",
            paths=paths,
            removed=[path for path in paths if _is_removed(call, path, cwd)],
        )
    elif call.locations and not tool_call.command:
        rest |= {"locations": [location.path for location in call.locations]}
    action = actions.action_of(tool_call)
    if kind in _REMOVING:
        action = action._replace(risk="high", deletes=action.writes)
    said = one_line(storable(call.title or ""))
    has_own_title = action.command or action.unsandboxed or action.deletes
    title = None if has_own_title else said[:_TITLE_LENGTH] or None
    is_shown = said in ("", title, one_line(action.command or ""))
    parts = ["" if is_shown else f"The agent says: {said}"]
    parts += (_content(part, cwd) for part in call.content or ())
    in_diffs = [text for edit in _edits(call) for text in (edit.old_text, edit.new_text) if text]
    unshown = {key: value for key, value in rest.items() if value not in in_diffs}
    return PermissionRequest(action, title, actions.body_of(parts, unshown))


def _is_removed(call: ToolCallUpdate, path: str, cwd: str) -> bool:
    """A diff may hold the whole file, or only the part that changes."""
    diffs = [diff for diff in _edits(call) if os.path.expanduser(diff.path) == path]
    edits = [deletions.Edit(diff.old_text, diff.new_text) for diff in diffs]
    is_marked = any((diff.field_meta or {}).get("kind") in _REMOVING for diff in diffs)
    return is_marked or deletions.empties(os.path.join(cwd, path), edits)


def _edits(call: ToolCallUpdate) -> list[FileEditToolCallContent]:
    return [part for part in call.content or () if isinstance(part, FileEditToolCallContent)]


def _lines(text: str | None) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _content(part: object, cwd: str) -> str:
    if isinstance(part, FileEditToolCallContent):
        path = part.path.removeprefix(f"{cwd}/")
        names = (os.devnull if part.old_text is None else path, path)
        return actions.diff_of(_lines(part.old_text), _lines(part.new_text), names)
    if isinstance(part, ContentToolCallContent) and isinstance(part.content, TextContentBlock):
        return part.content.text
    return ""
