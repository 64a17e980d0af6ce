"""Tells from a tool call's arguments that it asks for more than its host's sandbox gives."""

from collections.abc import Mapping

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
