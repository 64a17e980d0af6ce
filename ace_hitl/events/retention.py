"""Archives settled events in bulk, or deletes them from the stores and from their backups."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import NamedTuple

from ace_hitl.lifecycle import mail, upkeep
from ace_hitl.lifecycle.answering import update
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.listing import summaries
from ace_hitl.lifecycle.reports import forget_marks
from ace_hitl.lifecycle.view import view
from ace_hitl.model.errors import (
    AmbiguousError,
    HitlError,
    InvalidInputError,
    NoAccessError,
    NotFoundError,
    NotPermittedError,
)
from ace_hitl.model.folders import ALL, ARCHIVE
from ace_hitl.model.upkeep import Archival, Pruned
from ace_hitl.model.values import Event, Summary
from ace_hitl.store.files import disk, layout
from ace_hitl.store.files.names import MAIL
from ace_hitl.store.files.renaming import point_at
from ace_hitl.store.files.survey import Survey
from ace_hitl.store.protocol import Selection
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace


def archive(workspace: Workspace, older_than: float, dry_run: bool, scope: str | None) -> Archival:
    if not older_than >= 0:
        raise InvalidInputError("--older-than takes a time of 0 or more, such as 30d.")
    cutoff, failed = _ago(older_than) if older_than else None, list[str]()

    def archive_in(handle: StoreHandle, lifecycle: Lifecycle) -> Iterator[Event]:
        listed = summaries(lifecycle, workspace.call(), Selection(ALL, skip=(ARCHIVE,)))
        rows = _settled(workspace, listed, cutoff, scope)
        # Each move changes a shelf, so a search for each event would read that shelf each time.
        # One walk shows which ids are unique, and those need none.
        places = Survey(handle.root).places if rows and handle.has_files else ()
        uses = Counter(place.id for place in places)
        for done, row in enumerate(rows, 1):
            workspace.progress("Archiving", done, len(rows))
            with _noting_failure(handle, row, "archived", failed):
                event = view(lifecycle.read(row.id, path=row.path))
                if not upkeep.is_done_with(event, cutoff):
                    continue
                _require_unique(uses[row.id])
                if not dry_run:
                    if event.path:
                        point_at(layout.place_of(handle.root, event.path))
                    event = update(lifecycle, workspace.call(), row.id, move_to=ARCHIVE).event
                yield event

    return Archival([*workspace.stores.visit(scope, archive_in)], failed)


def prune(workspace: Workspace, older_than: float, dry_run: bool, scope: str | None) -> Pruned:
    if not older_than >= 0:
        raise InvalidInputError("--older-than takes a time of 0 or more, such as 90d.")
    if workspace.caller.session and not (dry_run or workspace.caller.role):
        raise NotPermittedError(
            "An agent's session cannot delete history. Run this in a terminal of your own."
        )
    pruner = _Pruner(_ago(older_than), dry_run, scope, Pruned([], 0, [], []))
    reports = [*workspace.stores.visit(scope, pruner.prune_store)]
    if reports and not dry_run:
        with suppress(NoAccessError), workspace.main.open() as lifecycle:
            forget_marks(lifecycle, workspace.call(), reports)
    return pruner.result._replace(reports=len(reports))


class _Pruner(NamedTuple):
    cutoff: datetime
    dry_run: bool
    scope: str | None
    result: Pruned

    def prune_store(self, handle: StoreHandle, lifecycle: Lifecycle) -> list[str]:
        """Gives the ids of the reports that go."""
        if handle.has_files and not self.dry_run:
            handle.files.finish_removals()
        self._prune_events(handle, lifecycle)
        mailbox = lifecycle.store.mailbox(mail.REPORTS)
        posts = (post for post in mailbox.after(0) if post.created_at < self.cutoff)
        old = [post.id for post in posts if handle.workspace.reaches(self.scope, post.worktree)]
        if self.dry_run:
            return old
        deleted = [*filter(mailbox.remove, old)]
        if handle.is_gone:
            _drop_if_empty(handle, lifecycle, self.cutoff)
        return deleted

    def _prune_events(self, handle: StoreHandle, lifecycle: Lifecycle) -> None:
        workspace, (cutoff, dry_run, scope, result) = handle.workspace, self
        listed = summaries(lifecycle, workspace.call(), Selection(ALL))
        rows, uses = _settled(workspace, listed, cutoff, scope), Counter(row.id for row in listed)
        for done, row in enumerate(rows, 1):
            workspace.progress("Pruning", done, len(rows))
            with _noting_failure(handle, row, "deleted", result.failed):
                reading = lifecycle.read(row.id, path=row.path)
                if upkeep.last_step(reading) >= cutoff:
                    continue
                if upkeep.is_still_needed(lifecycle, reading):
                    result.kept.append(row)
                    continue
                _require_unique(uses[row.id])
                if row.path and not dry_run:
                    point_at(layout.place_of(handle.root, row.path))
                if dry_run or upkeep.prune(lifecycle, workspace.call(), row.id, cutoff):
                    result.events.append(row)


def _ago(seconds: float) -> datetime:
    return datetime.fromtimestamp(max(0.0, time.time() - seconds), UTC)


def _settled(
    workspace: Workspace, listed: list[Summary], cutoff: datetime | None, scope: str | None
) -> list[Summary]:
    old = (row for row in listed if not row.open and (cutoff is None or row.created_at < cutoff))
    return sorted((r for r in old if workspace.reaches(scope, r.worktree)), key=lambda r: r[:2])


def _require_unique(uses: int) -> None:
    if uses > 1:
        raise AmbiguousError("another event has its id. See: ace-hitl doctor")


@contextmanager
def _noting_failure(
    handle: StoreHandle, row: Summary, done: str, failed: list[str]
) -> Iterator[None]:
    """One event's fault stops no other. One that has gone meanwhile is no fault."""
    try:
        with suppress(NotFoundError):
            yield
    except (HitlError, OSError) as error:
        cause = disk.explain(error, handle.root)
        handle.workspace.warn(f"{row.path or row.id} is not {done}: {cause}")
        failed.append(row.id)


def _drop_if_empty(handle: StoreHandle, lifecycle: Lifecycle, cutoff: datetime) -> None:
    """With it go the records and the mail of sessions that ended with their worktree."""
    survey = Survey(handle.root)
    if survey.places or survey.hidden or not survey.whole:
        return
    names = set(disk.names_in(f"{handle.root}/{MAIL}"))
    posts = (post for name in names for post in lifecycle.store.mailbox(name).after(0))
    if all(post.created_at < cutoff for post in posts):
        folder = os.path.dirname(handle.root)
        disk.rename(folder, hidden := disk.temporary_in(os.path.dirname(folder)))
        disk.remove_tree(hidden)
