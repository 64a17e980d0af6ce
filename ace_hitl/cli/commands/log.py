from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import islice

import click

from ace_hitl.cli.command import command, optional_ref_argument
from ace_hitl.cli.console import Console
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.plain import to_json
from ace_hitl.model.times import iso, read_duration, read_time
from ace_hitl.model.values import LogEntry

_EACH_WRITE = 100


@command(
    "log",
    "ace-hitl log abc123",
    "ace-hitl log --since 2h --limit 50",
    "ace-hitl log --json | jq '.[].name'",
)
@optional_ref_argument
@click.option("--since", metavar="TIME", help="From a time ago, such as 2h or 7d, or from a date.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the latest N steps.")
def log(console: Console, /, ref: str | None, since: str | None, limit: int | None) -> None:
    """Every step in every worktree, oldest first, or those of one event, even a removed one."""
    hitl, moment = console.hitl(), _moment(since) if since else None
    if ref is None and not limit:
        _write(console, hitl.iter_log(since=moment))
    else:
        _write(console, hitl.log(ref, since=moment, limit=limit))


def _moment(text: str) -> datetime:
    try:
        if moment := read_time(text):
            return moment
        if (seconds := read_duration(text)) >= 0:
            return datetime.now(UTC) - timedelta(seconds=seconds)
    except InvalidInputError:
        pass
    raise InvalidInputError(
        f"Invalid --since '{text}'. Examples: 90m, 2h, 7d, 2026-04-02, '2026-04-02 12:30' (UTC)"
    )


def _write(console: Console, entries: Iterable[LogEntry]) -> None:
    rest, has_begun = iter(entries), False
    while some := list(islice(rest, _EACH_WRITE)):
        if console.json:
            console.say_as_is(", " if has_begun else "[", ", ".join(map(to_json, some)), end="")
        else:
            console.say("\n".join(map(_line, some)))
        has_begun = True
    if not has_begun:
        console.result([], "Nothing has been logged.")
    elif console.json:
        console.say_as_is("]")


def _line(entry: LogEntry) -> str:
    details = {"title": entry.title} if entry.name == "hitl.event.created" else {}
    fields = {**details, **entry.details}
    said = (f"{key}={to_json(value)}" for key, value in fields.items() if key != "digest")
    who = f"{entry.by}/{entry.face}" if entry.by else entry.face
    return "  ".join((iso(entry.at), entry.id, entry.name, who, *said))
