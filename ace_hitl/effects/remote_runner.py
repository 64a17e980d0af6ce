"""The runner of an effect whose event lies on a server.

Runners of one event take turns, and each goes on from what the last left in `Declared`. The
server's mark keeps out a copy of this machine, and ours a server that has forgotten its own.
"""

from contextlib import suppress

from ace_hitl.effects import requester_steps
from ace_hitl.effects.executing import execute, obstacle_to
from ace_hitl.effects.remote_declarations import Declaration, Declared
from ace_hitl.lifecycle.secrets import TOO_LATE
from ace_hitl.lifecycle.view import RUNNER_GONE
from ace_hitl.model.changes import difference
from ace_hitl.model.choices import allows
from ace_hitl.model.digests import terms_of
from ace_hitl.model.errors import ConflictError
from ace_hitl.model.record import EffectResult
from ace_hitl.model.values import Event
from ace_hitl.workspace.client import retry_options
from ace_hitl.workspace.workspace import Workspace

_PATIENCE_S = 600


def run(workspace: Workspace, event_id: str) -> None:
    declared = Declared(workspace.home, event_id)
    if not declared.declaration():
        return
    with declared.locked():
        if not (declaration := declared.declaration()):
            return
        with retry_options(declared.operation(), patience_s=_PATIENCE_S):
            if _run_and_report(workspace, event_id, declared, declaration):
                declared.forget()


def _run_and_report(
    workspace: Workspace, event_id: str, declared: Declared, declaration: Declaration
) -> bool:
    """False if the effect is not this runner's to start, its answer was amended just now, or it is
    open again."""
    event, secret = requester_steps.handed(workspace, event_id)
    if not (event.effect and event.effect.unfinished) and not declared.result():
        return False
    answer = secret.text if secret else event.answer or ""
    obstacle = None if declared.result() else _obstacle(event, declared, declaration)
    if not (obstacle or declared.result()):
        lacks_secret = event.took_secret and not secret
        obstacle = TOO_LATE if lacks_secret else obstacle_to(declaration.effect, answer)
    if not (obstacle or declared.result()):
        changes = declaration.changes()
        if reason := difference(changes, event.accepted_changes):
            if not declared.start() and requester_steps.reopen(
                workspace, event_id, event.answered_at, changes
            ):
                return False
            obstacle = EffectResult("blocked", detail=reason)
    is_ours = requester_steps.claim(workspace, event_id, event.answered_at, obstacle, ())
    if is_ours and not declared.result():
        if obstacle or not declared.mark(workspace.call().stamp()):
            result = EffectResult("unknown", detail=RUNNER_GONE)
        else:
            sensitive = declaration.sensitive or event.sensitive
            result = execute(declaration.effect, event, answer, keep_output=not sensitive)
        declared.save_result(result)
    if ended := declared.result():
        with suppress(ConflictError):
            requester_steps.finish(workspace, event_id, ended)
    return ended is not None


def _obstacle(event: Event, declared: Declared, declaration: Declaration) -> EffectResult | None:
    effect, pins, choices = declaration.effect, declaration.pins, declaration.choices
    is_same = terms_of([event.effect, event.pins]) == terms_of([effect, pins])
    if not is_same or event.choices != choices or not allows(effect, event.selected, event.outcome):
        reason: str | None = "it is not the effect that its requester declared"
    else:
        reason = declared.exposure()
    return EffectResult("blocked", detail=reason) if reason else None
