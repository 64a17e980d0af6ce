"""Shows one event. This is apart from `reading`, which `show` need not import."""

from ace_hitl.lifecycle import listing
from ace_hitl.model.values import Event
from ace_hitl.workspace.workspace import Workspace


def show(workspace: Workspace, ref: str, scope: str | None, with_changes: bool) -> Event:
    with workspace.open_event(ref, scope) as (handle, lifecycle, event_id):
        event = listing.show(lifecycle, workspace.call(), event_id, with_changes=with_changes)
    is_asker = event.session is not None and event.session == workspace.caller.session
    if not (with_changes and event.open and event.action) or is_asker:
        return event
    from ace_hitl.policy.reviewing import reviewed

    return reviewed(handle, event)


def content(workspace: Workspace, ref: str, scope: str | None) -> str:
    with workspace.open_event(ref, scope) as (_, lifecycle, event_id):
        return listing.content(lifecycle, workspace.call(), event_id)


def clipboard(workspace: Workspace, ref: str, scope: str | None) -> str:
    with workspace.open_event(ref, scope) as (_, lifecycle, event_id):
        return listing.clipboard(lifecycle, workspace.call(), event_id)


def attachment(workspace: Workspace, ref: str, name: str, scope: str | None) -> bytes:
    with workspace.open_event(ref, scope) as (_, lifecycle, event_id):
        return listing.attachment(lifecycle, event_id, name)
