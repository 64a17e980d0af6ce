"""Archives settled events in bulk, each by the ordinary locked move."""

import time
from collections import Counter
from datetime import UTC, datetime

from ace_hitl.lifecycle import answering
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.listing import summaries
from ace_hitl.lifecycle.upkeep import is_done_with
from ace_hitl.lifecycle.view import view
from ace_hitl.model.errors import AmbiguousError, HitlError, InvalidInputError, NotFoundError
from ace_hitl.model.folders import ALL, ARCHIVE
from ace_hitl.model.upkeep import Archival
from ace_hitl.store.files import disk, layout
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
