import click

from ace_hitl.cli.command import command, ref_argument, scope_option
from ace_hitl.cli.console import Console, Styled
from ace_hitl.model import describe
from ace_hitl.model.describe import labelled
from ace_hitl.model.plain import to_plain
from ace_hitl.model.times import iso
from ace_hitl.model.values import Event


@command("show", "ace-hitl show abc123", 'vi "$(ace-hitl show abc123 --path)"')
@ref_argument
@click.option("--path", is_flag=True, help="Print only the path of its file.")
@click.option("--content", is_flag=True, help="Print its file.")
@scope_option
def show(console: Console, /, ref: str, path: bool, content: bool, scope: str | None) -> None:
    """Show one event. ID is its id, a unique ending of that, or its request id."""
    hitl = console.hitl()
    event = hitl.show(ref, scope=scope)
    location = f"Resolved Location: worktree={event.worktree} path={event.path}"
    elsewhere = [location] if event.worktree != hitl.worktree else []
    if path:
        console.result(event, _exact(console, str(event.path)))
    elif content:
        text = hitl.content(ref, scope=scope)
        whole = "\n".join([*elsewhere, text.removesuffix("\n")])
        console.result(to_plain(event) | {"content": text}, _exact(console, whole))
    else:
        lines = [*_summary(event, console.terminal), *_history(event, console.terminal), *elsewhere]
        lines.append(f"Path: {event.path}")
        if not event.message_count:
            console.result(event, "\n".join(lines))
            return
        from ace_hitl.cli.talk import thread_message

        messages = hitl.threads.show(event.id).messages
        text = "\n\n".join(["\n".join(lines), *map(thread_message, messages)])
        console.result(to_plain(event) | {"messages": messages}, text)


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
        f"Answer: {event.answer or '(none)'}",
    ]


def _history(event: Event, terminal: bool) -> list[str]:
    """For a plain event in a pipe, nothing is added to the Ruby tool's lines but warnings."""
    full = terminal or event.request is not None
    lines = describe.decision(event)
    if event.answered_by and (full or event.self_answered):
        lines.append(describe.answerer(event))
    if event.cancelled_at:
        who = f"by {event.cancelled_by} " if event.cancelled_by else ""
        lines.append(
            labelled("Cancelled", f"{who}at {iso(event.cancelled_at)}: {event.cancel_reason}")
        )
    lines += describe.effect_result(event)
    if event.problem:
        lines.append(labelled("Problem", event.problem))
    if event.draft:
        lines.append(labelled("Draft (not sent)", event.draft))
    lines += [labelled("Refused edit", edit.text) for edit in event.refused]
    if full:
        receipts = {"Collected": event.collected_at, "Consumed": event.consumed_at}
        lines += [f"{label}: {iso(at)}" for label, at in receipts.items() if at]
        lines.append(f"Asked by: {describe.asker(event)} · {describe.situation(event)}")
        lines += [f"Request: {event.request_id}"] if event.request_id else []
        lines.append(f"Digest: {event.digest}")
    return lines
