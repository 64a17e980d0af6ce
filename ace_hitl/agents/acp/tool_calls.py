"""An ACP tool call as an action for policy, with all else about it for a person to read."""

import difflib
import json
import os
import shlex
from typing import Any, NamedTuple

from acp.schema import (
    ContentToolCallContent,
    FileEditToolCallContent,
    PermissionOption,
    TextContentBlock,
    ToolCallProgress,
    ToolCallStart,
    ToolCallUpdate,
)

from ace_hitl.agents import deletions, sandbox
from ace_hitl.agents.acp import gemini
from ace_hitl.agents.wording import fenced
from ace_hitl.model.text import one_line, storable
from ace_hitl.model.values import Action

_READING, _WRITING, _REMOVING = ("read", "search"), ("edit",), ("delete", "move")
_PATH_KEYS = ("path", "file_path", "notebook_path", "absolute_path", "dir_path")
_FOLDER_KEYS = ("cwd", "workdir", "dir_path")
_TITLE_LENGTH = 100


class Request(NamedTuple):
    """Without a `title`, the action makes one."""

    action: Action
    title: str | None
    body: str


class ToolCalls:
    """A request may repeat nothing of the call that it is about, so those under way are kept."""

    def __init__(self, cwd: str):
        self._cwd = cwd
        self._known: dict[str, dict[str, Any]] = {}

    def take(self, update: object) -> None:
        if isinstance(update, ToolCallStart | ToolCallProgress):
            self._known[update.tool_call_id] = self._fields(update)
            if update.status in ("completed", "failed"):
                del self._known[update.tool_call_id]

    def forget(self) -> None:
        self._known.clear()

    def read(
        self, call: ToolCallUpdate, options: list[PermissionOption], program: str, session: str
    ) -> Request:
        """`program` and `session` are as the agent named them in the handshake."""
        call = ToolCallUpdate.model_construct(**self._fields(call))
        if program == gemini.NAME:
            doubt = gemini.way_out_of_sandbox(call, options, session)
            request = _request(gemini.completed(call), self._cwd, doubt is not None)
            return request._replace(body="\n\n".join(filter(None, (doubt, request.body))))
        return _request(call, self._cwd, "codex" in program.lower() and _may_escalate(call))

    def _fields(self, call: ToolCallUpdate | ToolCallStart | ToolCallProgress) -> dict[str, Any]:
        given = {name: value for name, value in call if value is not None}
        return self._known.get(call.tool_call_id, {}) | given


def _may_escalate(call: ToolCallUpdate) -> bool:
    """Codex asks about a command that its sandbox would refuse, and its adapters do not say so."""
    given = call.raw_input if isinstance(call.raw_input, dict) else {}
    return any(given.get(key) for key in ("command", "url", "permissions"))


def _request(call: ToolCallUpdate, cwd: str, unsandboxed: bool) -> Request:
    """A title is only the agent's account of a call, so no rule is matched against it."""
    kind, given = call.kind or "other", call.raw_input
    rest: dict[str, Any] = dict(given) if isinstance(given, dict) else {}
    rest |= {} if isinstance(given, dict | None) else {"input": given}
    action = Action(tool=call.name or kind, cwd=cwd, risk="high" if kind in _REMOVING else "low")
    action = action._replace(unsandboxed=unsandboxed or sandbox.is_left_by(call.name, rest))
    # Another kind's `command` might run anywhere, such as on a server.
    runs_here = kind in ("execute", *_READING, *_WRITING, *_REMOVING) or call.name == "Monitor"
    if runs_here and (command := _command(rest)):
        folder = next(filter(None, _popped(rest, _FOLDER_KEYS)), "")
        action = action._replace(command=command, cwd=os.path.join(cwd, folder))
    if kind in _READING:
        action = action._replace(reads=_paths(call, rest))
    elif kind in (*_WRITING, *_REMOVING):
        writes = _paths(call, rest)
        deletes = (path for path in writes if _is_removed(call, path, rest, cwd))
        action = action._replace(writes=writes, deletes=tuple(deletes))
    elif call.locations and not action.command:
        rest |= {"locations": [location.path for location in call.locations]}
    said = one_line(storable(call.title or ""))
    has_own_title = action.command or action.unsandboxed or action.deletes
    title = None if has_own_title else said[:_TITLE_LENGTH] or None
    is_shown = said in ("", title, one_line(action.command or ""))
    parts = ["" if is_shown else f"The agent says: {said}"]
    parts += (_content(part, cwd) for part in call.content or ())
    in_diffs = [text for edit in _edits(call) for text in (edit.old_text, edit.new_text) if text]
    rest = {key: value for key, value in rest.items() if value not in in_diffs}
    parts += [fenced(json.dumps(rest, indent=2, ensure_ascii=False), "json")] if rest else []
    return Request(action, title, storable("\n\n".join(filter(None, parts))))


def _is_removed(call: ToolCallUpdate, path: str, rest: dict[str, Any], cwd: str) -> bool:
    """A diff may hold the whole file, or only the part that changes."""
    diffs = [diff for diff in _edits(call) if os.path.expanduser(diff.path) == path]
    kinds = (call.kind, *((diff.field_meta or {}).get("kind") for diff in diffs))
    accounts = ([deletions.Edit(d.old_text, d.new_text) for d in diffs], deletions.edits_in(rest))
    return any(kind in _REMOVING for kind in kinds) or any(
        deletions.empties(os.path.join(cwd, path), edits) for edits in accounts
    )


def _command(rest: dict[str, Any]) -> str | None:
    command = rest.get("command")
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        command = shlex.join(command)
    # With `args` or `env`, it is only a part of what would run.
    if not (isinstance(command, str) and command.strip()) or rest.get("args") or rest.get("env"):
        return None
    del rest["command"]
    return command


def _popped(rest: dict[str, Any], keys: tuple[str, ...]) -> list[str]:
    return [rest.pop(key) for key in keys if isinstance(rest.get(key), str)]


def _paths(call: ToolCallUpdate, rest: dict[str, Any]) -> tuple[str, ...]:
    named = [location.path for location in call.locations or ()]
    named += [*(edit.path for edit in _edits(call)), *_popped(rest, _PATH_KEYS)]
    return tuple(dict.fromkeys(os.path.expanduser(path) for path in named if path.strip()))


def _edits(call: ToolCallUpdate) -> list[FileEditToolCallContent]:
    return [part for part in call.content or () if isinstance(part, FileEditToolCallContent)]


def _lines(text: str | None) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _content(part: object, cwd: str) -> str:
    if isinstance(part, FileEditToolCallContent):
        path = part.path.removeprefix(f"{cwd}/")
        names = (os.devnull if part.old_text is None else path, path)
        old, new = _lines(part.old_text), _lines(part.new_text)
        lines = difflib.unified_diff(old, new, *names, lineterm="")
        return fenced("\n".join(lines), "diff")
    if isinstance(part, ContentToolCallContent) and isinstance(part.content, TextContentBlock):
        return part.content.text
    return ""
