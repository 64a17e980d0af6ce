"""Failures in words, and when to try again."""

import math
import re
import time
from collections.abc import Callable

from slack_sdk.errors import SlackApiError

from ace_hitl.model.errors import HitlError

_LONGEST_BACKOFF_S = 60
_OF_THE_CHANNEL = {
    "not_in_channel": "Invite the app to the channel.",
    "channel_not_found": "Check the channel's id, and invite the app to it.",
    "is_archived": "The channel is archived.",
    **dict.fromkeys(
        ("invalid_auth", "token_revoked", "token_expired", "account_inactive"),
        "Check the token: ace-hitl slack check",
    ),
    **dict.fromkeys(("org_login_required", "team_added_to_org"), "The workspace is being moved."),
    # `chat.postMessage` has these beside the 429's `ratelimited`, and sends them with a 200.
    **dict.fromkeys(("rate_limited", "message_limit_exceeded"), "It wants fewer messages."),
}
_IN_DOUBT = ("", "internal_error", "fatal_error", "request_timeout", "service_unavailable")
_CHANNEL = ""


class ChannelClosedError(HitlError):
    """A setting in Slack keeps us from posting at the top level."""


class ThreadClosedError(HitlError):
    """A thread takes no replies."""


def code_of(error: Exception) -> str:
    """Slack's name for it. A proxy's page of HTML has none."""
    data = getattr(error.response, "data", None) if isinstance(error, SlackApiError) else None
    name = str(data.get("error")) if isinstance(data, dict) else ""
    return name if re.fullmatch(r"[a-z_]+", name) else ""


def was_refused(error: Exception) -> bool:
    """Whether it is sure that Slack did nothing."""
    return code_of(error) not in _IN_DOUBT


def is_lasting(error: Exception) -> bool:
    return was_refused(error) and not re.fullmatch(
        r"rate_?limited|message_limit_exceeded", code_of(error)
    )


def is_of_the_message(error: Exception) -> bool:
    """Whether it will last, though another message might go through."""
    return is_lasting(error) and not _is_of_the_channel(error)


def is_restriction(error: Exception) -> bool:
    name = code_of(error)
    return name.startswith("restricted_action") or name == "cannot_reply_to_message"


def _is_of_the_channel(error: Exception) -> bool:
    return isinstance(error, ChannelClosedError) or code_of(error) in _OF_THE_CHANNEL


def explained(error: Exception) -> str:
    if isinstance(error, HitlError):
        return str(error)
    if name := code_of(error):
        advice = _OF_THE_CHANNEL.get(name, "Run: ace-hitl slack check" * (name == "missing_scope"))
        return f"Slack said {name}. {advice}".strip()
    if isinstance(error, SlackApiError):
        return "Slack's reply could not be read."
    return without_tokens(f"{type(error).__name__}: {error}")


def without_tokens(text: str) -> str:
    return re.sub(r"\b(xox[a-z]|xapp)-[\w-]+", r"\1-****", text)


class Retries:
    """Each job that fails backs off for twice as long as before, and holds up no other. Where the
    fault is the channel's, all of them back off."""

    def __init__(self, warn: Callable[[str], None]):
        self._warn = warn
        self._backoffs: dict[str, tuple[float, float]] = {}

    def is_due(self, job: str) -> bool:
        due_at = (self._backoffs.get(key, (0, 0))[0] for key in (job, _CHANNEL))
        return time.monotonic() >= max(due_at)

    def attempt(self, job: str, work: Callable[[], object]) -> bool:
        if not self.is_due(job):
            return False
        try:
            work()
        except Exception as error:
            key = _CHANNEL if _is_of_the_channel(error) else job
            backoff = min(2 * self._backoffs.get(key, (0, 0.5))[1], _LONGEST_BACKOFF_S)
            self._backoffs[key] = time.monotonic() + backoff, backoff
            self._warn(f"{key}{': ' * bool(key)}{explained(error)} It will be tried again.")
            return False
        self._backoffs.pop(job, None)
        return True

    def next_in(self, since: float) -> float:
        """Seconds until the first job that was still backing off at `since` is due."""
        now, backoffs = time.monotonic(), self._backoffs.items()
        self._backoffs = {
            key: backoff for key, backoff in backoffs if backoff[0] > now - 2 * _LONGEST_BACKOFF_S
        }
        return min(
            (due - now for due, _ in self._backoffs.values() if due > since), default=math.inf
        )
