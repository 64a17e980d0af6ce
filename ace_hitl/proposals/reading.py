"""What a face shows of a proposal. This loads nothing that runs git."""

from ace_hitl.lifecycle.proposals import patch_of, state_of
from ace_hitl.model.proposals import ApplyState
from ace_hitl.workspace.workspace import Workspace


def diff(workspace: Workspace, ref: str, scope: str | None) -> str:
    with workspace.open_event(ref, scope) as (_, lifecycle, event_id):
        return patch_of(lifecycle, lifecycle.peek(event_id)).decode(errors="backslashreplace")


def apply_state(workspace: Workspace, ref: str, scope: str | None) -> ApplyState:
    with workspace.open_event(ref, scope) as (_, lifecycle, event_id):
        return state_of(lifecycle, event_id)
