from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from ace_hitl.cli import relay_fields
from ace_hitl.cli.command import (
    any_answer_option,
    command,
    duration,
    ref_argument,
    scope_option,
    session_option,
)
from ace_hitl.cli.console import Console
from ace_hitl.model import describe, receipts
from ace_hitl.model.errors import DeclinedError, EscalatedError, EventCancelledError, HitlError
from ace_hitl.model.plain import to_json, to_plain
from ace_hitl.model.values import Event

if TYPE_CHECKING:
    from ace_hitl.model.threads import ThreadMessage


@command("wait", "ace-hitl wait abc123 --timeout 90")
@ref_argument
@duration("--timeout", help="Give up after 90, 45s, 10m... Default: 4h.")
@duration(
    "--poll-every", help="The longest gap between fallback checks; an answer wakes it at once."
)
@click.option(
    "--session-id", "--session", help="The waiter's session. Default: the host's variable."
)
@click.option("--provider", help="A label for the waiter, such as codex. Default: $ACE_PROVIDER.")
@any_answer_option
@scope_option
def wait(console: Console, /, ref: str, session_id: str | None, **options: Any) -> None:
    """Block until an event is answered and any effect has ended. Anyone may wait, again and again.

    Exit 0: go ahead. 4: the approval has lapsed, or a pinned file has changed. 5: no answer yet, or
    a person asks back. 6: cancelled. 7: declined, by a choice or in words. 8: effect escalated.
    """
    report_wait(console, partial(console.hitl(session=session_id).wait, ref, **options))


def report_wait(console: Console, waiting: Callable[..., Event]) -> None:
    waiting = partial(waiting, on_messages=partial(_pass_on, console, console.result))
    _report(console, waiting, lambda event: console.result(event, _answered(event)), console.json)


def _pass_on(
    console: Console,
    say: Callable[[object, str], None],
    event: Event,
    messages: "list[ThreadMessage]",
) -> None:
    """On stdout, unless the answer is about to be printed there."""
    from ace_hitl.cli.formatting import thread_message

    text = "\n\n".join(map(thread_message, messages))
    if event.open:
        say(to_plain(event) | {"messages": messages}, text)
    else:
        console.aside("messages", {"id": event.id, "messages": messages}, text)


def _report(
    console: Console,
    waiting: Callable[[], Event],
    say: Callable[[Event], None],
    if_cancelled: bool,
) -> None:
    """An answer is printed even if the wait ends in an error."""
    event = None
    try:
        event = waiting()
    except (EventCancelledError, DeclinedError, EscalatedError) as ending:
        event = ending.event
        raise
    finally:
        if event and (event.answer or if_cancelled):
            say(event)
        if event and event.answered_by and event.path:
            # A wait can return ahead of the Markdown. Looking brings that up to date.
            with suppress(HitlError):
                console.hitl().content(event.id)


@command("consume", "ace-hitl consume abc123 | jq -r .answer")
@ref_argument
@duration("--timeout", help="Give up after 90, 45s, 10m... Default: never.")
@any_answer_option
@scope_option
@session_option
def consume(console: Console, /, ref: str, **options: Any) -> None:
    """Wait for the answer and take it. Only the requester can, and only once.

    It exits as `wait` does, or 4 if the answer was taken before. Only this prints a secret, and
    one that nothing reads is kept.
    """
    marking_read = partial(_pass_on, console, console.relay_result)
    taking = partial(console.hitl().consume, ref, on_messages=marking_read, **options)
    _report(console, taking, partial(_report_consumed, console), if_cancelled=False)


def _report_consumed(console: Console, event: Event) -> None:
    answer = {"answer": event.answer, "choice": event.choice, "outcome": event.outcome}
    answer["note"] = event.note
    form = {"selected": event.selected, "values": event.values, "sensitive": event.sensitive}
    fields = relay_fields.names(event) | answer | form | relay_fields.effect(event)
    if not event.has_secret_in_it or console.terminal:
        console.relay_result(fields, _answered(event))
        return
    from ace_hitl.cli.secret_output import write_secret

    data = f"{to_json(fields)}\n".encode(errors="surrogateescape")
    write_secret(data, lambda: console.hitl().give_back(event), event.id)


def _answered(event: Event) -> str:
    lines = [f"HITL event answered: {describe.name(event)}", f"Answer: {event.answer}"]
    lines += receipts.decision(event)
    if _awaits_consume(event):
        lines.append(f"The secret is not printed here. Take it, once: ace-hitl consume {event.id}")
    if event.is_proposal and not (event.declined or event.consumed_at):
        lines.append(f"Next: ace-hitl apply {event.id}")
    if event.self_answered:
        lines.append(receipts.answerer(event))
    if event.resume_instructions:
        lines.append(f"Resume: {event.resume_instructions}")
    if event.request and event.request.provider == "lab":
        lines += _lab_receipt(event)
    return "\n".join(lines + receipts.effect_result(event))


def _awaits_consume(event: Event) -> bool:
    went_to_effect = event.effect and event.effect.state != "skipped"
    is_spent = event.consumed_at or event.secret_expired or went_to_effect
    return event.took_secret and not (is_spent or event.declined)


def _lab_receipt(event: Event) -> list[str]:
    """The lines that scripts written for the Ruby tool look for."""
    callback = str(relay_fields.public(event).get("effect_state", ""))
    lines = [
        f"Lab request delivered: {event.id} ({callback or event.state})",
        f"Lab request: {event.request_id}",
    ]
    return lines + [f"Effect callback: {callback.removeprefix('callback-')}"] * bool(callback)
