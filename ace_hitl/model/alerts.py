"""What is worth telling a person who is away from the desk, whichever way it travels."""

import re
from datetime import datetime
from typing import Literal, NamedTuple

from ace_hitl.model.choices import is_confirm
from ace_hitl.model.values import Event

Stage = Literal["first", "reminder", "escalation", "test"]
REPORT_PRIORITIES = {"error": "high", "warning": "normal"}
"""Other levels are low."""


class Alert(NamedTuple):
    """An open question, an escalated effect or a report. `at` is when it came to be one."""

    kind: Literal["question", "effect", "report"]
    id: str
    at: datetime
    text: str
    priority: str
    place: str
    session: str | None = None
    level: str | None = None
    is_reopened: bool = False

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.id}" + f"/{self.at.timestamp()}" * self.is_reopened


class Notice(NamedTuple):
    """One message, before it is worded. One about a single event has that `event`, and may have
    `buttons`: a signed address for each decision. Only with `allows_http` may those, or a target's
    own credentials, go to another host over plain HTTP."""

    stage: Stage
    project: str
    alerts: tuple[Alert, ...] = ()
    link: str | None = None
    event: Event | None = None
    buttons: tuple[tuple[str, str], ...] = ()
    allows_http: bool = False


class Trial(NamedTuple):
    """How a test message fared. `target` holds no credential."""

    target: str
    sent: bool
    reason: str | None = None


def is_plain_approval(event: Event) -> bool:
    """Whether its text alone can show all that a yes would allow."""
    is_diff = event.is_proposal
    has_more = is_diff or event.inputs or event.secret or event.attachments or event.clipboard
    return event.open and is_confirm(event.choices) and not (has_more or event.problem)


def masked(url: str) -> str:
    """Only the scheme: many services keep their token where a host's name would be."""
    scheme = re.match(r"[A-Za-z][A-Za-z0-9]{0,19}://", url)
    return f"{scheme[0] if scheme else ''}****"
