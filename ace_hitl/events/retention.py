"""Archives settled events in bulk, or deletes them from the stores and from their backups."""

import os
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

from ace_hitl.lifecycle import answering, mail, upkeep
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.listing import summaries
from ace_hitl.lifecycle.reports import forget_marks
from ace_hitl.lifecycle.upkeep import is_done_with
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
    since_epoch = max(0.0, time.time() - older_than)
    cutoff = datetime.fromtimestamp(since_epoch, UTC) if older_than else None
    parts = list(
        workspace.stores.visit(
            scope, lambda handle, there: [_archive(handle, there, cutoff, dry_run, scope)]
        )
    )
    return Archival(
        [event for part in parts for event in part.archived],
        [event_id for part in parts for event_id in part.failed],
    )


def _archive(
    handle: StoreHandle,
    lifecycle: Lifecycle,
    cutoff: datetime | None,
    dry_run: bool,
    scope: str | None,
) -> Archival:
    workspace, result = handle.workspace, Archival([], [])
    listed = summaries(lifecycle, workspace.call(), Selection(ALL, skip=(ARCHIVE,)))
    rows = [row for row in listed if not row.open and (cutoff is None or row.created_at < cutoff)]
    rows = [row for row in rows if workspace.reaches(scope, row.worktree)]
    # Each move changes a shelf, so a search for each event would read that shelf each time.
    # One walk shows which ids are unique, and those need none.
    uses = Counter(p.id for p in (Survey(handle.root).places if rows and handle.has_files else ()))
    for done, row in enumerate(sorted(rows, key=lambda row: row[:2]), 1):
        workspace.progress("Archiving", done, len(rows))
        try:
            event = view(lifecycle.read(lifecycle.store.read(row.id, path=row.path)))
            if not is_done_with(event, cutoff):
                continue
            if uses[row.id] > 1:
                raise AmbiguousError("another event has its id. See: ace-hitl doctor")
            if not dry_run:
                if event.path:
                    point_at(layout.place_of(handle.root, event.path))
                event = answering.update(lifecycle, workspace.call(), row.id, move_to=ARCHIVE).event
            result.archived.append(event)
        except NotFoundError:
            continue
        except (HitlError, OSError) as error:
            workspace.warn(
                f"{row.path or row.id} is not archived: {disk.explain(error, handle.root)}"
            )
            result.failed.append(row.id)
    return result


def prune(workspace: Workspace, older_than: float, dry_run: bool, scope: str | None) -> Pruned:
    if not older_than >= 0:
        raise InvalidInputError("--older-than takes a time of 0 or more, such as 90d.")
    if workspace.caller.session and not (dry_run or workspace.caller.role):
        raise NotPermittedError(
            "An agent's session cannot delete history. Run this in a terminal of your own."
        )
    cutoff = datetime.fromtimestamp(max(0.0, time.time() - older_than), UTC)
    result = Pruned([], 0, [], [])

    def prune_in(handle: StoreHandle, lifecycle: Lifecycle) -> list[str]:
        if handle.has_files and not dry_run:
            handle.files.finish_removals()
        _prune_events(handle, lifecycle, cutoff, dry_run, scope, result)
        deleted = _prune_reports(handle, lifecycle, cutoff, dry_run, scope)
        if handle.is_gone and not dry_run:
            _drop_if_empty(handle, lifecycle, cutoff)
        return deleted

    reports = [*workspace.stores.visit(scope, prune_in)]
    if reports and not dry_run:
        with suppress(NoAccessError), workspace.main.open() as lifecycle:
            forget_marks(lifecycle, workspace.call(), reports)
    return result._replace(reports=len(reports))


def _prune_events(
    handle: StoreHandle,
    lifecycle: Lifecycle,
    cutoff: datetime,
    dry_run: bool,
    scope: str | None,
    result: Pruned,
) -> None:
    workspace = handle.workspace
    listed = summaries(lifecycle, workspace.call(), Selection(ALL))
    rows = [row for row in listed if not row.open and row.created_at < cutoff]
    rows = [row for row in rows if workspace.reaches(scope, row.worktree)]
    uses = Counter(row.id for row in listed)
    for done, row in enumerate(sorted(rows, key=lambda row: row[:2]), 1):
        workspace.progress("Pruning", done, len(rows))
        try:
            reading = lifecycle.read(lifecycle.store.read(row.id, path=row.path))
            if upkeep.last_step(reading) >= cutoff:
                continue
            if upkeep.is_still_needed(lifecycle, reading):
                result.kept.append(row)
                continue
            if uses[row.id] > 1:
                raise AmbiguousError("another event has its id. See: ace-hitl doctor")
            if row.path and not dry_run:
                point_at(layout.place_of(handle.root, row.path))
            if dry_run or upkeep.prune(lifecycle, workspace.call(), row.id, cutoff):
                result.events.append(row)
        except NotFoundError:
            continue
        except (HitlError, OSError) as error:
            workspace.warn(
                f"{row.path or row.id} is not deleted: {disk.explain(error, handle.root)}"
            )
            result.failed.append(row.id)


def _prune_reports(
    handle: StoreHandle, lifecycle: Lifecycle, cutoff: datetime, dry_run: bool, scope: str | None
) -> list[str]:
    mailbox, workspace = lifecycle.store.mailbox(mail.REPORTS), handle.workspace
    old = [
        post.id
        for post in mailbox.after(0)
        if post.created_at < cutoff and workspace.reaches(scope, post.worktree)
    ]
    return old if dry_run else [*filter(mailbox.remove, old)]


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
