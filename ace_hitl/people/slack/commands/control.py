"""The verbs that start, halt and end sessions."""

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.sessions import ENDED, Session
from ace_hitl.people.slack.commands import words
from ace_hitl.people.slack.commands.channel import Channel, is_running, spelled_as
from ace_hitl.people.slack.commands.request import Reply
from ace_hitl.server.slack.slash import Homes

_START_OPTIONS = {"agent": True, "workspace": True, "new-worktree": False, "branch": True}


def start(channel: Channel, text: str) -> Reply:
    request = channel.request
    given, prompt = words.options(text, _START_OPTIONS)
    if not prompt:
        raise InvalidInputError(f"Say what to do: {request.command} session-start PROMPT")
    workspace = channel.workspace(given.get("workspace"))
    door = request.open(workspace)
    sessions, agent = door.sessions, given.get("agent")
    session = sessions.start(
        prompt,
        agent=agent and spelled_as(agent, sessions.agents()),
        new_worktree="new-worktree" in given,
        branch=given.get("branch"),
    )
    notes = [f"Started {session.id} in {workspace.name}."]
    home = Homes(door, request.settings.workspaces).of(session.worktree)
    if home.channel != request.channel:
        notes.append(f"Its thread is in the channel of {home.name}, {home.channel}.")
    if late := [word for word in prompt.split() if words.option_in(word) in _START_OPTIONS]:
        notes.append(f"{late[0]} is a part of the prompt: an option counts only before that.")
    return Reply(" ".join(notes))


def stop(channel: Channel, text: str) -> Reply:
    session, _, door = channel.meant(text, _runs_managed, "is a running, managed one")
    return _status(door.sessions.stop(session.id))


def restart(channel: Channel, text: str) -> Reply:
    def can_be_replaced(session: Session) -> bool:
        managed = session.managed
        return bool(managed and not managed.replaced_by and session.status != "cleared")

    any_runs = any(_runs_managed(seen.session) for seen in channel.sessions)
    fits = _runs_managed if any_runs else can_be_replaced
    session, _, door = channel.meant(text, fits, "can be restarted")
    return Reply(f"Restarted {session.id} as {door.sessions.restart(session.id).id}.")


def pause(channel: Channel, text: str) -> Reply:
    session, _, door = channel.meant(text, lambda s: is_running(s) and not s.paused, "is at work")
    paused = door.sessions.pause(session.id)
    return _status(paused, "" if paused.managed else "It is told at its next contact.")


def resume(channel: Channel, text: str) -> Reply:
    seen, rest = channel.meant_and_rest(text, lambda s: s.status == "paused", "is paused")
    seen.door.sessions.resume(seen.session.id, rest or None)
    # Not its status, which lags until its agent has heard.
    said = f"Session {seen.session.id} {'is resumed' if seen.session.paused else 'was not paused'}."
    return Reply(said + " It gets this instruction." * bool(rest), rest or None)


def clear(channel: Channel, text: str) -> Reply:
    session, _, door = channel.meant(text, lambda s: s.status != "cleared", "is left to clear")
    return _status(door.sessions.clear(session.id))


def cleanup(channel: Channel, text: str) -> Reply:
    """To clear a managed session ends its agent, so one that is only silent stays."""
    words.nothing_more(text)
    cleared = [
        door.sessions.clear(session.id).id
        for session, _, door in channel.sessions
        if session.status in ENDED or (session.status == "stalled" and not session.managed)
    ]
    running = [seen.session.id for seen in channel.sessions if is_running(seen.session)]
    kept = ", ".join(each for each in running if each not in cleared)
    said = f"Cleared: {', '.join(cleared)}." if cleared else "No session is left over."
    way_out = f" Still running: {kept}. To end one: {channel.request.command} session-clear ID"
    return Reply(said + way_out * bool(kept))


def _runs_managed(session: Session) -> bool:
    return bool(session.managed) and is_running(session)


def _status(session: Session, remark: str = "") -> Reply:
    return Reply(f"Session {session.id} is {session.status}. {remark}".strip())
