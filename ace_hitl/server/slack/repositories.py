"""The repositories that a bridge serves."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable

from ace_hitl.model.errors import ConflictError, HitlError, InvalidInputError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.sessions import NamedWorkspace
from ace_hitl.server.http.service import Service
from ace_hitl.server.slack.hitl import SlackHitl
from ace_hitl.server.slack.ledger import Database, Ledger
from ace_hitl.system.worktrees import checkout_of

__all__ = ["Ledger", "Repository", "claim"]


class Repository:
    """Making one takes its lock. `top` is its main checkout, and `key` a short name for that."""

    def __init__(self, top: str, workspaces: list[NamedWorkspace], warn: Callable[[str], None]):
        self.top, self.key = top, hex_of(ascii(top))[:8]
        self.workspaces, self._warn = workspaces, warn
        Service(top, warn)  # The bridge too acts for others, on many threads.
        hitl = self.hitl()
        database = Database(hitl._workspace)
        self.workspace_of = hitl.workspace_finder(workspaces)
        channels = dict.fromkeys(str(each.channel) for each in workspaces)
        self.ledgers = {channel: Ledger(database, channel) for channel in channels}

    def hitl(self, person: str | None = None) -> SlackHitl:
        """With the settings as they are now."""
        return SlackHitl(self.top, person, self._warn)

    def hitl_for(self, workspace: NamedWorkspace, person: str) -> SlackHitl:
        """For a command, which may name any workspace."""
        return SlackHitl(workspace.path, person, self._warn)


def claim(workspaces: Iterable[NamedWorkspace], warn: Callable[[str], None]) -> list[Repository]:
    """One that cannot be opened is left out, with a warning. One that has a bridge is an error."""
    by_top, faults, found = defaultdict[str, list[NamedWorkspace]](list), [], []
    for each in workspaces:
        if os.path.isdir(each.path):
            by_top[checkout_of(each.path).main().top].append(each)
        else:
            faults.append(f"Workspace '{each.name}' is left out: {each.path} is not a folder.")
    for top, named in by_top.items():
        try:
            found.append(Repository(top, named, warn))
        except ConflictError:
            raise
        except HitlError as error:
            faults.append(f"Workspace '{named[0].name}' is left out: {error}")
    if not found:
        raise InvalidInputError(
            "\n".join(faults)
            or "No channel is set. In ~/.ace/hitl/config.yml, set slack_channel to a channel's "
            "id, or give one of the workspaces a channel.",
            code="invalid_settings",
        )
    for fault in faults:
        warn(fault)
    return found
