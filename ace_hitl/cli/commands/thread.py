from functools import partial
from typing import Any

import click

from ace_hitl.cli import formatting
from ace_hitl.cli.command import (
    Decorator,
    comma_list,
    command,
    complete_event_ids,
    duration,
    file_option,
    group,
    optional_ref_argument,
    priority_option,
    repeatable,
    session_option,
    together,
)
from ace_hitl.cli.console import Console
from ace_hitl.model.errors import InvalidInputError, NoAnswerError
from ace_hitl.model.mail import Artifact, Content
from ace_hitl.model.text import MAX_TEXT_BYTES
from ace_hitl.model.threads import KINDS, Thread, Wake


def _or_from_group(context: click.Context, _: click.Parameter, name: str | None) -> str | None:
    return name or (context.parent.params.get("agent") if context.parent else None)


def agent_option(*other_names: str) -> Decorator:
    help = "Your name. Default: $ACE_HITL_AGENT, then the session."
    return click.option(
        *other_names, "--agent", "agent", metavar="NAME", callback=_or_from_group, help=help
    )


_thread_option = click.option("--thread", metavar="ID", help="The same as the argument.")
thread_argument = together(
    click.argument("ref", metavar="ID", required=False, shell_complete=complete_event_ids),
    _thread_option,
)
optional_thread_argument = together(optional_ref_argument, _thread_option)
artifact_options = together(
    repeatable("--artifact", metavar="PATH", help="Refer to a file."),
    click.option(
        "--artifact-kind", multiple=True, metavar="KIND", help="One for all, or one for each."
    ),
    click.option("--artifact-metadata-json", multiple=True, metavar="JSON", help="Likewise."),
)
content_options = together(
    click.option("--summary", help="The message in one line."),
    click.option("--body", help="Its text."),
    file_option("--body-file", help="The same; - is stdin."),
    click.option("--payload-json", metavar="JSON", help="Data for a program."),
    artifact_options,
)
lease_option = duration("--lease-seconds", "lease", help="Default: 900.")
timeout_option = duration(
    "--timeout-seconds", "--timeout", "timeout", help="Give up after 90, 45s, 10m... Default: 4h."
)
limit_option = click.option(
    "--limit", type=click.IntRange(max=10**9), metavar="N", help="At most this many."
)
pools_option = repeatable("--to", "pools", metavar="POOL", help="Also work sent to this name.")


def statuses_option(help: str) -> Decorator:
    return comma_list("--status", "statuses", help=help)


def pop_optional_ref(options: dict[str, Any]) -> str | None:
    given: set[str] = {options.pop("ref"), options.pop("thread")} - {None}
    if len(given) > 1:
        raise click.UsageError("Give the thread once: as the argument, or as --thread.")
    return next(iter(given), None)


def pop_ref(options: dict[str, Any]) -> str:
    if ref := pop_optional_ref(options):
        return ref
    raise click.UsageError("Missing required argument: the thread's id")


def pop_content(console: Console, options: dict[str, Any]) -> Content:
    body, path = options.pop("body", None), options.pop("body_file", None)
    if body and path:
        raise InvalidInputError("Give --body or --body-file, not both.")
    if path:
        body = console.read_file(path, "body", "--body-file", MAX_TEXT_BYTES, exact=True)
    paths = options.pop("artifact")
    kinds = _one_for_each(paths, options.pop("artifact_kind"), "--artifact-kind")
    metadata = _one_for_each(
        paths, options.pop("artifact_metadata_json"), "--artifact-metadata-json"
    )
    artifacts = (
        Artifact(p, k or "file", m) for p, k, m in zip(paths, kinds, metadata, strict=True)
    )
    payload = options.pop("payload_json", None)
    return Content(options.pop("summary"), body or "", payload, tuple(artifacts))


def _one_for_each(paths: tuple[str, ...], given: tuple[str, ...], name: str) -> list[str | None]:
    if given and not (paths and len(given) in (1, len(paths))):
        raise InvalidInputError(f"{name} goes with --artifact: once for all, or once for each.")
    return [*given] if given[1:] else [given[0] if given else None] * len(paths)


def _say(console: Console, thread: Thread) -> None:
    sent = "\n".join(map(formatting.sent, thread.messages))
    console.result(thread, f"{formatting.thread_row(thread)}\n{sent}")


def _say_whole(console: Console, thread: Thread) -> None:
    console.result(thread, formatting.thread_whole(thread))


@command(
    "send", 'ace-hitl thread send --from lead --to ada --subject "Fix login" --body-file task.md'
)
@optional_thread_argument
@agent_option("--from")
@click.option("--to", metavar="NAME", help="A worker, or a pool of them. Default: anyone.")
@click.option("--subject", help="Needed for a new thread.")
@click.option("--kind", metavar="KIND", help=f"{', '.join(KINDS)}. Default: task.")
@priority_option(help="Default: normal.")
@click.option("--run", help="A label: the run that it belongs to.")
@click.option("--task", help="A label: the task.")
@content_options
@session_option
def send(console: Console, /, **options: Any) -> None:
    """Open a thread, or append to one. An unknown ID becomes the new thread's name."""
    ref, content = pop_optional_ref(options), pop_content(console, options)
    options["priority"] = options["priority"] or "normal"
    _say(console, console.hitl().threads.send(content, thread=ref, **options))


@command("fetch", "ace-hitl thread fetch --agent ada")
@agent_option()
@pools_option
@statuses_option("Your threads with one of these. Default: those that can be claimed.")
@click.option("--unread", is_flag=True, help="Your threads with messages that you have not read.")
@limit_option
@session_option
def fetch(console: Console, /, **options: Any) -> None:
    """Find work, most urgent first. It grants nothing, and exits 5 if there is none."""
    if not (found := console.hitl().threads.fetch(**options)):
        hint = "To see every thread: ace-hitl thread list"
        raise NoAnswerError(f"There is no matching work. {hint}", code="no_matching_work")
    console.result(found, "\n".join(map(formatting.thread_row, found)))


@command("claim", "ace-hitl thread claim --next --agent ada")
@optional_thread_argument
@click.option("--next", "takes_next", is_flag=True, help="Your most urgent open work; else exit 5.")
@agent_option()
@pools_option
@lease_option
@session_option
def claim(console: Console, /, takes_next: bool, **options: Any) -> None:
    """Take a thread's lease, and print its history. A rival exits 4."""
    ref = pop_optional_ref(options)
    if bool(ref) == takes_next:
        raise click.UsageError("Give a thread's id, or --next.")
    console.hitl().threads.claim(ref, deliver=partial(_say_whole, console), **options)


@command("renew", "ace-hitl thread renew abc123 --agent ada --lease-seconds 30m")
@thread_argument
@agent_option()
@lease_option
@session_option
def renew(console: Console, /, **options: Any) -> None:
    """Extend your lease, from now."""
    _say(console, console.hitl().threads.renew(pop_ref(options), **options))


@command(
    "update", 'ace-hitl thread update abc123 --agent ada --status blocked --summary "Which API?"'
)
@thread_argument
@agent_option("--from")
@click.option("--status", required=True, metavar="in_progress|blocked", help="Where it stands.")
@click.option(
    "--to", metavar="NAME", help="Whom to ask; `human` is a person. Default: its creator."
)
@content_options
@session_option
def update(console: Console, /, status: str, **options: Any) -> None:
    """Report progress, or ask the question that blocks you."""
    ref, content = pop_ref(options), pop_content(console, options)
    _say(console, console.hitl().threads.update(ref, status, content, **options))


@command(
    "reply",
    'ace-hitl thread reply abc123 --from lead --summary "Use v2"',
    'ace-hitl thread reply def456 "Which tables does this touch?"',
)
@thread_argument
@click.argument("text", metavar="[TEXT]", required=False)
@agent_option("--from")
@click.option("--to", metavar="NAME", help="Default: the other side.")
@click.option("--kind", metavar="KIND", help=f"{', '.join(KINDS)}. Default: answer.")
@click.option("--question", metavar="ID|none", help="Send it only if the thread asks you this now.")
@content_options
@session_option
def reply(console: Console, /, text: str | None, **options: Any) -> None:
    """Write to a thread. On any other event, ask back, or reply to that: it stays open.

    TEXT is the same as --body.
    """
    if text and (options["body"] or options["body_file"]):
        raise click.UsageError("Give the text once: as TEXT, --body or --body-file.")
    options["body"] = text or options["body"]
    ref, content = pop_ref(options), pop_content(console, options)
    _say(console, console.hitl().threads.reply(ref, content, **options))


@command("done", 'ace-hitl thread done abc123 --agent ada --summary "Fixed" --artifact fix.patch')
@thread_argument
@agent_option("--from")
@content_options
@session_option
def done(console: Console, /, **options: Any) -> None:
    """End a thread that you hold, with its result."""
    ref, content = pop_ref(options), pop_content(console, options)
    _say(console, console.hitl().threads.done(ref, content, **options))


@command("fail", 'ace-hitl thread fail abc123 --agent ada --summary "The API is gone"')
@thread_argument
@agent_option("--from")
@content_options
@session_option
def fail(console: Console, /, **options: Any) -> None:
    """End a thread that you hold, saying why it could not be done."""
    ref, content = pop_ref(options), pop_content(console, options)
    _say(console, console.hitl().threads.fail(ref, content, **options))


@command("cancel", 'ace-hitl thread cancel abc123 --agent lead --reason "No longer needed"')
@thread_argument
@agent_option("--from")
@click.option("--reason", "summary", help="Why.")
@artifact_options
@session_option
def cancel(console: Console, /, **options: Any) -> None:
    """End any open thread, and free its lease."""
    ref, content = pop_ref(options), pop_content(console, options)
    _say(console, console.hitl().threads.cancel(ref, content, **options))


@command("list", "ace-hitl thread list --status blocked,in_progress")
@click.option("--agent", metavar="NAME", help="Only this agent's threads, with its unread counts.")
@statuses_option("Only these.")
@click.option("--from", "--created-by", "created_by", metavar="NAME", help="Only this creator's.")
@click.option("--to", "--assigned-to", "assigned_to", metavar="NAME", help="Only this assignee's.")
@click.option("--run", help="Only those with this label.")
@click.option("--task", help="Likewise.")
@limit_option
@session_option
def list_threads(console: Console, /, **options: Any) -> None:
    """List threads, oldest first."""
    found = console.hitl().threads.list(**options)
    is_narrowed = any(options.values())
    nothing = (
        "No thread matches. All of them: ace-hitl thread list"
        if is_narrowed
        else "There are no threads."
    )
    console.result(found, "\n".join(map(formatting.thread_row, found)) or nothing)


@command("show", "ace-hitl thread show abc123 --agent lead --mark-read")
@thread_argument
@agent_option()
@click.option("--mark-read", is_flag=True, help="Move your cursor to its end.")
@session_option
def show(console: Console, /, **options: Any) -> None:
    """Show a thread, or any event's messages, in full."""
    console.hitl().threads.show(pop_ref(options), deliver=partial(_say_whole, console), **options)


def _say_wake(console: Console, wake: Wake) -> None:
    earlier = [
        f"Earlier, and not the reply: {formatting.thread_message(said)}" for said in wake.earlier
    ]
    blocks = [formatting.thread_row(wake.thread), *earlier, formatting.thread_message(wake.message)]
    console.result(wake, "\n\n".join(blocks))


@command("watch", "ace-hitl thread watch --agent lead --status blocked,done,failed --timeout 90")
@agent_option()
@statuses_option("Only a step that leaves a thread in one of these.")
@timeout_option
@session_option
def watch(console: Console, /, **options: Any) -> None:
    """Block until someone else changes one of your threads. A timeout exits 5."""
    console.hitl().threads.watch(deliver=partial(_say_wake, console), **options)


@command("wait-reply", "ace-hitl thread wait-reply abc123 --agent ada --timeout 90")
@thread_argument
@agent_option()
@click.option("--after-message", metavar="ID", help="Start after this one. Default: your cursor.")
@click.option("--after-event", type=int, metavar="N", help="The same, by a message's number.")
@comma_list("--kinds", help="Default: answer, control, result, and a person's question.")
@timeout_option
@click.option("--any-answer", is_flag=True, help="Exit 0 also on a person's no.")
@session_option
def wait_reply(console: Console, /, **options: Any) -> None:
    """Block until someone else writes.

    Exit 7: a person said no, which is printed. 5: not yet. 6: it was cancelled. 4: it has ended.
    """
    console.hitl().threads.wait_reply(
        pop_ref(options), deliver=partial(_say_wake, console), **options
    )


thread = group(
    "thread",
    "Work between agents, and messages on any event.",
    *(send, fetch, claim, renew, update, reply, done, fail, cancel),
    *(list_threads, show, watch, wait_reply),
    options=[click.Option(["--agent"], metavar="NAME", help="The default for --agent and --from.")],
)
