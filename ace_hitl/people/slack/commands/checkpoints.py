"""The verbs for checkpoints, which hold hashes and no content."""

from ace_hitl.model.errors import AmbiguousError, NotFoundError
from ace_hitl.model.sessions import Checkpoint, Session
from ace_hitl.model.text import one_line, split_word
from ace_hitl.model.times import iso
from ace_hitl.people.slack.commands import words
from ace_hitl.people.slack.commands.channel import Channel, Seen, is_running
from ace_hitl.people.slack.commands.request import Reply
from ace_hitl.server.slack.slash import checkpoint_for


def record(channel: Channel, text: str) -> Reply:
    (session, _, door), label = channel.meant_and_rest(text, is_running, "is running")
    made = checkpoint_for(door, session.id, words.unquoted(label))
    return Reply(f"Recorded a checkpoint of {session.id}.", _row(made))


def listing(channel: Channel, text: str) -> Reply:
    if text:
        wanted = [channel.meant(text, _is_listed, "is listed")]
    else:
        wanted = [seen for seen in channel.sessions if _is_listed(seen.session)]
    lines = []
    for session, _, door in wanted:
        if known := door.sessions.checkpoints(session.id):
            lines += [session.id, *(f"  {_row(each)}" for each in known)]
    return Reply("Checkpoints:" if lines else "There are no checkpoints.", "\n".join(lines) or None)


def changes(channel: Channel, text: str) -> Reply:
    word, rest = split_word(text)
    has_id = channel.is_id(word)
    candidates = [channel.named(word)] if has_id else channel.sessions
    ref = words.unquoted(rest if has_id else text)
    fitting = [(seen, made) for seen in candidates if (made := _latest(seen, ref))]
    if not fitting:
        raise NotFoundError(
            f"There is no checkpoint{f' {ref!r}' * bool(ref)}. "
            f"List them: {channel.request.command} session-checkpoints"
        )
    if len(fitting) > 1:
        rows = "\n".join(f"{seen.session.id}: {_row(made)}" for seen, made in fitting)
        raise AmbiguousError(f"Which checkpoint? Give its id:\n{rows}")
    [((session, _, door), made)] = fitting
    changed = door.sessions.changes(session.id, made.id)
    count = f"{len(changed) or 'No'} file{'s have' if len(changed) > 1 else ' has'} changed"
    return Reply(
        f"{count} since {made.label or made.id}, of {session.id}. Nothing was restored: "
        "a checkpoint holds no content.",
        "\n".join(f"{change.capitalize()}: {one_line(path)}" for path, change in changed) or None,
    )


def _latest(seen: Seen, ref: str) -> Checkpoint | None:
    known = reversed(seen.door.sessions.checkpoints(seen.session.id))
    wanted = one_line(ref).casefold()
    fitting = (c for c in known if wanted in ("", c.id, one_line(c.label or "").casefold()))
    return next(fitting, None)


def _is_listed(session: Session) -> bool:
    return session.status != "cleared"


def _row(made: Checkpoint) -> str:
    return f"{made.id}  {iso(made.created_at)}  {one_line(made.label or '(no label)')}"
