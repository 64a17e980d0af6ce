"""Gemini CLI sends no input with a tool call, so policy would have nothing to judge."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path

from acp.schema import ContentToolCallContent, PermissionOption, TextContentBlock, ToolCallUpdate

from ace_hitl.agents import actions

NAME = "gemini-cli"
_SHELL = "run_shell_command"
_LEAVES = "Gemini CLI does not say how far it would leave its sandbox. Take it to be wholly."
_NOT_FOUND = (
    "This call is not in Gemini CLI's transcript, so whether it would leave its sandbox cannot be "
    "told. Take it that it would."
)
# With a bracket in the folder or the description, it is unclear where the folder ends.
_PLACE = r"\[(?:in|current working directory) ([^\]\n]+)\](?: \([^\]]*\))?(?: \[background\])?"


def with_input(call: ToolCallUpdate) -> ToolCallUpdate:
    """Recovers the tool's name and input. The call's id begins with the name. A shell call's title
    is its command, if its first text names the folder; older versions had both in the title."""
    tool = (call.field_meta or {}).get(NAME, {}).get("mcp")
    if isinstance(tool, dict):
        return call.model_copy(update={"name": f"mcp__{tool['server_name']}__{tool['tool_name']}"})
    if not call.tool_call_id.startswith(f"{_SHELL}__") or call.raw_input:
        return call
    match call.content:
        case [ContentToolCallContent(content=TextContentBlock(text=text))]:
            if place := re.fullmatch(_PLACE, text):
                given = {"command": call.title, "cwd": place[1]}
                return call.model_copy(update={"name": _SHELL, "raw_input": given})
    return call


def sandbox_warning(
    call: ToolCallUpdate, options: list[PermissionOption], session: str
) -> str | None:
    """What to tell the person, if a command leaves the sandbox or is not in the transcript.

    Gemini does not offer to allow such a command for the session, unless it has a warning of its
    own about it, as for a build after an edit of the build file. Then only its arguments tell.
    """
    if not call.tool_call_id.startswith(f"{_SHELL}__"):
        return None
    if not any(option.kind == "allow_always" for option in options):
        return _LEAVES
    if not (found := _arguments_of(call.tool_call_id, session)):
        return _NOT_FOUND
    return _LEAVES if any(actions.leaves_sandbox(_SHELL, each) for each in found) else None


def _arguments_of(call_id: str, session: str) -> list[dict[str, object]]:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    found = []
    for path in home.glob(f".gemini/tmp/*/chats/session-*-{glob.escape(session[:8])}.jsonl"):
        for record in actions.latest_records(str(path), "toolCalls"):
            with suppress(ValueError, LookupError, TypeError):
                found += [dict(c["args"]) for c in record["toolCalls"] if c["id"] == call_id]
    return found
