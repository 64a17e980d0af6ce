"""The verbs that list sessions and talk to them."""

from ace_hitl.model.describe import age
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import one_line
from ace_hitl.model.times import iso
from ace_hitl.people.slack.commands import words
from ace_hitl.people.slack.commands.channel import Channel, Seen, gist, is_running
from ace_hitl.people.slack.commands.request import Reply
from ace_hitl.people.slack.markup import cut

_DOING_BYTES = 200


def steer(channel: Channel, text: str) -> Reply:
    (session, _, door), instruction = channel.meant_and_rest(text, is_running, "is running")
    if not instruction:
        command = channel.request.command
        raise InvalidInputError(f"Say what to do: {command} steer {session.id} TEXT")
    message = door.sessions.tell(session.id, instruction)
    return Reply(f"Queued for {session.id}. {session.arrival}", message.text)


def task(channel: Channel, text: str) -> Reply:
    request = channel.request
    given, wanted = words.options(text, {"workspace": True})
    if not wanted:
        raise InvalidInputError(f"Say what to do: {request.command} task TEXT")
    workspace = channel.workspace(given.get("workspace"))
    queued = request.open(workspace).sessions.tell(None, wanted)
    return Reply(f"Queued for the next session in {workspace.name}.", queued.text)


def sessions(channel: Channel, text: str) -> Reply:
    wants_all = words.keyword(text).lstrip("-") == "all"
    words.nothing_more("" if wants_all else text)
    shown = [seen for seen in channel.sessions if wants_all or _is_of_note(seen)]
    hidden = len(channel.sessions) - len(shown)
    names = ", ".join(each.name for each in channel.workspaces)
    count = f"{len(shown) or 'No'} session{'s' * (len(shown) > 1)} in {names}."
    more = f" {hidden} stopped or cleared: {channel.request.command} sessions --all" * bool(hidden)
    return Reply(count + more, "\n".join(map(_entry, shown)) or None)


def _is_of_note(seen: Seen) -> bool:
    return seen.session.status not in ("stopped", "cleared")


def _entry(seen: Seen) -> str:
    """Short lines in place of a table, which a phone would wrap."""
    session, managed = seen.session, seen.session.managed
    heading = (
        session.id,
        session.shown_status,
        session.protocol or "unknown",
        managed and managed.agent,
    )
    remarks = (
        f"{seen.workspace.name}, on {session.branch}" if session.branch else seen.workspace.name,
        f"seen {age(session.last_seen_at)} ago",
        session.waiting_on and f"asks {', '.join(session.waiting_on)}",
        session.unread and f"{session.unread} queued",
    )
    doing = session.message if managed and not managed.over else None
    lines = (
        f"owner {session.user} · created {iso(session.first_seen_at)}",
        " · ".join(remark for remark in remarks if remark),
        gist(session),
        doing and f"now: {cut(doing, _DOING_BYTES)}",
    )
    return "\n  ".join(map(one_line, (" · ".join(filter(None, heading)), *filter(None, lines))))
