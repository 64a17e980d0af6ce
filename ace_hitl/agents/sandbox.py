"""Tells from a tool call's arguments that it asks for more than its host's sandbox gives."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ace_hitl.model.text import MAX_FILE_BYTES

# Claude Code's, then Gemini CLI's and Codex's, also as their ACP adapters pass them on.
_FLAGS = (
    "dangerouslyDisableSandbox",
    "additional_permissions",
    "additionalPermissions",
    "network_approval_context",
)
_TOOLS = ("SandboxNetworkAccess", "request_permissions")


def is_left_by(tool: str | None, arguments: Mapping[str, object]) -> bool:
    return bool(
        tool in _TOOLS
        or any(arguments.get(flag) for flag in _FLAGS)
        or arguments.get("sandbox_permissions") not in (None, "use_default")
        # A web search has this argument too, as a filter.
        or (arguments.get("command") and arguments.get("allowed_domains"))
    )


def latest_records(transcript: str, key: str) -> Iterator[Any]:
    """Those with `key` near the end of a host's transcript, where a call is whole."""
    if not os.path.isfile(transcript):
        return
    with suppress(OSError), open(transcript, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - MAX_FILE_BYTES))
        for line in (line for line in file if f'"{key}"'.encode() in line):
            with suppress(ValueError):
                yield json.loads(line)
