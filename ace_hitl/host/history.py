"""What the audit log knows, which includes events whose store is gone."""

from datetime import UTC, datetime

from ace_hitl.host.workspace import Workspace
from ace_hitl.model.errors import AmbiguousError, HitlError, NotFoundError
from ace_hitl.model.values import LogEntry
from ace_hitl.store.files import disk


def entries(workspace: Workspace, ref: str | None) -> list[LogEntry]:
    found = workspace.steps(ref and ref.strip().lower())
    if ref is None:
        return found
    # An event from the Ruby tool may exist and have no history yet.
    event_id = _id_among(found, ref) or workspace.find(ref, None)[1]
    return [entry for entry in found if entry.id == event_id]


def _id_among(known: list[LogEntry], typed: str) -> str | None:
    ref = typed.strip().lower()
    ids = {
        entry.id
        for entry in known
        if ref in (entry.id, entry.request_id) or (ref and entry.title and entry.id.endswith(ref))
    }
    if len(ids) > 1:
        candidates = ", ".join(sorted(ids))
        raise AmbiguousError(f"HITL event '{typed}' is ambiguous. Candidates: {candidates}")
    return next(iter(ids), None)


def lost(workspace: Workspace, scope: str | None, live_ids: set[str]) -> list[LogEntry]:
    """The last step of each event that was open when its store, or its folder, was removed."""
    everywhere = (scope or workspace.default_scope) == "all"
    steps = workspace.left_open(but=live_ids)
    return [
        step
        for step in sorted(steps, key=lambda step: step.at)
        if (everywhere or step.worktree == workspace.place) and _is_gone(workspace, step.id)
    ]


def _is_gone(workspace: Workspace, event_id: str) -> bool:
    try:
        workspace.find(event_id, "all")
    except HitlError as error:
        return isinstance(error, NotFoundError)
    return False


def acknowledge_lost(workspace: Workspace, ref: str) -> str | None:
    steps = lost(workspace, "all", set())
    if not (event_id := _id_among(steps, ref)):
        # A client sends this again if the reply is lost.
        earlier = workspace.steps(ref.strip().lower()) if workspace.origin else []
        return _id_among([step for step in earlier if step.details == {"state": "lost"}], ref)
    last = next(step for step in steps if step.id == event_id)
    entry = last._replace(
        at=datetime.now(UTC),
        name="hitl.event.acknowledged",
        by=workspace.user,
        face=workspace.face,
        open=False,
        details={"state": "lost"},
    )
    with disk.explained(workspace.checkout.common or workspace.home.root):
        workspace.audit.append_shared([entry])
    return event_id
