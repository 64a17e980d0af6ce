"""The slash command: text in, text out. The bridge does all the talking to Slack."""

import re

from ace_hitl.model.errors import HitlError
from ace_hitl.people.slack.commands import verbs
from ace_hitl.people.slack.commands.channel import Channel
from ace_hitl.people.slack.commands.request import Reply, Request

__all__ = ["Reply", "Request", "run"]


def run(text: str, request: Request) -> Reply:
    """`text` is as it was typed, without Slack's markup. This may block for seconds."""
    text = text.strip()
    worth_keeping = len(text.split()) > 2
    try:
        verb, rest = verbs.find(text, request.command)
        worth_keeping = verb.takes_prose and bool(rest)
        verbs.require_possible(verb, request)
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
