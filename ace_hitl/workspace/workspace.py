"""Who is calling, from which worktree, under which settings, and with which stores."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from ace_hitl.model.errors import InvalidInputError, NotFoundError, UnsupportedOperationError
from ace_hitl.model.record import Call, Role, is_elsewhere
from ace_hitl.model.values import Changes
from ace_hitl.settings import loading
from ace_hitl.store.files import disk
from ace_hitl.store.files.audit import AuditLog
from ace_hitl.system.privileges import caller_uid
from ace_hitl.system.worktrees import Checkout, checkout_of
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.stores import Stores, WorktreeStores

if TYPE_CHECKING:
    from ace_hitl.lifecycle.core import Lifecycle
    from ace_hitl.lifecycle.judging import Rules
    from ace_hitl.model.floods import Quota
    from ace_hitl.model.mail import Receipt
    from ace_hitl.model.wire import Origin
    from ace_hitl.store.protocol import Progress
    from ace_hitl.workspace.client import Server

SCOPES = ("current", "all")
SESSION_VARIABLES = (
    "ACE_AGENT_SESSION_ID",
    "ACE_SESSION_ID",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_SESSION_ID",
)


def agent_session() -> str | None:
    return next(filter(None, map(os.environ.get, SESSION_VARIABLES)), None)


class Caller(NamedTuple):
    """Who is calling.

    A `role` is that of a team's token, which `user` owns. With an `operation`, all calls have that
    id, so that doing the same again changes nothing. A client's `origin` stands in for the facts of
    the server's own process. `aliases` are the user's other names among approvers. Each request to
    a server has a `quota`, and no other call has.
    """

    user: str
    face: str
    session: str | None = None
    role: Role | None = None
    operation: str | None = None
    origin: "Origin | None" = None
    aliases: tuple[str, ...] = ()
    quota: "Quota | None" = None

    @classmethod
    def local(cls, face: str, session: str | None = None) -> "Caller":
        """The user who runs this process."""
        return cls(disk.user_name(caller_uid()), face, session)

    @property
    def is_served(self) -> bool:
        """Whether a server acts for them. It runs and reads nothing that they choose."""
        return self.quota is not None

    @property
    def agent(self) -> str | None:
        return self.origin.agent if self.origin else os.environ.get("ACE_HITL_AGENT")

    @property
    def has_terminal(self) -> bool:
        return self.origin.types if self.origin else os.isatty(0)


class Workspace:
    """Nothing is assigned to one from outside: `derive` makes another.

    `started_in` is the worktree that an agent has come here from, whose deny rules still hold.
    """

    def __init__(
        self,
        directory: str,
        caller: Caller,
        warn: Callable[[str], None],
        progress: "Progress | None" = None,
        *,
        reads_settings: bool = True,
    ):
        self.caller: Final = caller
        self.warn: Final = warn
        self.progress: Final[Progress] = progress or (lambda *_: None)
        self.started_in: Final[Workspace | None] = None
        self.directory, self.checkout = directory, checkout_of(directory)
        self.project_checkout = self.checkout.outermost()
        loaded, self.shared_root_dir = (
            loading.load(directory, self.checkout, warn) if reads_settings else loading.defaults()
        )
        self.settings: Final = loaded
        self.receipts: Final[list[Receipt] | None] = [] if caller.origin else None
        """On a server, gathers what the client is to send back."""
        self.stores: Final[Stores] = WorktreeStores(self)
        if f"{self.checkout.top}/".startswith(f"{self.home.location.own.rstrip('/')}/"):
            raise InvalidInputError(
                f"root_dir '{loaded.root_dir}' would make the whole project the store. "
                "Name a folder of its own, such as .ace-local/hitl",
                code="invalid_settings",
            )
        self.server: Final = self._connect(os.environ.get("ACE_HITL_URL", "").strip())
        """A client's: the one that `ACE_HITL_URL` names."""

    @classmethod
    def local(
        cls,
        directory: "str | os.PathLike[str] | None",
        face: str,
        session: str | None,
        warn: Callable[[str], None] | None,
        progress: "Progress | None",
    ) -> "Workspace":
        """For the user who runs this process. What is not given is the process's own."""
        caller = Caller.local(face, (session or agent_session() or "").strip() or None)
        return cls(_existing(directory), caller, warn or _logger(), progress)

    @classmethod
    def for_policy(cls, folder: str, caller: Caller) -> "Workspace":
        """It reads no settings, so broken ones cannot hide a deny rule."""
        return cls(os.path.realpath(folder), caller, lambda _: None, reads_settings=False)

    def coming_from(self, folder: str | None) -> "Workspace":
        return self.derive(started_in=self.for_policy(folder, self.caller)) if folder else self

    def derive(
        self,
        *,
        caller: Caller | None = None,
        warn: Callable[[str], None] | None = None,
        rules: "Rules | None" = None,
        settings: loading.Settings | None = None,
        started_in: "Workspace | None" = None,
        stores: "Callable[[Workspace], Stores] | None" = None,
    ) -> "Workspace":
        """The same but for these. One with other `stores` is no client."""
        other = object.__new__(Workspace)
        fields = vars(other)
        fields.update(vars(self), warn=warn or self.warn)
        fields.update(settings=settings or self.settings, started_in=started_in or self.started_in)
        if rules or settings:
            fields.update(rules=rules or self.rules)
        if caller:
            fields.update(caller=caller, receipts=[] if caller.origin else None)
        fields.update(server=other._connect(self.server.url if self.server and not stores else ""))
        fields.update(stores=(stores or self.stores.copy_for)(other))
        return other

    @cached_property
    def rules(self) -> "Rules":
        from ace_hitl.lifecycle.judging import Rules

        settings = self.settings
        return Rules(settings.answer_on_save, settings.allow_self_answer, _changes_in, _matches)

    def load_settings(self) -> loading.Loaded:
        """Anew, for a face that outlives an edit, and for keys that not every command reads."""
        return loading.Loaded(self.directory, self.checkout, self.warn)

    def _connect(self, url: str) -> "Server | None":
        if not url:
            return None
        from ace_hitl.workspace.client import Server

        return Server(self, url)

    @property
    def home(self) -> StoreHandle:
        """The store that the caller asks in."""
        return self.stores.home

    @property
    def main(self) -> StoreHandle:
        """The store that all worktrees share, for threads and tasks."""
        return self.stores.main

    @property
    def worktrees(self) -> WorktreeStores:
        """For what only stores of files have."""
        if isinstance(self.stores, WorktreeStores):
            return self.stores
        raise UnsupportedOperationError("This needs a store of files, and a team server has none.")

    @property
    def audit(self) -> AuditLog:
        return self.worktrees.audit

    @contextmanager
    def open_event(
        self, ref: str, scope: str | None
    ) -> Iterator[tuple[StoreHandle, "Lifecycle", str]]:
        """Finds the event, and opens its store. Gives that, its lifecycle, and the whole id."""
        handle, event_id = self.stores.find(ref, scope)
        with handle.open() as lifecycle:
            yield handle, lifecycle, event_id

    @property
    def has_own_files(self) -> bool:
        """Whether it is neither a server's client nor a team's project."""
        return self.home.has_files and not self.server

    @property
    def server_url(self) -> str | None:
        return self.server.url if self.server else None

    def retrying_for(self, seconds: float) -> AbstractContextManager[None]:
        return self.server.retrying_for(seconds) if self.server else nullcontext()

    def repeating(self, operation: str | None) -> AbstractContextManager[None]:
        return self.server.repeating(operation) if self.server and operation else nullcontext()

    def require_client(self, why: str) -> None:
        """For what only a server can do."""
        if not self.server:
            raise InvalidInputError(why)

    def refuse_as_client(self, why: str) -> None:
        """For what no server can do for its client. `why` may name the server as `{url}`."""
        if self.server:
            raise UnsupportedOperationError(why.replace("{url}", self.server.url))

    @property
    def child_environment(self) -> dict[str, str]:
        """For a process of ours, so that it reaches the same store."""
        return os.environ | (self.server.variables if self.server else {})

    def announce_home(self) -> None:
        """Before the first write to `home`, so that others find it."""
        if self.home.has_files:
            self.worktrees.announce_home()

    def has_logged(self, name: str, about: str) -> bool:
        return any((step.name, step.id) == (name, about) for step in self.stores.steps(about))

    def follow(self, before: Checkout, now: Checkout) -> None:
        """A worktree has been moved. If that is ours, we have moved with it."""
        if self.checkout == before:
            self.directory = now.top + self.directory.removeprefix(before.top)
            self.checkout, self.project_checkout = now, now.outermost()
            self.worktrees.forget_handles()

    def current_directory(self) -> str:
        """For a server, which opens each call anew and may outlive a `git worktree move`."""
        if self.checkout.linked and not os.path.isdir(self.directory):
            now = self.checkout.now() or self.checkout
            return now.top + self.directory.removeprefix(self.checkout.top)
        return self.directory

    def call(self) -> Call:
        user, face, session, role, operation, origin = self.caller[:6]
        operation, branch = operation or os.urandom(16).hex(), origin and origin.branch
        return Call(user, face, operation, self.place, session, role, branch)

    @property
    def place(self) -> str:
        """The caller's worktree, as its events record it."""
        if self.server:
            return f"{self.server.machine}:{self.checkout.top}"
        if origin := self.caller.origin:
            return origin.worktree
        # On a team server, a caller that is not our own client names none.
        return self.checkout.top if self.home.has_files else f"{self.caller.face}:/"

    @property
    def branch(self) -> str | None:
        """The caller's, at this moment."""
        if origin := self.caller.origin:
            return origin.branch
        return None if self.caller.role else self.checkout.branch()

    @property
    def detached_at(self) -> str | None:
        if origin := self.caller.origin:
            return origin.detached_at
        return None if self.caller.role else self.checkout.detached_at()

    def is_here(self, worktree: str | None) -> bool:
        """Whether its panes, processes and files are this machine's."""
        return self.home.has_files and not is_elsewhere(worktree)

    def host_process(self) -> str | None:
        """The agent that runs the caller. The one that started a server is not its caller's."""
        if self.caller.is_served:
            return self.caller.origin and self.caller.origin.process
        from ace_hitl.system.processes import own_host

        host = own_host()
        return f"{self.server.machine}:{host}" if host and self.server else host

    def deadline(self, timeout: float) -> float:
        """On the monotonic clock. A wait that is sent again does not begin again."""
        origin = self.caller.origin
        return time.monotonic() + timeout - (origin.waited if origin else 0)

    def wake_sender(self) -> None:
        """After a step that may be worth an alert. This neither waits nor fails. A team's leader
        looks by itself."""
        # A session may have a mode of its own.
        may_send = self.settings.mode != "local" or self.caller.session
        if self.settings.notify and may_send and self.home.has_files:
            from ace_hitl.workspace.alert_spool import AlertSpool

            AlertSpool(self.project_checkout).start_sender(from_face=False)

    def checked_scope(self, scope: str | None) -> str:
        scope = self.stores.default_scope if scope is None else scope.strip()
        if scope not in SCOPES:
            raise InvalidInputError(f"Invalid scope '{scope}'. Allowed: {', '.join(SCOPES)}")
        return scope

    def reaches(self, scope: str | None, worktree: str | None) -> bool:
        """A client's worktree has no store, so its `current` is what was asked from there."""
        is_narrowed = self.caller.origin and self.checked_scope(scope) != "all"
        return not is_narrowed or worktree == self.place


def _existing(directory: "str | os.PathLike[str] | None") -> str:
    try:
        path = os.path.realpath(directory or os.getcwd())
    except FileNotFoundError:
        raise NotFoundError("The current folder has been removed. Change to another.") from None
    if not os.path.isdir(path):
        raise InvalidInputError(f"{path} is not a folder.")
    return path


def _logger() -> Callable[[str], None]:
    import logging

    return logging.getLogger("ace_hitl").warning


def _changes_in(*facts: Any) -> Changes | None:
    from ace_hitl.system.changes import changes_in

    return changes_in(*facts)


def _matches(pattern: str, text: str) -> bool:
    from ace_hitl.system.patterns import matches

    return matches(pattern, text)
