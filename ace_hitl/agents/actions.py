"""A tool call as an action for policy, and all else about it as Markdown for a person.

Hooks and ACP each translate their host's JSON into a `ToolCall`. The rest is decided here.
"""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from ace_hitl.agents import deletions
from ace_hitl.model.text import MAX_FILE_BYTES, storable
from ace_hitl.model.values import Action

_PATH_KEYS = ("file_path", "notebook_path", "path", "absolute_path", "dir_path")
# Claude Code's, then Gemini CLI's and Codex's, also as their ACP adapters pass them on.
_SANDBOX_FLAGS = (
    "dangerouslyDisableSandbox",
    "additional_permissions",
    "additionalPermissions",
    "network_approval_context",
)
_SANDBOX_TOOLS = ("SandboxNetworkAccess", "request_permissions")


class ToolCall(NamedTuple):
    """`paths` are those that the host names outside the arguments, and `removed` those of them
    that it is known to delete. `arguments` loses each one that the action shows."""

    tool: str
    arguments: dict[str, Any]
    cwd: str
    access: Literal["reads", "writes"] | None = None
    command: str | None = None
    paths: Sequence[str] = ()
    removed: Sequence[str] = ()
    unsandboxed: bool = False


class PermissionRequest(NamedTuple):
    """Without a `title`, the action makes one."""

    action: Action
    title: str | None
    body: str


def action_of(call: ToolCall) -> Action:
    given = call.arguments
    whole = {**given, "command": call.command} if call.command else given
    action = Action(
        call.command,
        tool=call.tool,
        cwd=call.cwd,
        unsandboxed=call.unsandboxed or leaves_sandbox(call.tool, whole),
    )
    if not call.access:
        return action
    named = (*map(os.path.expanduser, pop_texts(given, _PATH_KEYS)), *call.paths)
    paths = tuple(dict.fromkeys(filter(None, named)))
    if call.access == "reads":
        return action._replace(reads=paths)
    edits = deletions.edits_in(given)
    deletes = (
        path
        for path in paths
        if path in call.removed or deletions.empties(os.path.join(call.cwd, path), edits)
    )
    return action._replace(writes=paths, deletes=tuple(deletes))


def command_line(given: object) -> str | None:
    if isinstance(given, list) and all(isinstance(word, str) for word in given):
        given = shlex.join(given)
    return given if isinstance(given, str) and given.strip() else None


def pop_texts(arguments: dict[str, Any], keys: Iterable[str]) -> list[str]:
    return [arguments.pop(key) for key in keys if isinstance(arguments.get(key), str)]


def fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def body_of(parts: Iterable[str | None], unshown: Mapping[str, object]) -> str:
    """It ends with each argument that neither the action nor a part shows."""
    rest = fenced(json.dumps(unshown, indent=2, ensure_ascii=False), "json") if unshown else ""
    return storable("\n\n".join(filter(None, (*parts, rest))))


def diff_of(old: list[str], new: list[str], names: tuple[str, str] | None = None) -> str:
    """Without `names`, the lines are a fragment of a file: all are shown, and with no header."""
    import difflib

    if names:
        lines = [*difflib.unified_diff(old, new, *names, lineterm="")]
    else:
        lines = [*difflib.unified_diff(old, new, n=len(old), lineterm="")][3:]
    return fenced("\n".join(lines), "diff")


def leaves_sandbox(tool: str | None, arguments: Mapping[str, object]) -> bool:
    return bool(
        tool in _SANDBOX_TOOLS
        or any(arguments.get(flag) for flag in _SANDBOX_FLAGS)
        or arguments.get("sandbox_permissions") not in (None, "use_default")
        # A web search has this argument too, as a filter.
        or (arguments.get("command") and arguments.get("allowed_domains"))
    )


def latest_records(transcript: str, key: str) -> Iterator[Any]:
    """The records that have `key`, near the end of a host's transcript, which has calls in full."""
    if not os.path.isfile(transcript):
        return
    with suppress(OSError), open(transcript, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - MAX_FILE_BYTES))
        for line in (line for line in file if f'"{key}"'.encode() in line):
            with suppress(ValueError):
                yield json.loads(line)
