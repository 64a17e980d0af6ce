"""The slash command's verbs, their table, and the help that is made from it."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import NamedTuple

from ace_hitl.model.describe import age
from ace_hitl.model.errors import (
    AmbiguousError,
    HitlError,
    InvalidInputError,
    NotFoundError,
    UnsupportedOperationError,
)
from ace_hitl.model.sessions import ENDED, Checkpoint, Session, never_delivered
from ace_hitl.model.text import one_line, split_word
from ace_hitl.model.times import iso
from ace_hitl.people.slack.commands import words
from ace_hitl.people.slack.commands.channel import (
    Channel,
    ListedSession,
    Reply,
    Request,
    gist,
    spelled_as,
)
from ace_hitl.people.slack.markup import cut

_DOING_BYTES, _UNDELIVERED_BYTES = 200, 1000
_START_OPTIONS = {"agent": True, "workspace": True, "new-worktree": False, "branch": True}


def steer(channel: Channel, text: str) -> Reply:
    (session, _, hitl), instruction = channel.meant_and_rest(text, _is_running, "is running")
    if not instruction:
        command = channel.request.command
        raise InvalidInputError(f"Say what to do: {command} steer {session.id} TEXT")
    message = hitl.sessions.tell(session.id, instruction)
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
    shown = [seen for seen in channel.sessions if wants_all or _is_shown_by_default(seen)]
    hidden = len(channel.sessions) - len(shown)
    names = ", ".join(each.name for each in channel.workspaces)
    count = f"{len(shown) or 'No'} session{'s' * (len(shown) > 1)} in {names}."
    more = f" {hidden} stopped or cleared: {channel.request.command} sessions --all" * bool(hidden)
    return Reply(count + more, "\n".join(map(_entry, shown)) or None)


def _is_shown_by_default(seen: ListedSession) -> bool:
    return seen.session.status not in ("stopped", "cleared") or bool(seen.session.undelivered)


def _entry(seen: ListedSession) -> str:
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
    lost = never_delivered(session.undelivered) if session.undelivered else None
    lines = (
        f"owner {session.user} · created {iso(session.first_seen_at)}",
        " · ".join(remark for remark in remarks if remark),
        gist(session),
        doing and f"now: {cut(doing, _DOING_BYTES)}",
        lost and cut(lost, _UNDELIVERED_BYTES),
    )
    return "\n  ".join(map(one_line, (" · ".join(filter(None, heading)), *filter(None, lines))))


def start(channel: Channel, text: str) -> Reply:
    request = channel.request
    given, prompt = words.options(text, _START_OPTIONS)
    if not prompt:
        raise InvalidInputError(f"Say what to do: {request.command} session-start PROMPT")
    workspace = channel.workspace(given.get("workspace"))
    hitl = request.open(workspace)
    sessions, agent = hitl.sessions, given.get("agent")
    session = sessions.start(
        prompt,
        agent=agent and spelled_as(agent, sessions.agents()),
        new_worktree="new-worktree" in given,
        branch=given.get("branch"),
    )
    notes = [f"Started {session.id} in {workspace.name}."]
    home = hitl.workspace_finder(request.settings.workspaces)(session.worktree)
    if home.channel != request.channel:
        notes.append(f"Its thread is in the channel of {home.name}, {home.channel}.")
    if late := [word for word in prompt.split() if words.option_in(word) in _START_OPTIONS]:
        notes.append(f"{late[0]} is a part of the prompt: an option counts only before that.")
    return Reply(" ".join(notes))


def stop(channel: Channel, text: str) -> Reply:
    session, _, hitl = channel.meant(text, _runs_managed, "is a running, managed one")
    return _status(hitl.sessions.stop(session.id))


def restart(channel: Channel, text: str) -> Reply:
    def can_be_replaced(session: Session) -> bool:
        managed = session.managed
        return bool(managed and not managed.replaced_by and session.status != "cleared")

    any_runs = any(_runs_managed(seen.session) for seen in channel.sessions)
    fits = _runs_managed if any_runs else can_be_replaced
    session, _, hitl = channel.meant(text, fits, "can be restarted")
    return Reply(f"Restarted {session.id} as {hitl.sessions.restart(session.id).id}.")


def pause(channel: Channel, text: str) -> Reply:
    session, _, hitl = channel.meant(text, lambda s: s.is_running and not s.paused, "is at work")
    paused = hitl.sessions.pause(session.id)
    return _status(paused, "" if paused.managed else "It is told at its next contact.")


def resume(channel: Channel, text: str) -> Reply:
    seen, rest = channel.meant_and_rest(text, lambda s: s.status == "paused", "is paused")
    seen.hitl.sessions.resume(seen.session.id, rest or None)
    # Not its status, which lags until its agent has been told.
    said = f"Session {seen.session.id} {'is resumed' if seen.session.paused else 'was not paused'}."
    return Reply(said + " It gets this instruction." * bool(rest), rest or None)


def clear(channel: Channel, text: str) -> Reply:
    session, _, hitl = channel.meant(text, _is_listed, "is left to clear")
    return _status(hitl.sessions.clear(session.id))


def cleanup(channel: Channel, text: str) -> Reply:
    """To clear a managed session ends its agent, so one that is only silent stays. So does one
    whose undelivered messages the person may not know of."""
    words.nothing_more(text)
    cleared = [
        hitl.sessions.clear(session.id).id
        for session, _, hitl in channel.sessions
        if session.status in ENDED or (session.status == "stalled" and not session.managed)
        if not session.undelivered
    ]
    running = [seen.session.id for seen in channel.sessions if seen.session.is_running]
    kept = ", ".join(each for each in running if each not in cleared)
    said = f"Cleared: {', '.join(cleared)}." if cleared else "No session is left over."
    way_out = f" Still running: {kept}. To end one: {channel.request.command} session-clear ID"
    return Reply(said + way_out * bool(kept))


def _is_running(session: Session) -> bool:
    return session.is_running


def _runs_managed(session: Session) -> bool:
    return bool(session.managed) and session.is_running


def _status(session: Session, remark: str = "") -> Reply:
    return Reply(f"Session {session.id} is {session.status}. {remark}".strip())


def record(channel: Channel, text: str) -> Reply:
    (session, _, hitl), label = channel.meant_and_rest(text, _is_running, "is running")
    made = hitl.checkpoint_for(session.id, words.unquoted(label))
    return Reply(f"Recorded a checkpoint of {session.id}.", _row(made))


def checkpoints(channel: Channel, text: str) -> Reply:
    if text:
        wanted = [channel.meant(text, _is_listed, "is listed")]
    else:
        wanted = [seen for seen in channel.sessions if _is_listed(seen.session)]
    lines = []
    for session, _, hitl in wanted:
        if known := hitl.sessions.checkpoints(session.id):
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
    [((session, _, hitl), made)] = fitting
    changed = hitl.sessions.changes(session.id, made.id)
    count = f"{len(changed) or 'No'} file{'s have' if len(changed) > 1 else ' has'} changed"
    return Reply(
        f"{count} since {made.label or made.id}, of {session.id}. Nothing was restored: "
        "a checkpoint holds no content.",
        "\n".join(f"{change.capitalize()}: {one_line(path)}" for path, change in changed) or None,
    )


def _latest(seen: ListedSession, ref: str) -> Checkpoint | None:
    known = reversed(seen.hitl.sessions.checkpoints(seen.session.id))
    wanted = one_line(ref).casefold()
    fitting = (c for c in known if wanted in ("", c.id, one_line(c.label or "").casefold()))
    return next(fitting, None)


def _is_listed(session: Session) -> bool:
    return session.status != "cleared"


def _row(made: Checkpoint) -> str:
    return f"{made.id}  {iso(made.created_at)}  {one_line(made.label or '(no label)')}"


class Verb(NamedTuple):
    """What was typed for one that `takes_prose` is given back if it is refused."""

    act: Callable[[Channel, str], Reply]
    arguments: str
    summary: str
    takes_prose: bool = False


_CATEGORIES = {
    "steering": {
        "steer": Verb(steer, "[ID] TEXT", "Send a running session an instruction", True),
        "task": Verb(task, "[--workspace NAME] TEXT", "Queue a task for the next session", True),
    },
    "session": {
        "sessions": Verb(sessions, "[--all]", "List this channel's sessions"),
        "session-start": Verb(
            start,
            "[--agent NAME] [--workspace NAME] [--new-worktree] [--branch NAME] PROMPT",
            "Start an agent. Options count only before the prompt",
            True,
        ),
        "session-stop": Verb(stop, "[ID]", "Interrupt a managed session, and end it"),
        "session-restart": Verb(restart, "[ID]", "End it, and run its prompt anew"),
        "session-pause": Verb(pause, "[ID]", "Have it stop work until it is resumed"),
        "session-resume": Verb(resume, "[ID] [TEXT]", "Let it go on, with any instruction", True),
        "session-clear": Verb(clear, "[ID]", "Unlist it, and end a managed one at once"),
        "session-cleanup": Verb(cleanup, "", "Clear the sessions that are left over"),
    },
    "checkpoint": {
        "session-checkpoint": Verb(record, "[ID] [LABEL]", "Record the state of its worktree"),
        "session-checkpoints": Verb(checkpoints, "[ID]", "List the checkpoints"),
        "session-restore": Verb(
            changes,
            "[ID] [CHECKPOINT]",
            "List the files changed since then. It restores nothing",
        ),
    },
}
_VERBS = {name: verb for verbs in _CATEGORIES.values() for name, verb in verbs.items()}
_ON_A_MACHINE = (
    _VERBS["session-start"],
    _VERBS["session-stop"],
    _VERBS["session-restart"],
    *_CATEGORIES["checkpoint"].values(),
)
_ALIASES = {
    "tell": "steer",
    "session-list": "sessions",
    "session-changes": "session-restore",
    "h": "help",
    "?": "help",
    "": "help",
}
_NO_FILES = "Slack shows only the files that an agent attaches. Ask it: {command} steer TEXT"
_INSTEAD = {
    "list-files": _NO_FILES,
    "show-file": _NO_FILES,
    "queue": "For the next session: {command} task TEXT. For a running one: {command} steer TEXT",
    "approve": "Press the button on the card, or mention the app in the session's thread.",
}
_INSTEAD["reject"] = _INSTEAD["approve"]


def find(text: str, command: str) -> tuple[Verb, str]:
    """The verb that `text` opens with, and what follows it."""
    name, rest = _name_in(text)
    if name == "help":
        return Verb(_help, "", ""), rest
    if name in _VERBS:
        return _VERBS[name], rest
    if name in _INSTEAD:
        instead = _INSTEAD[name].format(command=command)
        raise InvalidInputError(f"There is no {name} here. {instead}")
    prefixed = [f"session-{name}"] * (f"session-{name}" in _VERBS)
    close = prefixed or get_close_matches(name, [*_VERBS, "help"], n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    raise InvalidInputError(f"Unknown command '{name}'.{hint} For the list: {command} help")


def require_possible(verb: Verb, request: Request) -> None:
    if not _is_possible(verb, request):
        raise UnsupportedOperationError(
            "A team server runs no agent and reads no worktree. Do that on the agent's machine. "
            f"To leave work for the next session: {request.command} task TEXT"
        )


def _is_possible(verb: Verb, request: Request) -> bool:
    return request.has_files or verb not in _ON_A_MACHINE


def _name_in(text: str) -> tuple[str, str]:
    word, rest = split_word(text)
    name = words.keyword(word).lstrip("-")
    if name == "session" and rest:
        word, rest = split_word(rest)
        name = f"session-{words.keyword(word).lstrip('-')}"
    if name in ("session", "session-help"):
        return "help", "session"
    name = _ALIASES.get(name, name)
    # Or `session-start --help` would be refused, and `steer --help` sent to an agent.
    asks_for_help = len(rest.split()) == 1 and (
        words.option_in(rest.strip()) == "help" or rest == "-h"
    )
    return ("help", name) if asks_for_help and name in _VERBS else (name, rest)


def _help(channel: Channel, text: str) -> Reply:
    command, topic = channel.request.command, "-".join(map(words.keyword, text.split()))
    if topic in ("", "all"):
        shown = _VERBS
    elif topic.removesuffix("s") in _CATEGORIES:
        shown = _CATEGORIES[topic.removesuffix("s")]
    elif named := [name for name in (topic, f"session-{topic}") if name in _VERBS]:
        shown = {named[0]: _VERBS[named[0]]}
    else:
        raise InvalidInputError(f"No help on '{text}'. There is: {', '.join(_CATEGORIES)}")
    if not any(_is_possible(verb, channel.request) for verb in shown.values()):
        require_possible(_ON_A_MACHINE[0], channel.request)
    entries = (
        f"{command} {name} {verb.arguments}".rstrip() + f"\n    {verb.summary}"
        for name, verb in shown.items()
        if _is_possible(verb, channel.request)
    )
    return Reply(
        "An ID may be cut to its beginning, and left out where only one session can be meant. "
        f"By category: {command} help {'|'.join(_CATEGORIES)}",
        "\n".join(entries),
    )


def run(text: str, request: Request) -> Reply:
    """`text` is as it was typed, without Slack's markup. This may block for seconds."""
    text = text.strip()
    worth_keeping = len(text.split()) > 2
    try:
        verb, rest = find(text, request.command)
        worth_keeping = verb.takes_prose and bool(rest)
        require_possible(verb, request)
        return verb.act(Channel(request), rest)
    except HitlError as error:
        refusal = _for_slack(str(error), request.command)
        if not worth_keeping:
            return Reply(refusal)
        # Slack has emptied the message box.
        return Reply(f"{refusal}\nYou typed:", f"{request.command} {text}")


def _for_slack(error: str, command: str) -> str:
    """The way out that it names for a shell, as it is typed here."""
    error = error.replace(": ace-hitl tell --next ", f": {command} task ")
    return re.sub(
        r": ace-hitl session (?=restart |pause )", lambda _: f": {command} session-", error
    )
