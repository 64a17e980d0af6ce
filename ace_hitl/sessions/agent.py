"""What an agent says of its own session: its progress, its mode, and its calls of tools."""

from collections.abc import Iterable

from ace_hitl.lifecycle import mail
from ace_hitl.lifecycle.sessions import Heartbeat, note_told
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.sessions import STEP_STATUSES, Session, Step
from ace_hitl.model.text import among, clean_text
from ace_hitl.model.values import MODES, Event
from ace_hitl.sessions import heartbeat, lookup, reports, status
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace


@verb("sessions.ping", "agent", writes=True)
def ping(
    workspace: Workspace, message: str | None, progress: tuple[Step, ...] | None, idle: bool
) -> Session:
    beat = Heartbeat(message=optional_text(message), progress=checked_steps(progress))
    found = heartbeat.check_in(workspace, beat, idle=idle)
    if found.record.knows_pause and not found.record.paused:
        with found.open() as lifecycle:
            note_told(lifecycle, found.id, False)
    return status.own_view(found)


def set_mode(workspace: Workspace, mode: str) -> str:
    [mode] = among((mode,), MODES, "mode")
    before = _mode(workspace)  # A step of its own, as the next may be sent twice.
    _set_mode(workspace, mode, before)
    return before


@verb("sessions.mode", "agent")
def _mode(workspace: Workspace) -> str:
    return heartbeat.check_in(workspace).stored.record.mode or workspace.settings.mode


@verb("sessions.set_mode", "agent", writes=True)
def _set_mode(workspace: Workspace, mode: str, before: str) -> None:
    [mode] = among((mode,), MODES, "mode")
    heartbeat.check_in(workspace, Heartbeat(mode=mode))
    if mode != before:
        reports.send(workspace, f"The mode is now {mode}. It was {before}.", "info")


def note_call(workspace: Workspace, tool: str) -> None:
    found = heartbeat.check_in(workspace, tells_pause=False)
    with found.open() as lifecycle:
        mail.log(lifecycle, workspace.call(), "tool.called", found.id, tool=tool)


def owns(workspace: Workspace, event: Event) -> bool:
    if not (event.session and workspace.caller.session):
        return False
    return event.session == workspace.caller.session or _has_recovered(workspace, event.session)


@verb("sessions.has_recovered", "agent")
def _has_recovered(workspace: Workspace, session: str) -> bool:
    asker = lookup.exactly(workspace, session)
    return bool(asker and asker.record.heir == workspace.caller.session)


def checked_steps(steps: Iterable[Step] | None) -> tuple[Step, ...] | None:
    if steps is None:
        return None
    checked = tuple(
        Step(optional_text(label) or "", *among((status,), STEP_STATUSES, "step status"))
        for label, status in steps
    )
    if not all(step.label for step in checked):
        raise InvalidInputError("Each step needs a label.")
    return checked


def optional_text(text: str | None) -> str | None:
    return clean_text(text or "", "text") or None
