import os
from binascii import b2a_base64
from typing import TYPE_CHECKING

import click

from ace_hitl.cli.command import command, ref_argument, scope_option
from ace_hitl.cli.console import Console, Styled
from ace_hitl.model import describe, receipts
from ace_hitl.model.describe import labelled
from ace_hitl.model.errors import ConflictError, InvalidInputError, UnsupportedOperationError
from ace_hitl.model.plain import to_plain
from ace_hitl.model.text import visible
from ace_hitl.model.times import iso
from ace_hitl.model.values import Event

if TYPE_CHECKING:
    from ace_hitl.api.hitl import Hitl


@command(
    "show",
    "ace-hitl show abc123",
    'vi "$(ace-hitl show abc123 --path)"',
    "ace-hitl show abc123 --attachment plan.pdf > plan.pdf",
)
@ref_argument
@click.option("--path", is_flag=True, help="Print only the path of its file.")
@click.option("--content", is_flag=True, help="Print its file.")
@click.option("--attachment", metavar="NAME", help="Print only this attached file.")
@scope_option
def show(
    console: Console,
    /,
    ref: str,
    path: bool,
    content: bool,
    attachment: str | None,
    scope: str | None,
) -> None:
    """Show one event. ID is its id, a unique ending of that, or its request id."""
    if attachment and (path or content):
        raise click.UsageError("--attachment goes with neither --path nor --content.")
    hitl = console.hitl()
    if attachment:
        _print_attachment(console, attachment, hitl.attachment(ref, attachment, scope=scope))
        return
    event = hitl.show(ref, scope=scope)
    location = f"Resolved Location: worktree={event.worktree} path={event.path}"
    elsewhere = [location] if event.path and event.worktree != hitl.place else []
    if path and not (event.path or console.json):
        raise UnsupportedOperationError(
            f"HITL event '{event.id}' is on a server, and has no file here. To read it, use "
            f"--content. To answer in an editor: ace-hitl edit {event.id}"
        )
    if path:
        console.result(event, _exact(console, str(event.path)))
    elif content:
        text = hitl.content(ref, scope=scope)
        whole = "\n".join([*elsewhere, text.removesuffix("\n")])
        console.result(to_plain(event) | {"content": text}, _exact(console, whole))
    else:
        lines = [*_summary(event, console.terminal), *_history(event, console.terminal), *elsewhere]
        lines += [f"Its worktree is gone: {event.worktree}"] * event.worktree_gone
        lines.append(f"Path: {event.path}" if event.path else labelled("Worktree", event.worktree))
        fields, parts = to_plain(event), [_text(console, lines, event)]
        if event.is_proposal:
            about, change = _change(console, hitl, event)
            fields |= about
            parts[0] += f"\n{change}"
        if event.message_count:
            from ace_hitl.cli.formatting import thread_message

            fields["messages"] = hitl.threads.show(event.id).messages
            parts += [visible(thread_message(message)) for message in fields["messages"]]
        console.result(fields, Styled("\n\n".join(parts)))


def _print_attachment(console: Console, name: str, data: bytes) -> None:
    if console.json:
        encoded = b2a_base64(data, newline=False).decode()
        console.result({"name": name, "size": len(data), "base64": encoded}, "")
    elif not console.terminal:
        console.say_as_is(data.decode(errors="surrogateescape"), end="")
    else:
        try:
            console.say(_exact(console, data.decode()).removesuffix("\n"))
        except UnicodeDecodeError:
            raise InvalidInputError(f"{name} is not text. Save it, by adding: > FILE") from None


def _change(console: Console, hitl: "Hitl", event: Event) -> tuple[dict[str, object], str]:
    """What a proposal adds to the JSON, and to the text."""
    from ace_hitl.model.diffs import as_text

    state, why = hitl.apply_state(event.id), visible(event.cannot_apply or "")
    receipt = {
        "applied": "yes",
        "not_applied": f"no, and it cannot be: {why}" if why else "no",
        "unfinished": f"an apply has begun and not ended; to end it: ace-hitl apply {event.id}",
    }[state]
    try:
        diff = hitl.diff(event.id)
    except ConflictError as error:
        console.warn(str(error))
        return {"diff": None, "apply_state": state}, f"Applied: {receipt}"
    shown = "" if console.json else as_text(diff, coloured=_is_coloured(console))
    return {"diff": diff, "apply_state": state}, f"Applied: {receipt}\n\n{shown}"


def _exact(console: Console, text: str) -> str:
    """A program gets the very bytes."""
    if console.terminal:
        return text.replace("\r\n", "\n").removeprefix("\ufeff").removesuffix("\r")
    return Styled(text)


def _summary(event: Event, terminal: bool) -> list[str]:
    return [
        f"ID: {event.id}",
        labelled("Title", event.title),
        labelled("Status", event.status),
        labelled("Kind", event.kind),
        labelled("Tags", ", ".join(event.tags)),
        labelled("Questions", " | ".join(event.questions)),
        *([labelled("Context", event.context)] if event.context else []),
        *(describe.enclosures(event) if event.request or terminal else []),
        *describe.terms(event),
        *_explanation(event),
        f"Answer: {event.answer or '(none)'}",
    ]


def _explanation(event: Event) -> list[str]:
    if not event.explanation:
        return []
    from ace_hitl.model import explanations

    lines = explanations.lines(event)
    if explanations.offers(event):
        lines.append(f"Can always allow: {explanations.spell_offers(event)}")
        reach, *wider = explanations.reaches(event)
        lines.append(f"  To approve it so: {explanations.always_command(event, reach)}")
        lines += [f"  For more than that: --always {' or '.join(wider)}"] * bool(wider)
    return lines


def _text(console: Console, lines: list[str], event: Event) -> str:
    if not event.explanation:
        return visible("\n".join(lines))
    from ace_hitl.model.explanations import for_terminal

    return for_terminal(lines, event, coloured=_is_coloured(console))


def _is_coloured(console: Console) -> bool:
    return console.terminal and not os.environ.get("NO_COLOR")


def _history(event: Event, terminal: bool) -> list[str]:
    """For a plain event in a pipe, nothing is added to the Ruby tool's lines but warnings."""
    full = terminal or event.request is not None
    lines = [f"Chosen: {receipts.chosen(event)}"] if receipts.has_chosen_label(event) else []
    lines += receipts.decision(event)
    if event.answered_by and (full or event.self_answered):
        lines.append(receipts.answerer(event))
    if event.cancelled_at:
        who = f"by {event.cancelled_by} " if event.cancelled_by else ""
        lines.append(
            labelled("Cancelled", f"{who}at {iso(event.cancelled_at)}: {event.cancel_reason}")
        )
    lines += receipts.effect_result(event)
    lines += describe.changes(event)
    if problem := describe.problem(event):
        lines.append(labelled("Problem", problem))
    if event.draft:
        lines.append(labelled("Draft (not sent)", event.draft))
    lines += [labelled("Refused edit", edit.text) for edit in event.refused]
    if full:
        collected_at = None if event.secret_expired else event.collected_at
        times = {"Collected": collected_at, "Consumed": event.consumed_at}
        lines += [f"{label}: {iso(at)}" for label, at in times.items() if at]
        lines.append(f"Asked by: {describe.asker(event)} · {describe.situation(event)}")
        lines += [f"Request: {event.request_id}"] if event.request_id else []
        lines.append(f"Digest: {event.digest}")
    return lines
