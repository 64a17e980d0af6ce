"""Starts the bridge, and stops it."""

import json
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient
from slack_sdk.errors import SlackClientError

from ace_hitl.model.errors import HitlError, InvalidInputError
from ace_hitl.model.sessions import NamedWorkspace
from ace_hitl.model.slack import SlackSettings
from ace_hitl.people.slack.client import APP_TOKEN, BOT_TOKEN, Token, tokens, web_client
from ace_hitl.people.slack.context import ChannelContext
from ace_hitl.people.slack.faults import explained, is_lasting, without_tokens
from ace_hitl.people.slack.feed import Feed
from ace_hitl.people.slack.listeners import Listeners
from ace_hitl.people.slack.worker import ChannelWorker
from ace_hitl.server.slack.hitl import SlackHitl
from ace_hitl.server.slack.repositories import Repository, claim

_GREETING_S, _GRACE_S = 30, 3
_PING_S = 2
"""The SDK gives a connection up after five or six unanswered pings."""


class Connected(NamedTuple):
    team: str
    bot: str
    workspaces: list[NamedWorkspace]


class ServedRepository(NamedTuple):
    """What one repository or project is served by."""

    repository: Repository
    feed: Feed
    settings: Callable[[], SlackSettings]


class _ConnectionErrors(logging.Handler):
    """The SDK's own lines may hold a socket's address, which is a credential."""

    def __init__(self, warn: Callable[[str], None]):
        super().__init__(logging.ERROR)
        self._warn = warn

    def emit(self, record: logging.LogRecord) -> None:
        self._warn("The connection to Slack failed. It is tried again, and then catches up.")


def safe_warner(tell: Callable[[str], None]) -> Callable[[str], None]:
    def warn(text: str) -> None:
        with suppress(OSError):  # A closed terminal must not end a thread.
            tell(without_tokens(text))

    return warn


def take_tokens() -> tuple[WebClient, str]:
    """The bot's client, and the app's token."""
    bot_token, app_token = tokens()
    for token in (BOT_TOKEN, APP_TOKEN):
        del os.environ[token.variable]  # An agent that we start must not inherit them.
    return web_client(bot_token), app_token


@contextmanager
def running(tell: Callable[[str], None]) -> Iterator[Connected]:
    warn = safe_warner(tell)
    home = SlackHitl(None, None, warn)
    home.require_no_server("ace-hitl serve --slack")
    client, app_token = take_tokens()
    settings = home.slack_settings()
    if settings.workspaces and not settings.users:
        raise InvalidInputError(
            "Nobody could answer from Slack. In ~/.ace/hitl/config.yml, set slack_users to a "
            "list of member ids.",
            code="invalid_settings",
        )
    all_served = [
        ServedRepository(each, Feed(each.top, warn), home.slack_settings)
        for each in claim(settings.workspaces, warn)
    ]
    with serving(all_served, client, app_token, warn) as connected:
        yield connected


@contextmanager
def serving(
    all_served: list[ServedRepository],
    client: WebClient,
    app_token: str,
    warn: Callable[[str], None],
) -> Iterator[Connected]:
    with reaching(BOT_TOKEN):
        identity = client.auth_test()
    # Left to itself, Bolt drops our token wherever SLACK_CLIENT_ID and its secret are set.
    us = AuthorizeResult.from_auth_test_response(
        bot_token=client.token, auth_test_response=identity
    )
    app = App(
        client=client, authorize=lambda: us, logger=_logger("bolt"), process_before_response=True
    )
    app.error(lambda error: warn(explained(error)))
    feeds, workers = [served.feed for served in all_served], list[ChannelWorker]()
    for repository, feed, settings in all_served:
        if not repository.hitl().may_post(None):
            warn(f"The mode of {repository.top} is local, so its questions do not go to Slack.")
        for channel in repository.ledgers:
            context = ChannelContext(
                repository, channel, client, identity["user_id"], settings, warn
            )
            workers.append(ChannelWorker(context))
            feed.listeners.append(workers[-1].take)
    listeners = Listeners(app, workers, warn)
    workspaces = [each for served in all_served for each in served.repository.workspaces]
    with _working([*feeds, *workers], listeners), _socket(app, app_token, workers, warn):
        yield Connected(identity["team"], identity["user"], workspaces)


@contextmanager
def _working(workers: list[Feed | ChannelWorker], listeners: Listeners) -> Iterator[None]:
    for worker in workers:
        worker.thread.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.stop()
        deadline = time.monotonic() + _GRACE_S
        for thread in (*(worker.thread for worker in workers), *listeners.working):
            thread.join(max(0, deadline - time.monotonic()))


@contextmanager
def _socket(
    app: App, token: str, workers: list[ChannelWorker], warn: Callable[[str], None]
) -> Iterator[None]:
    greeted, logger = threading.Event(), _logger("socket")

    def on_frame(frame: str) -> None:
        if '"hello"' in frame and json.loads(frame).get("type") == "hello":
            for worker in workers:
                worker.catch_up()
            greeted.set()

    handler = SocketModeHandler(app, token, logger=logger, ping_interval=_PING_S)
    handler.client.on_message_listeners.append(on_frame)
    try:
        with reaching(APP_TOKEN):
            handler.connect()  # type: ignore[no-untyped-call]
        if not greeted.wait(_GREETING_S):
            raise HitlError(
                "Slack's socket could not be opened. Check the network, and any proxy.",
                code="slack_unavailable",
            )
        logger.addHandler(_ConnectionErrors(warn))
        yield
    finally:
        logger.disabled = True
        # The SDK sits out its read's timeout, which an exit need not wait for.
        threading.Thread(target=handler.close, daemon=True).start()


@contextmanager
def reaching(token: Token) -> Iterator[None]:
    try:
        yield
    except (SlackClientError, OSError) as error:
        if is_lasting(error):
            raise InvalidInputError(
                f"{token.variable} was refused: {explained(error)} {token.way_out}",
                code="invalid_token",
            ) from None
        raise HitlError(
            f"Slack cannot be reached: {explained(error)}", code="slack_unavailable"
        ) from None


def _logger(name: str) -> logging.Logger:
    """With no handler, Python would print the SDK's errors, payloads and all."""
    for family in ("slack_sdk", __name__):
        logging.getLogger(family).addHandler(logging.NullHandler())
        logging.getLogger(family).propagate = False
    return logging.getLogger(f"{__name__}.{name}")
