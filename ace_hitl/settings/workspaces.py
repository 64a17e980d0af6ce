"""The setting `workspaces`: where a remote face may start an agent, and in which channel."""

import os
import re

from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.sessions import NamedWorkspace
from ace_hitl.settings.loading import Entry, entries
from ace_hitl.system.worktrees import checkout_of
from ace_hitl.workspace.workspace import Workspace

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,31}"
NAME_RULE = "named with up to 32 letters, digits, dots, dashes and underscores"
_CHANNEL = r"[CGD][A-Z0-9]{2,}"
_CHANNEL_RULE = "a channel's id, such as C0123ABCD. Slack shows it at the foot of its details."
_NO_DIRECT_MESSAGE = (
    "a channel's id, not a direct message's, where Slack tells an app of no mention. "
    "Use a private channel."
)
_PLACE_RULE = "a folder, or {path: FOLDER, channel: ID}"


def every(workspace: Workspace) -> list[NamedWorkspace]:
    found: dict[str, NamedWorkspace] = {}
    for entry in entries(workspace, "workspaces"):
        for name, value in entry.value.items():
            found.setdefault(name, _read(workspace, entry, name, value))
    return list(found.values())


def find(workspace: Workspace, name: str) -> NamedWorkspace:
    known = {each.name: each for each in every(workspace)}
    if not (named := known.get(name.strip())):
        raise NotFoundError(
            f"No workspace is named '{name}'. The setting `workspaces` has: "
            f"{', '.join(known) or 'none'}"
        )
    if not os.path.isdir(named.path):
        raise NotFoundError(f"Workspace '{named.name}' is {named.path}, which is not a folder.")
    return named


def channel_in(entry: Entry, value: object, part: str | None = None) -> str:
    if not (isinstance(value, str) and re.fullmatch(_CHANNEL, value.strip())):
        raise entry.refusal(_CHANNEL_RULE, part)
    if value.strip().startswith("D"):
        raise entry.refusal(_NO_DIRECT_MESSAGE, part)
    return value.strip()


def _read(workspace: Workspace, entry: Entry, name: str, value: object) -> NamedWorkspace:
    if not re.fullmatch(NAME, name):
        raise entry.refusal(NAME_RULE, name)
    fields = value if isinstance(value, dict) else {"path": value}
    written, channel = fields.get("path"), fields.get("channel")
    if {*fields} - {"path", "channel"} or not isinstance(written, str) or "\0" in written:
        raise entry.refusal(_PLACE_RULE, name)
    if not written.strip():
        raise entry.refusal(_PLACE_RULE, name)
    path = os.path.realpath(os.path.join(entry.folder, os.path.expanduser(written.strip())))
    return NamedWorkspace(
        name,
        path,
        channel_in(entry, channel, f"{name}.channel") if channel else None,
        here=os.path.isdir(path) and checkout_of(path).main() == workspace.checkout.main(),
    )
