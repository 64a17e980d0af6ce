"""What `slack check` finds. It goes on after a fault, so that one run names them all.

It only reads: it posts nothing, and opens no socket that would take a running bridge's clicks.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from typing import Any, Literal, NamedTuple

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web import SlackResponse

from ace_hitl.model.errors import HitlError
from ace_hitl.model.sessions import NamedWorkspace
from ace_hitl.model.slack import SlackSettings
from ace_hitl.people.slack import manifest
from ace_hitl.people.slack.client import APP_TOKEN, BOT_TOKEN, Token, api_url, web_client

_SETTINGS = "~/.ace/hitl/config.yml"
_REINSTALL = "under the app's OAuth & Permissions, then reinstall the app"
# Each serves one kind of channel, so either may be left out.
_HISTORY = ("channels:history", "groups:history")
# Only this check uses them, and it says where it lacks one.
_DETAILS = ("channels:read", "groups:read")


class Check(NamedTuple):
    """One is `skipped` when another's fault, or a scope that it needs, keeps it from being made."""

    name: str
    status: Literal["ok", "fault", "skipped"]
    message: str


class _RefusedError(HitlError):
    """Slack answered, with the error `code`."""

    needed: str | None = None


class Checkup:
    def __init__(
        self,
        read_settings: Callable[[], SlackSettings],
        read_projects: Callable[[], dict[str, SlackSettings]] = dict,
    ):
        self._read_settings, self._read_projects = read_settings, read_projects
        self._bot_token = ""
        self._identity: SlackResponse | None = None
        self._unreachable = False
        self._newest: dict[str, str] = {}

    def run(self) -> list[Check]:
        tokens = [self._token(BOT_TOKEN, self._try_bot), self._token(APP_TOKEN, self._try_app)]
        try:
            settings, projects = self._read_settings(), self._read_projects()
        except HitlError as error:
            return [*tokens, self._scopes(), Check("settings", "fault", str(error))]
        checks, known = [*tokens, self._scopes()], {each.channel for each in settings.workspaces}
        if settings.workspaces or not projects:
            checks += [self._users(settings), *self._places(settings)]
        for name, own in projects.items():
            if (channel := str(own.workspaces[0].channel)) not in known:
                users = self._users(own)._replace(name=f"projects.{name}.slack_users")
                checks += [users, *self._channel(channel)]
        return checks

    def _token(self, token: Token, attempt: Callable[[str], str]) -> Check:
        name = token.variable
        try:
            value = token.read()
            if self._unreachable:
                return Check(name, "skipped", "Slack cannot be reached.")
            return Check(name, "ok", attempt(value))
        except _RefusedError as error:
            lacks = f", as it lacks {error.needed}" if error.needed else ""
            return Check(name, "fault", f"Slack refuses it{lacks} ({error.code}). {token.way_out}")
        except HitlError as error:
            return Check(name, "fault", str(error))

    def _try_bot(self, token: str) -> str:
        with self._calling(token) as client:
            identity = client.auth_test()
        self._bot_token, self._identity = token, identity
        return f"It is {identity['user']}'s, in {identity['team']}."

    def _try_app(self, token: str) -> str:
        with self._calling(token) as client:
            client.apps_connections_open(app_token=token)
        return "It can open a socket."

    def _scopes(self) -> Check:
        if self._identity is None:
            return Check("scopes", "skipped", f"This needs a working {BOT_TOKEN.variable}.")
        headers = {name.lower(): value for name, value in self._identity.headers.items()}
        if "x-oauth-scopes" not in headers:
            return Check("scopes", "skipped", "The server did not list the token's scopes.")
        granted = set(headers["x-oauth-scopes"].replace(",", " ").split())
        spare = (*_DETAILS, *(_HISTORY if granted.intersection(_HISTORY) else ()))
        if missing := [s for s in manifest.bot_scopes() if s not in granted and s not in spare]:
            return Check(
                "scopes", "fault", f"Missing: {', '.join(missing)}. Add each {_REINSTALL}."
            )
        return Check("scopes", "ok", ", ".join(s for s in manifest.bot_scopes() if s in granted))

    def _users(self, settings: SlackSettings) -> Check:
        bot = None if self._identity is None else self._identity["user_id"]
        if not settings.users:
            fault = "Nobody is listed, so nobody may act."
        elif bot in settings.users:
            fault = f"{bot} is the app itself."
        else:
            return Check("slack_users", "ok", ", ".join(map(settings.person, settings.users)))
        way_out = (
            f"List your own id in {_SETTINGS}, as `slack_users: [U0123ABCD]`. "
            "Slack has 'Copy member ID' in a profile's menu."
        )
        return Check("slack_users", "fault", f"{fault} {way_out}")

    def _places(self, settings: SlackSettings) -> Iterator[Check]:
        if not settings.workspaces:
            yield Check(
                "channels",
                "fault",
                f"No workspace has a channel. In {_SETTINGS}, set `slack_channel: C0123ABCD`, "
                "or a `channel` under `workspaces`.",
            )
        yield from map(_folder, settings.workspaces)
        for channel in dict.fromkeys(str(each.channel) for each in settings.workspaces):
            yield from self._channel(channel)

    def _channel(self, channel: str) -> Iterator[Check]:
        yield (reading := self._reading(channel))
        if reading.status == "ok" and self._identity is not None:
            yield self._threads(channel)
            yield self._posting(channel, self._identity["user_id"])

    def _reading(self, channel: str) -> Check:
        name = f"channel {channel}"
        if self._identity is None:
            return Check(name, "skipped", f"This needs a working {BOT_TOKEN.variable}.")
        invite = f"/invite @{self._identity['user']}"
        try:
            with self._calling(self._bot_token) as client:
                history = client.conversations_history(channel=channel, limit=1)
        except _RefusedError as error:
            if re.match(r"(mp)?im:", error.needed or ""):
                return Check(name, "fault", DIRECT_MESSAGE)
            faults = {
                "not_in_channel": f"The app is not a member. In that channel, type: {invite}",
                "channel_not_found": "The app sees no such channel. Compare the id with the one "
                f"at the foot of the channel's details. If it is private, type there: {invite}",
                "missing_scope": f"To read it, add the scope {error.needed} {_REINSTALL}.",
            }
            return Check(name, "fault", faults.get(error.code, str(error)))
        except HitlError as error:
            return Check(name, "fault", str(error))
        self._newest.update((channel, message["ts"]) for message in history["messages"])
        return Check(name, "ok", "The app is a member, and can read it.")

    def _threads(self, channel: str) -> Check:
        """In an empty channel, Slack's saying that there is no such thread shows as much."""
        name, ts = f"threads in {channel}", self._newest.get(channel, "1000000000.000000")
        try:
            with self._calling(self._bot_token) as client:
                client.conversations_replies(channel=channel, ts=ts, limit=1)
        except HitlError as error:
            if error.code != "thread_not_found":
                loss = (
                    "Without conversations.replies, mentions made while the bridge is away are lost"
                )
                return Check(name, "fault", f"{loss}. {error}")
        return Check(name, "ok", "The app can read them.")

    def _posting(self, channel: str, bot: str) -> Check:
        name = f"posting in {channel}"
        try:
            with self._calling(self._bot_token) as client:
                details = client.conversations_info(channel=channel)
        except HitlError as error:
            if isinstance(error, _RefusedError) and error.code == "missing_scope":
                way = f"To see who may post, add {' and '.join(_DETAILS)} {_REINSTALL}."
                return Check(name, "skipped", way)
            return Check(name, "fault", str(error))
        if found := _restrictions_in(details["channel"], bot):
            return Check(name, "fault", " ".join(found))
        return Check(name, "ok", "The channel's details show no restriction.")

    @contextmanager
    def _calling(self, token: str) -> Iterator[WebClient]:
        try:
            yield web_client(token)
            return
        except SlackApiError as error:
            response = error.response
            if getattr(response, "status_code", None) == 200 and response.get("error"):
                cause = str(response["error"])
                if re.fullmatch(r"\w+", cause):
                    refusal = _RefusedError(f"Slack refuses: {cause}", code=cause)
                    refusal.needed = response.get("needed")
                    raise refusal from None
            cause = "its answer is not the Web API's"
        except (OSError, HTTPException, SlackClientError) as error:
            cause = str(getattr(error, "reason", error))
        self._unreachable = True
        raise HitlError(
            f"{api_url()} cannot be reached: {cause}. Check the network, HTTPS_PROXY and "
            "SLACK_API_URL."
        )


def _folder(workspace: NamedWorkspace) -> Check:
    name = f"workspace {workspace.name}"
    if os.path.isdir(workspace.path):
        return Check(name, "ok", f"{workspace.path} has the channel {workspace.channel}.")
    return Check(name, "fault", f"{workspace.path} is not a folder. Fix its `path`.")


DIRECT_MESSAGE = "It is a direct message. Use a channel, which may be private."
_FLAGS = {
    "is_archived": "It is archived.",
    "is_frozen": "It is frozen.",
    "is_mpim": DIRECT_MESSAGE,
    "is_read_only": "It is read-only.",
    "is_thread_only": "It takes only replies in threads.",
    "is_non_threadable": "It takes no replies in threads, where mentions answer.",
}
_LISTS = {"posting_restricted_to": "post", "threads_restricted_to": "reply in threads"}
_PRIVILEGED = {"admin", "owner", "org_admin"}


def _restrictions_in(channel: dict[str, Any], bot: str) -> list[str]:
    found = [words for flag, words in _FLAGS.items() if channel.get(flag)]
    for name, act in _LISTS.items():
        allowed = (channel.get("properties") or {}).get(name) or {}
        kinds, members = allowed.get("type") or (), allowed.get("user") or ()
        if (kinds or members) and _PRIVILEGED.issuperset(kinds) and bot not in members:
            found.append(f"Only some may {act}. Add the app under its posting permissions.")
    return found
