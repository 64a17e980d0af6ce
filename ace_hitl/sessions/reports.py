"""Agents' reports, and each person's view of them over all worktrees."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ace_hitl.lifecycle import mail, reports
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.errors import BrokenFileError, InvalidInputError, NoAccessError, NotFoundError
from ace_hitl.model.mail import Post
from ace_hitl.model.sessions import LEVELS, Report
from ace_hitl.model.text import among
from ace_hitl.sessions.activity import heartbeat_around
from ace_hitl.store.protocol import Mailbox
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace


class _Entry(NamedTuple):
    number: int
    id: str
    level: str


_entries: dict[str, tuple[_Entry, ...]] = {}
"""Of each store's reports. A report never changes, so a running face reads each only once to find
an old error."""


def send(workspace: Workspace, text: str, level: str) -> Report:
    [level] = among((level,), LEVELS, "level")
    workspace.announce_home()
    with heartbeat_around(workspace), workspace.home.open() as lifecycle:
        post = reports.send(lifecycle, workspace.call(), level, text, workspace.caller.session)
        workspace.wake_sender()
        detail = workspace.settings.detail_level
        return reports.view(post, workspace.home.worktree_and_branch(None), detail)


def latest(
    workspace: Workspace, count: int, scope: str | None, level: str | None, unread_errors: bool
) -> list[Report]:
    if level not in (None, *LEVELS):
        raise InvalidInputError(f"The level is one of: {', '.join(LEVELS)}.")
    read = _read(workspace)

    def newest(handle: StoreHandle, lifecycle: Lifecycle) -> Iterator[Report]:
        mailbox = lifecycle.store.mailbox(mail.REPORTS)
        if level:
            posts = _newest_of(handle, mailbox, level, ())
        else:
            posts = mailbox.after(max(0, mailbox.count() - count))
        return (_view(handle, post, read) for post in islice(posts, max(0, count)))

    def errors(handle: StoreHandle, lifecycle: Lifecycle) -> Iterator[Report]:
        posts = _newest_of(handle, lifecycle.store.mailbox(mail.REPORTS), "error", read)
        return (_view(handle, post, read) for post in islice(posts, max(0, count)))

    found: dict[str, Report] = {}
    for look in (newest, errors) if unread_errors else (newest,):
        seen = workspace.stores.visit(scope, look)
        reached = (report for report in seen if workspace.reaches(scope, report.worktree))
        found |= {report.id: report for report in _oldest_first(reached)[-count:]}
    return _oldest_first(found.values())


def show(workspace: Workspace, report_id: str) -> Report:
    if not (found := _named(workspace, [report_id])):
        raise NotFoundError(f"Report '{report_id}' not found. It may have been pruned.")
    return found[0]


def _named(workspace: Workspace, ids: Collection[str]) -> list[Report]:
    """Those that exist."""
    read = _read(workspace)

    def look(handle: StoreHandle, lifecycle: Lifecycle) -> Iterator[Report]:
        mailbox = lifecycle.store.mailbox(mail.REPORTS)
        posts = filter(None, map(mailbox.find, ids if mailbox.count() else ()))
        return (_view(handle, post, read) for post in posts)

    return _oldest_first(workspace.stores.visit("all", look))


def mark_read(workspace: Workspace, ids: Collection[str]) -> None:
    if unread := [report.id for report in _named(workspace, ids) if not report.read]:
        with workspace.main.open() as lifecycle:
            reports.mark_read(lifecycle, workspace.call(), unread)


def _read(workspace: Workspace) -> set[str]:
    """The marks lie in the main checkout's store, so one write covers many worktrees."""
    with suppress(NoAccessError), workspace.main.open() as lifecycle:
        return reports.read_by(lifecycle, workspace.call())
    return set()


def _view(handle: StoreHandle, post: Post, read: set[str]) -> Report:
    detail = handle.workspace.settings.detail_level
    report = reports.view(post, handle.worktree_and_branch(None), detail)
    return report._replace(worktree_gone=handle.is_gone, read=post.id in read)


def _oldest_first(found: Iterable[Report]) -> list[Report]:
    return sorted(found, key=lambda report: report.created_at)


def _newest_of(
    handle: StoreHandle, mailbox: Mailbox, level: str, but: Collection[str]
) -> Iterator[Post]:
    for entry in reversed(_entries_of(handle, mailbox)):
        if entry.level == level and entry.id not in but and (post := _post_of(mailbox, entry)):
            yield post


def _entries_of(handle: StoreHandle, mailbox: Mailbox) -> tuple[_Entry, ...]:
    known = _entries.get(handle.key, ())
    if known and not _post_of(mailbox, known[-1]):  # Pruned, or another store is in its place.
        known = ()
    later = mailbox.after(known[-1].number if known else 0)
    known = _entries[handle.key] = known + tuple(_Entry(p.number, p.id, p.kind) for p in later)
    return known


def _post_of(mailbox: Mailbox, entry: _Entry) -> Post | None:
    with suppress(BrokenFileError):  # `doctor` names it.
        post = mailbox.get(entry.number)
        return post if post and post.id == entry.id else None
    return None
