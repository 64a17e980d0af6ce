"""Shows one event. This is apart from `reading`, which `show` need not import."""

from ace_hitl.lifecycle import listing
from ace_hitl.model.values import Event
from ace_hitl.workspace.workspace import Workspace


def show(workspace: Workspace, ref: str, scope: str | None, with_changes: bool) -> Event:
    with workspace.open_event(ref, scope) as (_, lifecycle, event_id):
        return listing.show(lifecycle, workspace.call(), event_id, with_changes=with_changes)


def content(workspace: Workspace, ref: str, scope: str | None) -> str:
    with workspace.open_event(ref, scope) as (_, lifecycle, event_id):
        return listing.content(lifecycle, workspace.call(), event_id)


def clipboard(workspace: Workspace, ref: str, scope: str | None) -> str:
    with workspace.open_event(ref, scope) as (_, lifecycle, event_id):
        return listing.clipboard(lifecycle, workspace.call(), event_id)


def attachment(workspace: Workspace, ref: str, name: str, scope: str | None) -> bytes:
    with workspace.open_event(ref, scope) as (_, lifecycle, event_id):
        return listing.attachment(lifecycle, event_id, name)
