import click

from ace_hitl.cli import relay_fields
from ace_hitl.cli.command import command, complete_event_ids, scope_option
from ace_hitl.cli.console import Console
from ace_hitl.model import describe
from ace_hitl.model.describe import labelled
from ace_hitl.model.plain import to_plain
from ace_hitl.model.text import one_line
from ace_hitl.model.values import Duty, Event, LogEntry


@command("pending", "ace-hitl pending", "ace-hitl pending | jq -r '.[].question'")
@scope_option
def pending(console: Console, /, scope: str | None) -> None:
    """Open events outside the archive, oldest first, with all that an answer would approve."""
    hitl = console.hitl()
    events = hitl.pending(scope=scope)
    text = "\n\n".join(map(_asked, events)) or "Nothing is pending."
    console.relay_result([relay_fields.pending(event) for event in events], text)
    if not events:
        console.note_scope(hitl, scope)


@command("states", "ace-hitl states | jq '.[] | {id, state}'")
@scope_option
def states(console: Console, /, scope: str | None) -> None:
    """Each event's state: created, answer-delivered, consumed or cancelled. Never its answer."""
    hitl = console.hitl()
    events = hitl.states(scope=scope)
    rows = (f"{event.id}  {event.state:<16}  {one_line(event.title)}" for event in events)
    text = "\n".join(rows) or "No HITL events found"
    console.relay_result([relay_fields.public(event) for event in events], text)
    if not events:
        console.note_scope(hitl, scope)


@command("duty", "ace-hitl duty", "ace-hitl duty --ack abc123")
@click.option(
    "--ack",
    metavar="ID",
    shell_complete=complete_event_ids,
    help="Take an escalated or lost event, or a stalled session, out of duty.",
)
@scope_option
def duty(console: Console, /, ack: str | None, scope: str | None) -> None:
    """All that needs a person: open events, effects that did not succeed, open events that
    were deleted with no backup, and sessions that have gone silent.
    Nothing retries by itself."""
    hitl = console.hitl()
    if ack:
        event_id = hitl.acknowledge(ack, scope=scope)
        console.relay_result({"id": event_id, "acknowledged": True}, f"Acknowledged: {event_id}")
        return
    found = hitl.duty(scope=scope)
    escalated = [
        relay_fields.public(event) | relay_fields.effect(event) for event in found.escalated
    ]
    fields = {
        "pending": [relay_fields.pending(event) for event in found.pending],
        "escalated": escalated + [_lost_fields(step) for step in found.lost],
    }
    if found.stalled:
        fields["stalled"] = to_plain(found.stalled)
    console.relay_result(fields, _duty(found))
    if not any(found):
        console.note_scope(hitl, scope)


def _heading(event: Event, icon: str) -> str:
    return f"{icon} {event.id}  {one_line(event.headline)}  ({describe.situation(event)})"


def _block(heading: str, lines: list[str]) -> str:
    return "\n".join([heading, *lines]).replace("\n", "\n    ")


def _asked(event: Event) -> str:
    lines = [labelled("Question", text) for text in event.questions if text != event.title]
    lines += [f"Context: ace-hitl show {event.id}"] if event.context else []
    lines += [f"Messages: ace-hitl thread show {event.id}"] if event.message_count else []
    lines += describe.enclosures(event) + describe.terms(event) + describe.changes(event)
    lines += [labelled("Problem", event.problem)] if describe.problem(event) else []
    return _block(_heading(event, "○"), lines)


def _escalated(event: Event) -> str:
    lines = [f"Effect: {describe.command_line(event.effect)}"] if event.effect else []
    from ace_hitl.model.receipts import effect_result  # `pending` starts sooner without it.

    return _block(_heading(event, "!"), lines + effect_result(event))


def _lost(step: LogEntry) -> str:
    lines = [f"Still open when it was removed from {step.worktree}", f"See: ace-hitl log {step.id}"]
    return _block(f"! {step.id}  {one_line(step.title or '')}", lines)


def _lost_fields(step: LogEntry) -> dict[str, object]:
    return {
        "id": step.request_id or step.id,
        "ace_hitl_id": step.id,
        "state": "lost",
        "updated_at": int(step.at.timestamp()),
        "title": step.title,
        "worktree": step.worktree,
    }


def _duty(found: Duty) -> str:
    asked = [*map(_asked, found.pending)]
    troubled = [*map(_escalated, found.escalated), *map(_lost, found.lost)]
    if asked:
        asked.insert(0, "Pending. To answer: ace-hitl answer, or ace-hitl update ID --answer TEXT")
    if troubled:
        troubled.insert(0, "Escalated. When dealt with: ace-hitl duty --ack ID")
    if found.stalled:
        from ace_hitl.cli.formatting import session_row

        troubled.append(
            "Stalled. Try: ace-hitl tell SESSION TEXT. If it is gone: duty --ack SESSION"
        )
        troubled.append("\n".join(f"… {session_row(session)}" for session in found.stalled))
    return "\n\n".join(asked + troubled) or "Nothing needs you."
