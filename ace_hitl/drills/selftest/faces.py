"""The faces that a person answers by: whether each is set up, and what to do there."""

import os
import shutil
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import NamedTuple

from ace_hitl.server.selftest import SelfTestHitl


class Face(NamedTuple):
    """`vias` are its names in the records. `steps` has the instruction for each scenario that it
    can do, and `missing` says why it is not set up, if it is not."""

    name: str
    place: str
    vias: tuple[str, ...]
    steps: Mapping[str, str]
    missing: Callable[[SelfTestHitl], str | None] = lambda _: None


def needs_extra(extra: str, package: str) -> str | None:
    return None if find_spec(package) else f"The extra '{extra}' is not installed."


def _editor_missing(_: SelfTestHitl) -> str | None:
    is_named = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    return None if is_named or shutil.which("vi") else "Neither $VISUAL nor $EDITOR is set."


def _web_missing(hitl: SelfTestHitl) -> str | None:
    has_token = os.path.exists(os.path.expanduser("~/.ace/hitl/token"))
    is_used = has_token or os.environ.get("ACE_HITL_TOKEN") or hitl.public_url
    return needs_extra("web", "fastapi") or (None if is_used else "`ace-hitl serve` has never run.")


def _slack_missing(hitl: SelfTestHitl) -> str | None:
    if not any(each.here for each in hitl.slack_settings().workspaces):
        return "No setting gives this repository a channel."
    if hitl.is_local:
        return "The mode is local, so nothing goes to Slack."
    return needs_extra("slack", "slack_bolt")


def _buttons_missing(hitl: SelfTestHitl) -> str | None:
    if hitl.sends_buttons():
        return None
    return "Buttons need an ntfy target, a `public_url`, and a mode that is not local."


_TEXT = "\n\n    {text}"
_FORM = "\n\n    ticket: {text}\n    count: {number}"
_RUN = "In another terminal, run:\n\n    "
_EDIT = "In another terminal, run `ace-hitl edit {id}`. Add this at the end, save and quit:"
_IN_INBOX = "In `ace-hitl inbox`, select"
_ON_PAGE = "On the page of `ace-hitl serve`, open"

CLI = Face(
    "cli",
    "on the command line",
    ("cli", "prompt"),
    {
        "text": _RUN + "ace-hitl update {id} --answer '{text}'",
        "approve": _RUN + "ace-hitl update {id} --answer approve",
        "reject": _RUN + "ace-hitl update {id} --choice reject --answer '{text}'",
        "form": _RUN + "ace-hitl update {id} --choice ship --input 'ticket={text}' "
        "--input count={number}",
        "proposal": _RUN + "ace-hitl update {id} --answer approve",
        "steer": _RUN + "ace-hitl tell {session} '{text}'",
        "report": "Find the latest code of {run} with `ace-hitl reports`. Then run:\n\n"
        "    ace-hitl update {id} --answer CODE",
    },
)
EDITOR = Face(
    "editor",
    "in your editor",
    ("editor", "file"),
    {
        "text": _EDIT + _TEXT,
        "approve": _EDIT + "\n\n    approve",
        "reject": _EDIT + "\n\n    reject {text}",
        "form": _EDIT + "\n\n    ship\n    ticket: {text}\n    count: {number}",
        "proposal": _EDIT + "\n\n    approve",
    },
    _editor_missing,
)
INBOX = Face(
    "inbox",
    "in the terminal inbox",
    ("inbox",),
    {
        "text": f"{_IN_INBOX} this question, press Enter, and send with Ctrl-S:{_TEXT}",
        "approve": f"{_IN_INBOX} this question, press `a`, and then Ctrl-S.",
        "reject": f"{_IN_INBOX} this question, press `r`, and send the reason with Ctrl-S:{_TEXT}",
        "form": f"{_IN_INBOX} this question, press Enter, choose ship, "
        f"and send with Ctrl-S:{_FORM}",
        "proposal": f"{_IN_INBOX} this change, read it to its end, press `a`, and then Ctrl-S.",
        "steer": "In `ace-hitl inbox`, Tab to Sessions, select {session}, press Enter, "
        "and send with Ctrl-S:" + _TEXT,
        "report": "In `ace-hitl inbox`, Tab to Reports and find the latest code of {run}. "
        "Press Esc, select this question, press Enter, and send the code with Ctrl-S.",
    },
    lambda _: needs_extra("tui", "textual"),
)
WEB = Face(
    "web",
    "on the web page",
    ("web",),
    {
        "text": f"{_ON_PAGE} this question, and send:{_TEXT}",
        "approve": f"{_ON_PAGE} this question, and approve it.",
        "reject": f"{_ON_PAGE} this question, and reject it with the reason:{_TEXT}",
        "form": f"{_ON_PAGE} this question, choose ship, and send:{_FORM}",
        "proposal": f"{_ON_PAGE} this change, and approve it.",
        "steer": f"{_ON_PAGE} Sessions, then {{session}}, and send:{_TEXT}",
        "report": f"{_ON_PAGE} Reports, and find the latest code of {{run}}. "
        "Then open this question, and send the code.",
    },
    _web_missing,
)
SLACK = Face(
    "slack",
    "in Slack",
    ("slack",),
    {
        "text": f"In Slack, press Answer on this question's card, and send:{_TEXT}",
        "approve": "In Slack, press Approve on this question's card.",
        "reject": f"In Slack, press Reject with a reason on this question's card, and send:{_TEXT}",
        "mention": "In Slack, press no button. Reply in the thread under this question's card, "
        "with a mention of the app (@ and its name) and then the word:\n\n    yes",
        "form": f"In Slack, press Answer on this question's card, choose ship, and send:{_FORM}",
        "proposal": "In Slack, press Approve on this change's card.",
        "steer": "In Slack, send this in the channel, under your app's own command if it has "
        "another:\n\n    /hitl steer {session} {text}",
        "report": "In Slack, find the latest code of {run} in the channel. "
        "Press Answer on this question's card, and send the code.",
    },
    _slack_missing,
)
BUTTONS = Face(
    "notifications",
    "by a notification's button",
    ("notification",),
    {"approve": "While `ace-hitl serve` runs, press Approve in this question's notification."},
    _buttons_missing,
)
ANSWERING = (CLI, EDITOR, INBOX, WEB, SLACK)
