"""What only a server does. None of this is public.

A server acts for callers elsewhere, on many threads. So its own session, pane and name are not
theirs, it never becomes another user, and it runs and reads nothing that they choose.
"""

import os
from collections.abc import Callable

from ace_hitl.api import Hitl
from ace_hitl.api.served.caller import Caller, Gauges
from ace_hitl.host import credentials, lookout, privileges
from ace_hitl.host.alerts import links
from ace_hitl.host.alerts.desk import Desk
from ace_hitl.host.team import Pass, Team
from ace_hitl.host.workspace import SESSION_VARIABLES, Workspace
from ace_hitl.model.errors import HitlError, NotPermittedError, StorageError
from ace_hitl.model.floods import FORGED_LINKS, Gauge
from ace_hitl.model.ids import hex_of
from ace_hitl.model.mail import checked_name
from ace_hitl.model.values import Event
from ace_hitl.model.wire import Origin

_OWN_VARIABLES = (
    *SESSION_VARIABLES,
    "GEMINI_CLI",
    "ACE_HITL_AGENT",
    "ACE_PROVIDER",
    "ACE_HITL_URL",
)

__all__ = ["Pass", "Service", "stay_the_same_user"]
stay_the_same_user = privileges.stay_the_same_user


class Service:
    """Making one changes the whole process. With a `database`, it serves a team, whose every caller
    needs a pass."""

    def __init__(
        self, directory: str | None, warn: Callable[[str], None], database: str | None = None
    ):
        for name in _OWN_VARIABLES:
            os.environ.pop(name, None)
        os.environ["ACE_HITL_PROVIDER"] = "local"
        privileges.stay_the_same_user()
        self.warn, self._gauges = warn, Gauges()
        self._forged_links = Gauge(FORGED_LINKS)
        local = Hitl(directory, face="http", on_warning=warn)._workspace
        self.own, self.directory = Caller(local, self._gauges), local.directory
        self.team = None if database is None else Team(database, local)
        if not self.team:
            self.own.change_mark()  # Refused if the log is another user's.
            self.own.counts(scope="current")

    def own_token(self) -> str:
        """The one token of a server on files."""
        return credentials.load(credentials.TOKEN, self.warn)

    def open(
        self, face: str, session: str | None, warn: Callable[[str], None], held: Pass | None = None
    ) -> Caller:
        if not self.team:
            workspace = Workspace(self.directory, face, None, warn)
        elif held:
            workspace = self.team.workspace(held.project, held.member, face, warn)
        else:
            raise NotPermittedError("This needs a token.", code="unauthorized")
        workspace.session = session and checked_name(session, "session's id")
        return Caller(workspace, self._gauges)

    def open_for_client(
        self, held: Pass | None, origin: Origin, warn: Callable[[str], None]
    ) -> Caller:
        caller = self.open(origin.face, origin.session, warn, held)
        workspace = caller._workspace
        workspace.origin, workspace.receipts = origin, []
        # Under its owner's name, so that no token can pass for another by repeating its id.
        workspace.operation = hex_of(f"{workspace.user}\n{origin.operation}")[:32]
        return caller

    def press(self, link: str, address: str) -> Event:
        """For a caller with no token, who is told nothing of this machine until the signature
        holds. A true link always passes, so that a forger locks nobody out."""
        try:
            links.verify(Desk(self.own._workspace), link)
        except HitlError as error:
            if error.code != "expired_link":
                self._forged_links.admit(address)
            if isinstance(error, StorageError):
                raise StorageError(
                    "Links cannot be checked. Answer on the page, and run: ace-hitl doctor"
                ) from None
            raise
        return self.open("web", None, self.warn).notifications.act(link)

    def watch(self, on_steps: Callable[[list[str]], None]) -> None:
        """From now on all waits share one watcher, on whose thread `on_steps` hears of each id
        that had a step."""
        if self.team:
            self.team.serve()
        else:
            lookout.start(self.own._workspace, on_steps)
