"""Where a call of Codex's would run, and whether it would leave its sandbox.

It sends a hook only part of the call. An escalation with no justification comes as the bare
command. A `workdir` comes as `cwd` or not at all, by version, and never for a patch. The whole call
is by then at the end of the session's transcript.
"""

import json
import os
from contextlib import suppress
from typing import Any

from ace_hitl.agents import actions
from ace_hitl.agents.hooks.call import Call

_LEAVES_SANDBOX = "Codex does not say how far it would leave its sandbox. Take it to be wholly."
_NOT_FOUND = (
    "Codex does not say how far it would leave its sandbox, nor for sure in which folder it would "
    "run. Take it to be wholly, and anywhere."
)
_NO_TRANSCRIPT = (
    "Codex keeps no transcript of this session, so whether this would leave its sandbox cannot be "
    "told, nor for sure in which folder it would run. Take it that it would."
)
_PATCH = "Codex does not say which folder these paths start from. It may be any folder."
_PATCH_ELSEWHERE = "These paths start from a folder outside the session's."


def session_folder(call: Call) -> str:
    """By the transcript if it can, as a version may also start the hook in the `workdir`."""
    folder = call.start
    for record in actions.latest_records(call.text("transcript_path"), "turn_context"):
        match record:
            case {"type": "turn_context", "payload": {"cwd": str(cwd)}} if os.path.isabs(cwd):
                folder = cwd
    return folder


def place_of_command(call: Call, command: str) -> tuple[str, str | None]:
    """Its folder, and a warning if it leaves the sandbox or the folder is unknown."""
    if not os.path.isfile(call.text("transcript_path")):
        return call.cwd, _NO_TRANSCRIPT
    found = [each for each in _unanswered_calls(call) if each.get("cmd") == command]
    start, sent = os.path.realpath(session_folder(call)), os.path.realpath(call.cwd)
    folders = _folders(start, found)
    if sent != start:
        folders &= {sent}
    if len(folders) != 1:
        return call.cwd, _NOT_FOUND
    # A description is a justification, or a host on the network.
    leaves = call.argument("description") or any(
        actions.leaves_sandbox(None, each) for each in found
    )
    return folders.pop(), _LEAVES_SANDBOX if leaves else None


def place_of_patch(call: Call, patch: str) -> tuple[str, str | None]:
    """The same, for a patch with relative paths. It may follow `cd ELSEWHERE &&`."""
    if not os.path.isfile(call.text("transcript_path")):
        return call.cwd, _NO_TRANSCRIPT
    found = [each for each in _unanswered_calls(call) if patch.strip() in str(each.get("cmd"))]
    start = os.path.realpath(session_folder(call))
    folders = _folders(start, found)
    if len(folders) != 1 or not all(map(_is_only_a_patch, found)):
        return call.cwd, _PATCH
    folder = folders.pop()
    return folder, None if f"{folder}/".startswith(f"{start}/") else _PATCH_ELSEWHERE


def _is_only_a_patch(arguments: dict[str, Any]) -> bool:
    return str(arguments["cmd"]).lstrip().startswith(("apply_patch", "*** Begin Patch"))


def _folders(start: str, calls: list[dict[str, Any]]) -> set[str]:
    """A `..` after a link may lead to two places."""
    given = (os.path.expanduser(str(each.get("workdir") or "")) for each in calls)
    joined = [os.path.join(start, folder) for folder in given]
    return {os.path.realpath(folder) for folder in (*joined, *map(os.path.normpath, joined))}


def _unanswered_calls(call: Call) -> list[dict[str, Any]]:
    """The arguments of each. A tool that takes one text has that as its `cmd`."""
    calls: dict[str, dict[str, Any]] = {}
    for record in actions.latest_records(call.text("transcript_path"), "call_id"):
        with suppress(ValueError, LookupError, TypeError):
            item = record["payload"]
            if item["type"] == "function_call":
                calls[item["call_id"]] = dict(json.loads(item["arguments"]))
            elif item["type"] == "custom_tool_call":
                calls[item["call_id"]] = {"cmd": item["input"]}
            elif item["type"] in ("function_call_output", "custom_tool_call_output"):
                calls.pop(item["call_id"], None)
    return [*calls.values()]
