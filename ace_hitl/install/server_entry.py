"""Our MCP server among a host's, and the settings that let its tools run without a prompt."""

import re
import shlex
from typing import Any

from ace_hitl.install.document import Document
from ace_hitl.install.hosts import CLAUDE, PROGRAM, Host, Keys
from ace_hitl.install.json_document import JsonDocument
from ace_hitl.model.upkeep import HookState

# These options are the user's to choose. The operator's tools would let an agent answer itself.
_ARGUMENTS = re.compile(r"mcp( --tools[ =](default|intercom)| --longest-call[ =]\S+)*")
# Claude Code keeps these in its settings, apart from the server.
_ALLOW = (("permissions", "allow"), f"mcp__{PROGRAM}")
_APPROVE = (("enabledMcpjsonServers",), PROGRAM)
_WAS_FLAT = "was flat"


def state_of(document: Document, host: Host) -> HookState:
    entry = document.get((host.servers_key, PROGRAM), dict)
    if not entry:
        return "not-installed"
    runs_us = entry.get("command") == PROGRAM and _has_good_arguments(entry)
    return "installed" if runs_us else "outdated"


def _has_good_arguments(entry: dict[str, Any]) -> bool:
    given = entry.get("args")
    return isinstance(given, list) and bool(_ARGUMENTS.fullmatch(" ".join(map(str, given))))


def replaced_command(document: Document, host: Host) -> str | None:
    """The command line that `install` would replace."""
    if state_of(document, host) != "outdated":
        return None
    entry = document.get((host.servers_key, PROGRAM), dict)
    given = entry.get("args")
    words = [entry.get("command"), *(given if isinstance(given, list) else [given])]
    return shlex.join(str(word) for word in words if word is not None)


def users_keys(document: Document, host: Host) -> list[str]:
    """Those of our server that `install` never writes, or that hold more than it writes."""
    ours = {"command", "args", "type", *host.server_options}
    entry = document.get((host.servers_key, PROGRAM), dict)
    added = [key for key, value in entry.items() if key not in ours and value not in ({}, [])]
    options = host.server_options.items()
    return added + [key for key, value in options if _has_more(entry.get(key), value)]


def _has_more(there: object, ours: object) -> bool:
    if isinstance(ours, dict) and isinstance(there, dict):
        return any(ours.get(name) != value for name, value in there.items())
    if isinstance(ours, list) and isinstance(there, list):
        return any(item not in ours for item in there)
    return False


def install(document: Document, host: Host) -> None:
    keys = (host.servers_key, PROGRAM)
    wanted = {"command": PROGRAM, "args": ["mcp"], **host.server_options}
    if PROGRAM not in document.get(keys[:1], dict):
        document.set(keys, wanted)
    entry = document.get(keys, dict)
    if entry.get("command") != PROGRAM:
        document.set((*keys, "command"), PROGRAM)
    if not _has_good_arguments(entry):
        document.set((*keys, "args"), ["mcp"])
    for key, value in host.server_options.items():
        if isinstance(value, list):
            there = document.get((*keys, key), list)
            if lacking := [item for item in value if item not in there]:
                document.set((*keys, key), there + lacking)
        elif key not in entry:
            document.set((*keys, key), value)
        elif isinstance(value, dict):
            document.supply((*keys, key), value)


def uninstall(document: Document, host: Host, spare: list[Keys]) -> None:
    if PROGRAM in document.get((host.servers_key,), dict) and not users_keys(document, host):
        document.discard((host.servers_key, PROGRAM), spare)


def flat_servers(document: Document) -> list[str]:
    """Those at the top level of `.mcp.json`, as a plugin's may be. Claude Code looks there only in
    a plugin, and only while the file has no `mcpServers`."""
    is_flat = document.path.endswith(f"/{CLAUDE.server_file}")
    if not is_flat or {*document.get((CLAUDE.servers_key,), dict)} - {PROGRAM}:
        return []
    entries = ((name, each) for name, each in document.value.items() if isinstance(each, dict))
    servers = [
        name for name, each in entries if isinstance(each.get("command") or each.get("url"), str)
    ]
    return [name for name in servers if name not in document.get((CLAUDE.servers_key,), dict)]


def nest(document: Document, spare: list[Keys]) -> None:
    """Into the one shape that serves a project as well as a plugin."""
    for name in flat_servers(document):
        assert isinstance(document, JsonDocument)
        document.move((name,), (CLAUDE.servers_key, name), spare)
        spare.append((_WAS_FLAT, name))


def flatten(document: Document, spare: list[Keys]) -> None:
    """Undoes `nest`, unless a server has been added that needs this shape."""
    moved = {keys[1] for keys in spare if keys[:1] == (_WAS_FLAT,)}
    names = [*document.get((CLAUDE.servers_key,), dict)] if moved else []
    if (
        isinstance(document, JsonDocument)
        and moved >= {*names}
        and moved.isdisjoint(document.value)
    ):
        for name in names:
            document.move((CLAUDE.servers_key, name), (name,), spare)


def permit(settings: Document, *, in_project: bool) -> None:
    for keys, item in (_ALLOW, _APPROVE) if in_project else (_ALLOW,):
        if item not in (there := settings.get(keys, list)):
            settings.set((*keys, len(there)), item)


def permits_in(settings: Document) -> list[Keys]:
    return [(*keys, item) for keys, item in (_ALLOW, _APPROVE) if item in settings.get(keys, list)]


def revoke(settings: Document, spare: list[Keys], *, in_project: bool) -> None:
    for keys, item in (_ALLOW, _APPROVE) if in_project else (_ALLOW,):
        if (*keys, item) in spare:
            spare.remove((*keys, item))
            continue
        while item in (there := settings.get(keys, list)):
            settings.discard((*keys, there.index(item)), spare)
