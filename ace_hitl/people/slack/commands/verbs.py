"""The table of verbs, and the help that is made from it."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import NamedTuple

from ace_hitl.model.errors import HitlError, InvalidInputError, UnsupportedOperationError
from ace_hitl.model.text import split_word
from ace_hitl.people.slack.commands import session_verbs, words
from ace_hitl.people.slack.commands.channel import Channel, Reply, Request


class Verb(NamedTuple):
    """What was typed for one that `takes_prose` is given back if it is refused."""

    act: Callable[[Channel, str], Reply]
    arguments: str
    summary: str
    takes_prose: bool = False


_CATEGORIES = {
    "steering": {
        "steer": Verb(
            session_verbs.steer, "[ID] TEXT", "Send a running session an instruction", True
        ),
        "task": Verb(
            session_verbs.task, "[--workspace NAME] TEXT", "Queue a task for the next session", True
        ),
    },
    "session": {
        "sessions": Verb(session_verbs.sessions, "[--all]", "List this channel's sessions"),
        "session-start": Verb(
            session_verbs.start,
            "[--agent NAME] [--workspace NAME] [--new-worktree] [--branch NAME] PROMPT",
            "Start an agent. Options count only before the prompt",
            True,
        ),
        "session-stop": Verb(session_verbs.stop, "[ID]", "Interrupt a managed session, and end it"),
        "session-restart": Verb(session_verbs.restart, "[ID]", "End it, and run its prompt anew"),
        "session-pause": Verb(session_verbs.pause, "[ID]", "Have it stop work until it is resumed"),
        "session-resume": Verb(
            session_verbs.resume, "[ID] [TEXT]", "Let it go on, with any instruction", True
        ),
        "session-clear": Verb(
            session_verbs.clear, "[ID]", "Unlist it, and end a managed one at once"
        ),
        "session-cleanup": Verb(session_verbs.cleanup, "", "Clear the sessions that are left over"),
    },
    "checkpoint": {
        "session-checkpoint": Verb(
            session_verbs.record, "[ID] [LABEL]", "Record the state of its worktree"
        ),
        "session-checkpoints": Verb(session_verbs.checkpoints, "[ID]", "List the checkpoints"),
        "session-restore": Verb(
            session_verbs.changes,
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
    is_plea = len(rest.split()) == 1 and (words.option_in(rest.strip()) == "help" or rest == "-h")
    return ("help", name) if is_plea and name in _VERBS else (name, rest)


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
