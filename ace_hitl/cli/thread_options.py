"""The options that the `thread` commands share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from ace_hitl.cli.command import complete_event_ids, optional_ref_argument, split_commas, to_seconds
from ace_hitl.cli.console import Console
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.mail import Artifact, Content
from ace_hitl.model.text import MAX_TEXT_BYTES

Decorator = Callable[[Any], Any]


def _together(*decorators: Decorator) -> Decorator:
    return lambda function: reduce(lambda done, add: add(done), reversed(decorators), function)


def _or_the_groups(context: click.Context, _: click.Parameter, name: str | None) -> str | None:
    return name or (context.parent.params.get("agent") if context.parent else None)


def agent_option(*other_names: str, help: str = "Your name.") -> Decorator:
    help += " Default: $ACE_HITL_AGENT, then the session."
    return click.option(
        *other_names, "--agent", "agent", metavar="NAME", callback=_or_the_groups, help=help
    )


_thread_option = click.option("--thread", metavar="ID", help="The same as the argument.")
thread_argument = _together(
    click.argument("ref", metavar="ID", required=False, shell_complete=complete_event_ids),
    _thread_option,
)
optional_thread_argument = _together(optional_ref_argument, _thread_option)
artifact_options = _together(
    click.option("--artifact", multiple=True, metavar="PATH", help="Refer to a file. Repeatable."),
    click.option(
        "--artifact-kind", multiple=True, metavar="KIND", help="One for all, or one for each."
    ),
    click.option("--artifact-metadata-json", multiple=True, metavar="JSON", help="Likewise."),
)
content_options = _together(
    click.option("--summary", help="The message in one line."),
    click.option("--body", help="Its text."),
    click.option("--body-file", metavar="FILE", type=click.Path(), help="The same; - is stdin."),
    click.option("--payload-json", metavar="JSON", help="Data for a program."),
    artifact_options,
)
lease_option = click.option(
    "--lease-seconds", "lease", metavar="TIME", callback=to_seconds, help="Default: 900."
)
timeout_option = click.option(
    "--timeout-seconds",
    "--timeout",
    "timeout",
    metavar="TIME",
    callback=to_seconds,
    help="Give up after 90, 45s, 10m... Default: 4h.",
)
limit_option = click.option(
    "--limit", type=click.IntRange(max=10**9), metavar="N", help="At most this many."
)
pools_option = click.option(
    "--to", "pools", multiple=True, metavar="POOL", help="Also work sent to this name. Repeatable."
)


def statuses_option(help: str) -> Decorator:
    return click.option(
        "--status", "statuses", multiple=True, metavar="A,B", callback=split_commas, help=help
    )


def pop_optional_ref(options: dict[str, Any]) -> str | None:
    given: set[str] = {options.pop("ref"), options.pop("thread")} - {None}
    if len(given) > 1:
        raise click.UsageError("Give the thread once: as the argument, or as --thread.")
    return next(iter(given), None)


def pop_ref(options: dict[str, Any]) -> str:
    if ref := pop_optional_ref(options):
        return ref
    raise click.UsageError(
        "Missing required argument: the thread's id", click.get_current_context()
    )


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
