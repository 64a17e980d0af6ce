"""What only a server does. None of this is public.

A server acts for callers elsewhere, on many threads. So its own session, pane and name are not
theirs, it never becomes another user, and it runs and reads nothing that they choose.
"""

import os
from collections import defaultdict
from collections.abc import Callable

from ace_hitl.alerts.buttons import verified
from ace_hitl.api.hitl import Hitl
from ace_hitl.model.errors import HitlError, NotPermittedError, StorageError
from ace_hitl.model.floods import FORGED_LINKS, Limiters, Quota, RateLimiter
from ace_hitl.model.mail import checked_name
from ace_hitl.model.team import DEFAULT_PROJECT
from ace_hitl.model.values import Event
from ace_hitl.model.wire import Origin
from ace_hitl.server import log_watcher
from ace_hitl.server.http.hitl import Backlog, ServedHitl, operation_of
from ace_hitl.server.sign_ins import FileSignIns, SignIn, SignIns, TeamSignIns
from ace_hitl.system import keys, privileges
from ace_hitl.workspace.team import Authenticated, Team
from ace_hitl.workspace.verbs import require_role
from ace_hitl.workspace.workspace import SESSION_VARIABLES, Caller, Workspace

_OWN_VARIABLES = (
    *SESSION_VARIABLES,
    "GEMINI_CLI",
    "ACE_HITL_AGENT",
    "ACE_PROVIDER",
    "ACE_HITL_URL",
)

__all__ = ["Authenticated", "Service", "SignIn", "Team", "stay_the_same_user"]
stay_the_same_user = privileges.stay_the_same_user


class Service:
    """Making one changes the whole process. With a `database`, it serves a team, whose every caller
    needs a token of its own."""

    def __init__(
        self, directory: str | None, warn: Callable[[str], None], database: str | None = None
    ):
        for name in _OWN_VARIABLES:
            os.environ.pop(name, None)
        os.environ["ACE_HITL_PROVIDER"] = "local"
        privileges.stay_the_same_user()
        self.warn, self._limiters = warn, defaultdict[str | None, Limiters](Limiters)
        self._forged_links = RateLimiter(FORGED_LINKS)
        local = Hitl(directory, face="http", on_warning=warn)._workspace
        self.own = ServedHitl._of(local.derive(caller=self._served(Caller.local("http"), None)))
        self.allows_http = local.settings.allow_http
        self.team = None if database is None else Team(database, local)
        if self.team:
            os.environ.pop(keys.TOKEN.variable, None)  # It is some client's.
        else:
            self.own.change_mark()  # Refused if the log is another user's.
            self.own.counts(scope="current")

    @property
    def directory(self) -> str:
        """Git may have removed the one where it was started, and the project is still served."""
        local = self.own._workspace
        if os.path.isdir(directory := local.current_directory()) or self.team:
            return directory
        if os.path.isdir(main := local.project_checkout.main().top):
            return main
        raise StorageError(f"{directory} is gone. Start the server again where the project is now.")

    def own_token(self) -> str:
        """The one token of a server on files."""
        return keys.load(keys.TOKEN, self.warn)

    def metrics_token(self) -> str | None:
        is_set = os.environ.get(keys.METRICS_TOKEN.variable)
        return keys.load(keys.METRICS_TOKEN, self.warn) if is_set else None

    def require_operator(self, auth: Authenticated | None) -> None:
        """For what tells of a whole project."""
        require_role(auth.member.role if auth else None, "operator")

    def require_ready(self) -> None:
        if self.team:
            self.team.require_ready()

    def sign_ins(self, token: str) -> SignIns:
        """`token` is the one of a server on files."""
        return TeamSignIns(self.team) if self.team else FileSignIns(token, self.warn)

    def backlogs(self, project: str | None) -> dict[str, Backlog]:
        """With no `project`, of each."""
        if not self.team:
            return {DEFAULT_PROJECT: self.open("http", None, lambda _: None).backlog()}
        from ace_hitl.store.postgres import accounts

        names = (each.name for each in accounts.projects(self.team.database, project))
        return {name: self.open_project(name, "http", lambda _: None).backlog() for name in names}

    def open_project(self, name: str, face: str, warn: Callable[[str], None]) -> ServedHitl:
        """For the server's own listings."""
        assert self.team
        caller = self._served(Caller.local(face), name)
        return ServedHitl._of(self.team.open_project(name, caller, warn))

    def open(
        self,
        face: str,
        session: str | None,
        warn: Callable[[str], None],
        auth: Authenticated | None = None,
        *,
        key: str | None = None,
        origin: Origin | None = None,
    ) -> ServedHitl:
        """For one request. Sent again under the same `key`, it changes nothing more."""
        if self.team and not auth:
            raise NotPermittedError("This needs a token.", code="unauthorized")
        member = auth.member if auth else None
        caller = Caller(member.name, face, role=member.role) if member else Caller.local(face)
        caller = caller._replace(
            session=session and checked_name(session, "session's id"),
            operation=None if key is None else operation_of(caller.user, key),
            origin=origin,
        )
        caller = self._served(caller, auth.project.name if auth else None)
        if self.team and auth:
            return ServedHitl._of(self.team.workspace(auth.project, caller, warn))
        return ServedHitl._of(Workspace(self.directory, caller, warn))

    def open_for_client(
        self, auth: Authenticated | None, origin: Origin, warn: Callable[[str], None]
    ) -> ServedHitl:
        key = origin.operation
        return self.open(origin.face, origin.session, warn, auth, key=key, origin=origin)

    def _served(self, caller: Caller, project: str | None) -> Caller:
        limiters, is_client = self._limiters[project], caller.origin is not None
        quota = Quota(limiters, caller.user, caller.session, is_client=is_client)
        return caller._replace(quota=quota)

    def press(self, link: str, address: str) -> Event:
        """For a caller with no token, who is told nothing of this machine until the signature
        holds. A true link always passes, so that a forger locks nobody out."""
        try:
            press = verified(self.own._workspace, self.team, link)
        except HitlError as error:
            if error.code != "expired_link":
                self._forged_links.admit(address)
            if isinstance(error, StorageError):
                raise StorageError(
                    "Links cannot be checked. Answer on the page, and run: ace-hitl doctor"
                ) from None
            raise
        return press()

    def watch(self, on_steps: Callable[[list[str]], None]) -> None:
        """From now on all waits share one watcher, on whose thread `on_steps` gets each id
        that had a step."""
        if self.team:
            self.team.serve()
        else:
            log_watcher.start(self.own._workspace, on_steps)
