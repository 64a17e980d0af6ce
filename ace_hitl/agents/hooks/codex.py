"""Whether a prompt of Codex's would leave its sandbox. It sends a hook only part of the call.

An escalation with no justification comes as the bare command, and a patch behind `cd ELSEWHERE &&`
with the session's folder. The whole call is by then at the end of the session's transcript.
"""

import json
import os
from contextlib import suppress
from typing import Any

from ace_hitl.agents import sandbox
from ace_hitl.agents.hooks.call import Call
from ace_hitl.model.values import Action

_COMMAND = "Codex does not say how far it would leave its sandbox. Take it to be wholly."
_NO_TRANSCRIPT = (
    "Codex keeps no transcript of this session, so whether this would leave its sandbox cannot be "
    "told. Take it that it would."
)
_PATCH = "Codex does not say which folder these paths start from. It may be any folder."


def way_out_of_sandbox(call: Call, action: Action, given: dict[str, Any]) -> str | None:
    """What to tell the person, if the call leaves it or cannot be found in its transcript."""
    is_patch = action.tool == "apply_patch" and not all(map(os.path.isabs, action.writes))
    is_prompt = (call.host, call.event) == ("codex", "PermissionRequest")
    if not (is_prompt and (action.command or is_patch)):
        return None
    if action.command and given.get("description"):  # A justification, or a host on the network.
        return _COMMAND
    if not os.path.isfile(transcript := call.text("transcript_path")):
        return _NO_TRANSCRIPT
    text, calls = action.command or given["command"].strip(), _unanswered_calls(transcript)
    if is_patch:
        found = [each for each in calls if text in str(each.get("cmd"))]
        return None if found and all(_starts_in(call.cwd, each) for each in found) else _PATCH
    found = [each for each in calls if each.get("cmd") == text]
    stays = found and not any(sandbox.is_left_by(None, each) for each in found)
    return None if stays else _COMMAND


def _starts_in(folder: str, arguments: dict[str, Any]) -> bool:
    is_direct = str(arguments["cmd"]).lstrip().startswith(("apply_patch", "*** Begin Patch"))
    return is_direct and arguments.get("workdir") in (None, "", ".", folder)


def _unanswered_calls(transcript: str) -> list[dict[str, Any]]:
    """The arguments of each. A tool that takes one text has that as its `cmd`."""
    calls: dict[str, dict[str, Any]] = {}
    for record in sandbox.latest_records(transcript, "call_id"):
        with suppress(ValueError, LookupError, TypeError):
            item = record["payload"]
            if item["type"] == "function_call":
                calls[item["call_id"]] = dict(json.loads(item["arguments"]))
            elif item["type"] == "custom_tool_call":
                calls[item["call_id"]] = {"cmd": item["input"]}
            elif item["type"] in ("function_call_output", "custom_tool_call_output"):
                calls.pop(item["call_id"], None)
    return [*calls.values()]
