"""The caller's place: its worktree, its settings, and the stores that it can reach."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from ace_hitl.effects.changes import changes_in
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.judging import Rules
from ace_hitl.model.errors import (
    AmbiguousError,
    HitlError,
    InvalidInputError,
    NoAccessError,
    NotFoundError,
)
from ace_hitl.model.folders import ALL
from ace_hitl.model.ids import event_id_in, is_request_id, request_id_for
from ace_hitl.model.plain import to_json
from ace_hitl.model.record import Call, Role, is_elsewhere
from ace_hitl.model.values import LogEntry, LogPage
from ace_hitl.settings import loading
from ace_hitl.store.files import audit, disk
from ace_hitl.store.files.audit import AuditLog
from ace_hitl.store.files.names import DEFAULT_ROOT, POINTERS, STATE
from ace_hitl.store.files.reader import Progress
from ace_hitl.store.protocol import Selection
from ace_hitl.system.privileges import acting_as, caller_uid, owner_to_become
from ace_hitl.system.worktrees import Checkout, checkout_of
from ace_hitl.workspace.backups import unlisted
from ace_hitl.workspace.store_handle import Site, identity

if TYPE_CHECKING:
    from ace_hitl.model.mail import Receipt
    from ace_hitl.model.wire import Origin
    from ace_hitl.workspace.client import Server

SCOPES = ("current", "all")
SESSION_VARIABLES = (
    "ACE_AGENT_SESSION_ID",
    "ACE_SESSION_ID",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_SESSION_ID",
)
_FOLDERS_BELOW = ".projects"
T = TypeVar("T")


def agent_session() -> str | None:
    return next(filter(None, map(os.environ.get, SESSION_VARIABLES)), None)


class Workspace:
    """A client's has a `server`. On a server, a client's `origin` stands in for the process's own
    facts, and `receipts` gathers what the client is to send back."""

    server: "Server | None" = None
    origin: "Origin | None" = None
    receipts: "list[Receipt] | None" = None
    role: Role | None = None
    operation: str | None = None
    """If set, all calls have this id, so that doing the same again changes nothing."""
    started_in: "Workspace | None" = None
    """Of an agent that has come here from another worktree, whose deny rules still hold."""

    def __init__(
        self,
        directory: str,
        face: str,
        session: str | None,
        warn: Callable[[str], None],
        progress: Progress | None = None,
        *,
        reads_settings: bool = True,
    ):
        self.directory, self.face, self.session, self.warn = directory, face, session, warn
        self.progress: Progress = progress or (lambda *_: None)
        self.user = disk.user_name(caller_uid())
        self.checkout = checkout_of(directory)
        self.project_checkout = self.checkout.outermost()
        self.settings, self.shared_root_dir = (
            loading.load(directory, self.checkout, warn) if reads_settings else loading.defaults()
        )
        self.audit = AuditLog(self.project_checkout.common, self._as_log_keeper, warn)
        self.rules = Rules(
            self.settings.answer_on_save, self.settings.allow_self_answer, changes_in, _matches
        )
        self.home = Site(self, self.checkout, self.settings.root_dir)
        if f"{self.checkout.top}/".startswith(f"{self.home.location.own.rstrip('/')}/"):
            raise InvalidInputError(
                f"root_dir '{self.settings.root_dir}' would make the whole project the store. "
                "Name a folder of its own, such as .ace-local/hitl",
                code="invalid_settings",
            )
        if url := os.environ.get("ACE_HITL_URL", "").strip():
            from ace_hitl.workspace.client import Server

            self.server = Server(self, url)

    def _as_log_keeper(self) -> AbstractContextManager[None]:
        top, _, common = self.project_checkout
        return acting_as(owner_to_become(top, common or self.home.location.own))

    def follow(self, before: Checkout, now: Checkout) -> None:
        """A worktree has been moved. If that is ours, we have moved with it."""
        if self.checkout == before:
            self.directory = now.top + self.directory.removeprefix(before.top)
            self.checkout, self.project_checkout = now, now.outermost()
            self.home = Site(self, now, self.settings.root_dir)
            vars(self).pop("main", None)

    def current_directory(self) -> str:
        """For a server, which opens each call anew and may outlive a `git worktree move`."""
        if self.checkout.linked and not os.path.isdir(self.directory):
            now = self.checkout.now() or self.checkout
            return now.top + self.directory.removeprefix(self.checkout.top)
        return self.directory

    def call(self) -> Call:
        operation, branch = (
            self.operation or os.urandom(16).hex(),
            self.origin and self.origin.branch,
        )
        return Call(self.user, self.face, operation, self.place, self.session, self.role, branch)

    @property
    def place(self) -> str:
        """The caller's worktree, as its events record it."""
        if self.server:
            return f"{self.server.machine}:{self.checkout.top}"
        return self.origin.worktree if self.origin else self.checkout.top

    @property
    def branch(self) -> str | None:
        """The caller's, at this moment."""
        if self.origin or self.role:
            return self.origin.branch if self.origin else None
        return self.checkout.branch()

    @property
    def detached_at(self) -> str | None:
        if self.origin or self.role:
            return self.origin.detached_at if self.origin else None
        return self.checkout.detached_at()

    def people(self) -> set[str] | None:
        """Whose tokens may answer, where tokens have owners."""
        return None

    def is_here(self, worktree: str | None) -> bool:
        """Whether its panes, processes and files are this machine's."""
        return not is_elsewhere(worktree)

    @property
    def agent(self) -> str | None:
        return self.origin.agent if self.origin else os.environ.get("ACE_HITL_AGENT")

    @property
    def types(self) -> bool:
        return self.origin.types if self.origin else os.isatty(0)

    def host_process(self) -> str | None:
        """The agent that runs the caller."""
        if self.origin:
            return self.origin.process
        from ace_hitl.system.processes import own_host

        host = own_host()
        return f"{self.server.machine}:{host}" if host and self.server else host

    def deadline(self, timeout: float) -> float:
        """On the monotonic clock. A wait that is sent again does not begin again."""
        return time.monotonic() + timeout - (self.origin.waited if self.origin else 0)

    def wake_sender(self) -> None:
        """After a step that may be worth an alert. This neither waits nor fails."""
        # A session may have a mode of its own.
        if self.settings.notify and (self.settings.mode != "local" or self.session):
            from ace_hitl.alerts.spool import AlertSpool

            AlertSpool(self).start_sender(tended=False)

    @property
    def default_scope(self) -> str:
        """A bare repository has no main checkout for the operator to sit in."""
        is_narrow = self._is_linked and not self.project_checkout.is_of_bare_repository
        return "current" if is_narrow else "all"

    @property
    def _is_linked(self) -> bool:
        is_linked = self.checkout.linked or self.project_checkout.linked
        return is_linked and not (self.server or self.origin)

    def checked_scope(self, scope: str | None) -> str:
        scope = self.default_scope if scope is None else scope.strip()
        if scope not in SCOPES:
            raise InvalidInputError(f"Invalid scope '{scope}'. Allowed: {', '.join(SCOPES)}")
        return scope

    def reaches(self, scope: str | None, worktree: str | None) -> bool:
        """A client's worktree has no store, so its `current` is what was asked from there."""
        return not self.origin or self.checked_scope(scope) == "all" or worktree == self.place

    @cached_property
    def main(self) -> Site:
        return Site(self, self.checkout.main(), self.shared_root_dir)

    def announce_home(self) -> None:
        """A store that others would not look for leaves a pointer: one that only nearer settings
        name, and outside git one below the folder where `init` ran."""
        if self.settings.root_dir != self.shared_root_dir:
            self.announce(self.checkout, self.settings.root_dir)
        if not self.checkout.git_dir and (above := self.project_checkout) != self.checkout:
            below = os.path.relpath(self.checkout.top, above.top)
            with suppress(NoAccessError):
                _point(Site(self, above, DEFAULT_ROOT), _FOLDERS_BELOW, below)

    def announce(self, checkout: Checkout, root_dir: str) -> None:
        _point(Site(self, checkout, self.shared_root_dir), POINTERS, root_dir)

    def _checkouts(self, *, everywhere: bool) -> Iterator[Checkout]:
        project = self.project_checkout
        for checkout in [*self.checkout.all(), *project.all()] if everywhere else [self.checkout]:
            yield from checkout.with_submodules() if checkout.git_dir else [checkout]
        if everywhere and not project.git_dir:
            below = _pointers(Site(self, project, DEFAULT_ROOT), _FOLDERS_BELOW)
            tops = (os.path.realpath(f"{project.top}/{relative}") for relative in below)
            yield from (Checkout(top) for top in tops if top.startswith(f"{project.top}/"))

    def sites(self, scope: str | None) -> Iterator[Site]:
        """Our own first, before any other worktree is looked at; last, what only a backup names."""
        is_everywhere = self.checked_scope(scope) == "all" or bool(self.origin)
        # A program may keep its `Hitl` while its worktree changes.
        is_fresh = self.home.refresh()
        home = self.home if is_fresh else Site(self, self.checkout, self.settings.root_dir)
        yield home
        # By path too, as a store that is made meanwhile changes its identity.
        seen = _names_of(home)
        for checkout in dict.fromkeys(self._checkouts(everywhere=is_everywhere)):
            usual = Site(self, checkout, self.shared_root_dir)
            root_dirs = _pointers(usual, POINTERS)
            if checkout.common != self.checkout.common or not checkout.git_dir:
                root_dirs.append(DEFAULT_ROOT)  # It has settings of its own, or once had.
            for site in (usual, *(Site(self, checkout, root_dir) for root_dir in root_dirs)):
                if seen.isdisjoint(names := _names_of(site)):
                    seen |= names
                    yield site
                    seen.add(site.location.backup_root)  # It may have got one just now.
        if is_everywhere and (common := self.project_checkout.common):
            # Of worktrees that are gone, and stores that an earlier `root_dir` named.
            for holder in unlisted(common, seen | _names_of(home), self.warn):
                yield Site(self, holder.checkout, holder.root_dir, holder)

    def visit(
        self, scope: str | None, read: Callable[[Site, Lifecycle], Iterable[T]]
    ) -> Iterator[T]:
        """Read each store in scope. Another worktree's that is closed to us hides no other."""
        for site in self.sites(scope):
            try:
                with site.entered() as lifecycle:
                    self.audit.take_over(site.root)
                    if site.checkout.common:
                        self.audit.take_over_from(site.checkout.common)
                    site.location.catch_up()
                    found = list(read(site, lifecycle))
            except NoAccessError as error:
                if site.location.own == self.home.location.own:
                    raise
                self.warn(str(error))
            else:
                yield from found

    def find(self, typed: str, scope: str | None) -> tuple[Site, str]:
        """Without a scope, a linked worktree looks in itself first and then everywhere."""
        ref = typed.strip().lower()
        if not ref:
            raise InvalidInputError("Missing required argument: ref")
        for found in self.visit("all" if scope is None else scope, partial(_asked_in, ref)):
            return found
        for reach in [scope] if scope else ["current"] * self._is_linked + ["all"]:
            matches = list(self.visit(reach, partial(_searched_in, ref)))
            if len(matches) == 1:
                return matches[0][:2]
            if matches:
                raise AmbiguousError(
                    f"HITL event '{typed}' is ambiguous across scope '{reach}'. Candidates: "
                    f"{', '.join(path for _, _, path in matches)}\nGive more of the id, or "
                    "use --scope current in its worktree. If one store has an id twice, rename one "
                    "of the folders."
                )
        hint = "List them all: ace-hitl list --in all --scope all"
        if scope is None and (event_id := event_id_in(ref)):
            hint += f"\nIf it was pruned, its steps are still in: ace-hitl log {event_id}"
            if self.was_open(event_id):
                hint = f"It was removed while open. See ace-hitl log {event_id}, and ace-hitl duty"
        raise NotFoundError(f"HITL event '{typed}' not found\n{hint}")

    def locate(self, typed: str, scope: str | None) -> tuple[Site, str]:
        """As `find`, but it may leave it to the next read to say that there is no such event."""
        return self.find(typed, scope)

    def steps(self, about: str | None = None) -> list[LogEntry]:
        """The audit log. Those that do not have `about` in an id may be left out."""
        spelled = to_json(about or "")[1:-1]
        spooled = list(self.visit("all", lambda site, _: self.audit.spooled(site.root, spelled)))
        with disk.explained(self.checkout.common or self.home.root):
            return self.audit.entries(spooled, spelled)

    def has_logged(self, name: str, about: str) -> bool:
        return any((step.name, step.id) == (name, about) for step in self.steps(about))

    def steps_after(self, cursor: tuple[int, ...], since: datetime | None) -> LogPage:
        """The log, and then each spool that could not be moved into it. A cursor has the number of
        that file, and an offset."""
        number, offset = cursor or (0, 0)
        spools = self._spools() if number or not cursor else []
        if number:
            found = LogPage([], None)
            for site in spools[number - 1 : number]:
                with site.entered():
                    found = audit.page(f"{site.root}/{audit.SPOOL}", offset, since)
        else:
            with disk.explained(self.checkout.common or self.home.root):
                found = self.audit.page(offset, since)
        if found.next:
            return found._replace(next=(number, *found.next))
        return found._replace(next=(number + 1, 0) if not number or number < len(spools) else None)

    def latest_steps(self, count: int, since: datetime | None) -> list[LogEntry]:
        """At least so many of those that were logged last."""
        spooled = list(
            self.visit(
                "all", lambda site, _: audit.latest(f"{site.root}/{audit.SPOOL}", count, since)
            )
        )
        with disk.explained(self.checkout.common or self.home.root):
            return self.audit.latest(count, since) + spooled

    def _spools(self) -> list[Site]:
        def if_spooling(site: Site, _: Lifecycle) -> list[Site]:
            return [site] if (disk.version_at(f"{site.root}/{audit.SPOOL}") or (0, 0))[1] else []

        return list(self.visit("all", if_spooling))

    def left_open(self, but: set[str]) -> list[LogEntry]:
        """The last step of each event that the log takes to be open."""
        with disk.explained(self.checkout.common or self.home.root):
            return self.audit.open_entries(but)

    def was_open(self, event_id: str) -> bool:
        return self.audit.was_open(event_id)

    def change_mark(self) -> object:
        return self.audit.extent([site.root for site in self.sites("all")])


def _matches(pattern: str, text: str) -> bool:
    from ace_hitl.system.patterns import matches

    return matches(pattern, text)


def _names_of(site: Site) -> set[object]:
    own = site.location.own
    return {own, identity(own), site.location.backup_root or own}


def _pointers(site: Site, file: str) -> list[str]:
    text = None
    with suppress(HitlError), site.as_owner():  # Whoever uses the store next reports the fault.
        text = disk.read_if_there(f"{site.root}/{STATE}/{file}")
    return [line for line in (text or "").split("\n") if line and "\0" not in line]


def _point(site: Site, file: str, line: str) -> None:
    if line in _pointers(site, file):
        return
    with site.entered(), site.location.writing(f"{STATE}/{POINTERS}"):
        folder = site.files.prepare()
        with disk.locked(f"{folder}/.stores-lock"):
            lines = dict.fromkeys((*_pointers(site, file), line))
            disk.write(f"{folder}/{file}", "".join(f"{each}\n" for each in lines))


def _asked_in(ref: str, site: Site, _: Lifecycle) -> list[tuple[Site, str]]:
    """Ids that we gave out are unique, so the store where one was asked needs no search.

    A copy of that store in another worktree is not it.
    """
    event_id = event_id_in(ref)
    record = site.store.record(event_id) if event_id else None
    if not (event_id and record and record.asked.operation and site.is_used_by(record.worktree)):
        return []
    if ref not in (event_id, request_id_for(event_id, record.asked.operation)):
        return []
    return [(site, event_id)] if site.store.made(event_id) else []


def _searched_in(ref: str, site: Site, lifecycle: Lifecycle) -> list[tuple[Site, str, str]]:
    if not is_request_id(ref) or not site.has_files:
        return [(site, event_id, path) for event_id, path in site.store.search(ref)]
    from ace_hitl.lifecycle.listing import summaries

    every = summaries(lifecycle, site.workspace.call(), Selection(ALL, with_json=True))
    spelled = f', "request_id": "{ref}", '
    return [(site, row.id, str(row.path)) for row in every if spelled in str(row.json)]
