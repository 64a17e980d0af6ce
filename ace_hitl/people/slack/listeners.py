"""Bolt's listeners. Each acknowledges at once, and leaves the work to another thread, so neither a
429 nor a slow command can keep Slack waiting."""

import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import Any

from slack_bolt import Ack, App
from slack_sdk.webhook import WebhookClient

from ace_hitl.model.errors import HitlError
from ace_hitl.people.slack import clicks, notes, payloads
from ace_hitl.people.slack.clicks import Body
from ace_hitl.people.slack.commands import verbs
from ace_hitl.people.slack.commands.channel import Reply, Request
from ace_hitl.people.slack.context import ChannelContext
from ace_hitl.people.slack.faults import explained
from ace_hitl.people.slack.markup import typed
from ace_hitl.people.slack.mentions import mention_in
from ace_hitl.people.slack.payloads import ActionPayload
from ace_hitl.people.slack.worker import ChannelWorker

_VERDICT_S = 2
"""A dialog's faults go back with the acknowledgement, for which Slack waits three seconds, the
way there and back included."""
_ANY = re.compile(".*")


class Listeners:
    def __init__(self, app: App, workers: list[ChannelWorker], warn: Callable[[str], None]):
        self._workers, self._warn = workers, warn
        self.working: set[threading.Thread] = set()
        app.action(_ANY)(self._on_click)
        app.view(_ANY)(self._on_submission)
        app.command(_ANY)(self._on_command)
        app.event("app_mention")(self._on_mention)
        app.event(_ANY)(lambda: None)

    def _on_click(self, ack: Ack, body: Body) -> None:
        ack()
        payload = payloads.read(body["actions"][0]["value"])
        if context := self._context_of(payload):
            self._start(partial(clicks.click, context, payload, body))

    def _on_submission(self, ack: Ack, body: Body) -> None:
        payload, verdict = payloads.read(body["view"]["private_metadata"]), Future[dict[str, str]]()

        def close(faults: dict[str, str]) -> bool:
            with suppress(InvalidStateError):
                verdict.set_result(faults)
                return True
            return False

        def submit(context: ChannelContext) -> None:
            try:
                clicks.submit(context, payload, body, close)
            finally:
                close({})

        if context := self._context_of(payload):
            self._start(partial(submit, context))
            with suppress(TimeoutError):
                verdict.result(_VERDICT_S)
        close({})
        if faults := verdict.result():
            ack(response_action="errors", errors=faults)
        else:
            ack()

    def _on_command(self, ack: Ack, body: Body) -> None:
        ack()
        channel, member = body["channel_id"], body["user_id"]
        self._start(lambda: _run_command(self._context_for(channel, member), body))

    def _context_for(self, channel: str, member: str) -> ChannelContext:
        """In a channel that has none, one that lists the member, since projects' lists differ."""
        contexts = [worker.context for worker in self._in(channel) or self._workers]
        return next((each for each in contexts if member in each.settings().users), contexts[0])

    def _on_mention(self, event: Body) -> None:
        mention, workers = mention_in(event), self._in(event["channel"])
        thread = mention.thread
        knowing = [each for each in workers if thread and each.context.ledger.in_thread(thread)]
        for worker in (knowing or workers)[:1]:
            worker.queue_mention(mention)

    def _in(self, channel: str) -> list[ChannelWorker]:
        return [worker for worker in self._workers if worker.context.channel == channel]

    def _context_of(self, payload: ActionPayload) -> ChannelContext | None:
        for worker in self._in(payload.channel):
            if worker.context.repository.key == payload.repository:
                return worker.context
        self._warn(
            f"A click on {payload.event_id} is for a workspace that this bridge does not serve. "
            "Bridges that share a Slack app take each other's clicks: give each its own."
        )
        return None

    def _start(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except Exception as error:
                self._warn(explained(error))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self.working = {each for each in (*self.working, thread) if each.is_alive()}


def _run_command(context: ChannelContext, body: dict[str, Any]) -> None:
    """`context` keeps the record. The command may come from a channel that has none."""
    member = body["user_id"]
    if not context.ledger.claim(f"command/{body['trigger_id']}"):
        return
    if not (admitted := context.admit(member, "command", body["channel_id"])):
        return
    request = Request(
        context.settings(),
        member,
        body["channel_id"],
        body["command"],
        lambda workspace: context.repository.hitl_for(workspace, admitted[1]),
        has_files=admitted[0].has_files,
    )
    try:
        reply = verbs.run(typed(body.get("text", "")), request)
    except Exception as error:
        reply = Reply(f"That failed: {explained(error)}")
    # Unlike a post, this also works in a channel that the app has not been invited to.
    hook = WebhookClient(body["response_url"], retry_handlers=context.client.retry_handlers)
    for message in notes.reply(reply.text, reply.code):
        how = {"response_type": "ephemeral", "unfurl_links": False, "unfurl_media": False}
        if (status := hook.send_dict(message.arguments() | how).status_code) != 200:
            raise HitlError(f"Slack refused the reply to a command, with status {status}.")
