"""What the slash command is given, and what it gives back."""

from collections.abc import Callable
from typing import NamedTuple

from ace_hitl.model.sessions import NamedWorkspace
from ace_hitl.model.slack import SlackSettings
from ace_hitl.server.slack.hitl import SlackHitl


class Request(NamedTuple):
    """From a listed user. `command` is the name that it arrived under, with its slash, and `open`
    gives that user's door to a workspace. A team's server `has_files` of none."""

    settings: SlackSettings
    user_id: str
    channel: str
    command: str
    open: Callable[[NamedWorkspace], SlackHitl]
    has_files: bool = True


class Reply(NamedTuple):
    """Plain text of any length. `code` follows `text`, in a fixed-width font."""

    text: str
    code: str | None = None
