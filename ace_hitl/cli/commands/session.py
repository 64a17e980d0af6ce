from contextlib import suppress
from typing import Any

import click

from ace_hitl.cli import formatting
from ace_hitl.cli.command import command, duration, group, scope_option, session_option
from ace_hitl.cli.console import Console
from ace_hitl.model import describe
from ace_hitl.model.errors import HitlError
from ace_hitl.model.plain import to_plain
from ace_hitl.model.sessions import PAUSED, Delivery, Recovery, Session, Step, never_delivered
from ace_hitl.model.values import Event

_target = click.argument("target", metavar="SESSION")
_no_wait = click.option("--no-wait", is_flag=True, help="Return before the handshake has ended.")


def _say(console: Console, session: Session) -> None:
    console.result(session, formatting.session_row(session))


def _say_started(console: Console, session: Session) -> None:
    lines = [formatting.session_row(session), f"Worktree: {session.worktree}"]
    lines += [f"Follow it: ace-hitl inbox, or ace-hitl session show {session.id}"]
    console.result(session, "\n".join(lines))


@command(
    "start",
    'ace-hitl session start "Fix the failing test"',
    'ace-hitl session start "Upgrade Django" --agent gemini --branch django-6',
)
@click.argument("prompt")
@click.option("--agent", metavar="NAME", help="From the setting `agents`. Default: its first.")
@click.option("--workspace", metavar="NAME", help="From the setting `workspaces`. Default: here.")
@click.option("--new-worktree", is_flag=True, help="Run it in a new worktree, on a new branch.")
@click.option("--branch", metavar="NAME", help="The same, and name that branch.")
@_no_wait
def start(console: Console, /, prompt: str, no_wait: bool, **options: Any) -> None:
    """Start an agent that speaks ACP. It runs on after this command. - reads PROMPT from stdin."""
    sessions = console.hitl().sessions
    _say_started(
        console, sessions.start(console.text_or_stdin(prompt), wait=not no_wait, **options)
    )


@command("stop", "ace-hitl session stop 3f2a")
@_target
def stop(console: Console, /, target: str) -> None:
    """End an agent that `session start` started, with its processes and its open questions."""
    _say(console, console.hitl().sessions.stop(target))


@command("restart", "ace-hitl session restart 3f2a")
@_target
@_no_wait
def restart(console: Console, /, target: str, no_wait: bool) -> None:
    """Stop a managed agent, and start a new session with the same prompt, agent and worktree."""
    _say_started(console, console.hitl().sessions.restart(target, wait=not no_wait))


_own_or_target = click.argument("target", metavar="[SESSION]", required=False)


def _steps(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[Step] | None:
    parted = (text.rpartition("=") for text in texts)
    return [Step(label, last) if equals else Step(last) for label, equals, last in parted] or None


_progress = click.option(
    "--progress",
    multiple=True,
    metavar="LABEL=STATUS",
    callback=_steps,
    help="A step: done, in_progress or pending. Repeat it; the list replaces the last one.",
)


def _listed(session: Session) -> str:
    if not session.undelivered:
        return formatting.session_row(session)
    import shlex

    lost = f"Its worktree was removed. {never_delivered(session.undelivered)}"
    advice = f"To take it off this list: ace-hitl session clear {shlex.quote(session.id)}"
    return "\n".join((formatting.session_row(session), *map(describe.indented, (lost, advice))))


@command("list", "ace-hitl session list")
@click.option("--all", "cleared", is_flag=True, help="Also those that were cleared.")
@scope_option
def list_sessions(console: Console, /, **options: Any) -> None:
    """Each agent: where, when last seen, its progress, what it waits on, and queued messages."""
    hitl = console.hitl()
    found = hitl.sessions.list(**options)
    lines = [*map(_listed, found)] or ["No session is known."]
    if not console.json:
        lines += [
            describe.labelled(f"For the next session ({task.id})", task.text)
            for task in hitl.sessions.tasks()
        ]
    console.result(found, "\n".join(lines))
    if not found:
        console.note_scope(hitl, options["scope"])


@command("show", "ace-hitl session show 3f2a")
@_own_or_target
@session_option
def show(console: Console, /, target: str | None) -> None:
    """One session, with its latest messages and their states."""
    sessions = console.hitl().sessions
    session = sessions.show(target)
    messages = sessions.messages(session.id)
    lines = [
        formatting.session_row(session),
        f"Worktree: {session.worktree}",
        *[session.arrival] * session.gone,
        *formatting.run(session),
        *formatting.steps(session.progress),
    ]
    blocks = ["\n".join(lines), *(formatting.message(said, with_state=True) for said in messages)]
    console.result(to_plain(session) | {"messages": messages}, "\n\n".join(blocks))
    if session.unseen_reply and not (console.json or console.hitl()._workspace.caller.session):
        with suppress(HitlError):  # Whoever may only read has still been shown it.
            sessions.mark_seen(session.id, session.unseen_reply)


@command(
    "ping",
    'ace-hitl session ping "Running the tests" --progress build=done --progress test=in_progress',
)
@click.argument("text", metavar="[TEXT]", required=False)
@click.option("--message", help="What you are doing; the same as TEXT.")
@_progress
@click.option("--idle", is_flag=True, help="Your turn has ended, so silence is no stall.")
@session_option
def ping(console: Console, /, text: str | None, message: str | None, **options: Any) -> None:
    """Send a heartbeat, and learn whether you are paused or have messages."""
    session = console.hitl().sessions.ping(text or message, **options)
    lines = [formatting.session_row(session), *[PAUSED] * session.paused]
    lines += ["Take your messages: ace-hitl session inbox"] if session.unread else []
    console.result(session, "\n".join(lines))


@command("inbox", "ace-hitl session inbox --wait --timeout 90")
@click.option("--peek", is_flag=True, help="Leave them queued.")
@click.option("--wait", is_flag=True, help="Block for a message, a pause or a resume; else exit 5.")
@duration("--timeout", help="With --wait: give up after 90, 45s, 10m... Default: 4h.")
@session_option
def inbox(console: Console, /, **options: Any) -> None:
    """Take your messages, in order. They count as delivered once they have been written out."""
    if options["timeout"] is not None and not options["wait"]:
        raise click.UsageError("--timeout goes with --wait.")

    def say(delivery: Delivery) -> None:
        blocks = [*map(formatting.message, delivery.messages), *[PAUSED] * delivery.paused]
        nothing = "This session is resumed. Go on." if options["wait"] else "No messages."
        console.result(delivery, "\n\n".join(blocks) or nothing)

    console.hitl().sessions.inbox(deliver=say, **options)


@command("reply", 'ace-hitl session reply "Switched to the v2 API"')
@click.argument("text")
@click.option("--reply-to", "--in-reply-to", metavar="ID", help="Settle only this message.")
@click.option("--require-awaiting", is_flag=True, help="Drop it, unless a message awaits a reply.")
@session_option
def reply(console: Console, /, text: str, **options: Any) -> None:
    """Reply to the operator. It settles every message that you were given. - reads stdin."""
    sent = console.hitl().sessions.reply(console.text_or_stdin(text), **options)
    console.result(sent, f"Replied: {sent.id}" if sent else "Dropped: no message awaits a reply.")


@command("pause", "ace-hitl session pause 3f2a")
@_target
def pause(console: Console, /, target: str) -> None:
    """Tell a session to stop until it is resumed. A managed one's turn is cancelled."""
    _say(console, console.hitl().sessions.pause(target))


@command("resume", 'ace-hitl session resume 3f2a "Go on, but skip the migration"')
@_target
@click.argument("text", metavar="[TEXT]", required=False)
def resume(console: Console, /, target: str, text: str | None) -> None:
    """Let a paused session go on, with any instruction."""
    _say(console, console.hitl().sessions.resume(target, text))


@command("clear", "ace-hitl session clear 3f2a")
@_target
def clear(console: Console, /, target: str) -> None:
    """Take a session off the lists, until it is heard from again. Its questions stay open.

    A managed one is ended at once, and its questions are withdrawn.
    """
    _say(console, console.hitl().sessions.clear(target))


@command("recover", "ace-hitl session recover")
@_own_or_target
@session_option
def recover(console: Console, /, target: str | None) -> None:
    """After a restart: your open questions, uncollected answers, tasks and last progress.

    SESSION is the id that you had before, if it was another.
    """
    sessions = console.hitl().sessions
    sessions.recover(target, deliver=lambda found: console.result(found, _recovered(found)))


def _recovered(found: Recovery) -> str:
    def fetching(event: Event) -> str:
        return f"{describe.name(event)}\n    ace-hitl wait {event.id} --timeout 90"

    session = found.session
    blocks = [
        *(f"Still open: {fetching(event)}" for event in found.questions),
        *(f"Answered; collect it before you act: {fetching(event)}" for event in found.answers),
        *(f"You hold a thread: ace-hitl thread show {ref}" for ref in found.threads),
        *map(formatting.message, (*found.tasks, *found.messages)),
    ] or ["Nothing was left open."]
    blocks += (
        [f"Last checkpoint: {formatting.checkpoint(found.checkpoint)}"] if found.checkpoint else []
    )
    blocks += [
        f"Another session left a question here. If that was you: ace-hitl session recover {other}"
        for other in found.others
    ]
    head = "\n".join([formatting.session_row(session), *formatting.steps(session.progress)])
    return "\n\n".join([head, *blocks, *[PAUSED] * session.paused])


@command(
    "checkpoint",
    'ace-hitl session checkpoint "before the refactor"',
    "ace-hitl session checkpoint --changes",
)
@click.argument("label", metavar="[LABEL]", required=False)
@_progress
@click.option("--list", "lists", is_flag=True, help="List them, and record none.")
@click.option("--changes", is_flag=True, help="List the files changed since LABEL, or the latest.")
@session_option
def checkpoint(
    console: Console, /, label: str | None, progress: list[Step] | None, lists: bool, changes: bool
) -> None:
    """Record your progress and the worktree's state. No file is saved, and none can be restored."""
    if (lists and (changes or label)) or (progress and (lists or changes)):
        raise click.UsageError("Record one, or --list, or --changes [LABEL]: one at a time.")
    sessions = console.hitl().sessions
    if lists:
        known = sessions.checkpoints()
        console.result(
            known, "\n".join(map(formatting.checkpoint, known)) or "There are no checkpoints."
        )
    elif changes:
        changed = sessions.changes(since=label)
        rows = (describe.labelled(change.capitalize(), path) for path, change in changed)
        console.result(changed, "\n".join(rows) or "Nothing has changed.")
    else:
        made = sessions.checkpoint(label, progress=progress)
        console.result(made, formatting.checkpoint(made))


session = group(
    "session",
    "Running agents. ping, inbox, reply, recover and checkpoint are the agent's; the rest yours.",
    *(list_sessions, show, start, stop, restart, pause, resume, clear),
    *(ping, inbox, reply, recover, checkpoint),
)
