"""Gemini CLI sends no input with a tool call, so policy would have nothing to judge."""

import re

from acp.schema import ContentToolCallContent, PermissionOption, TextContentBlock, ToolCallUpdate

NAME = "gemini-cli"
_SHELL = "run_shell_command"
# With a bracket in the folder or the description, it is unclear where the folder ends.
_PLACE = r"\[(?:in|current working directory) ([^\]\n]+)\](?: \([^\]]*\))?(?: \[background\])?"


def completed(call: ToolCallUpdate) -> ToolCallUpdate:
    """Its id begins with the tool's name. A shell call's title is its command, wherever its first
    text names the folder; older versions had both in the title."""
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


def widens_sandbox(call: ToolCallUpdate, options: list[PermissionOption]) -> bool:
    """Its only sign is that it does not offer to allow the command for the session."""
    is_shell = call.tool_call_id.startswith(f"{_SHELL}__")
    return is_shell and not any(option.kind == "allow_always" for option in options)
