"""Carries the slash command to `commands`, and its reply back."""

from typing import Any

from slack_sdk.webhook import WebhookClient

from ace_hitl.model.errors import HitlError
from ace_hitl.people.slack import commands, notes
from ace_hitl.people.slack.desk import Desk
from ace_hitl.people.slack.faults import explained
from ace_hitl.people.slack.markup import typed


def run(desk: Desk, body: dict[str, Any]) -> None:
    """`desk` keeps the record. The command may come from a channel that has none."""
    member = body["user_id"]
    if not desk.ledger.claim(f"command/{body['trigger_id']}"):
        return
    if not (admitted := desk.admit(member, "command", body["channel_id"])):
        return
    request = commands.Request(
        desk.settings(),
        member,
        body["channel_id"],
        body["command"],
        lambda workspace: desk.repository.door_to(workspace, admitted[1]),
        has_files=admitted[0].has_files,
    )
    try:
        reply = commands.run(typed(body.get("text", "")), request)
    except Exception as error:
        reply = commands.Reply(f"That failed: {explained(error)}")
    # Unlike a post, this also works in a channel that the app has not been invited to.
    hook = WebhookClient(body["response_url"], retry_handlers=desk.client.retry_handlers)
    for message in notes.reply(reply.text, reply.code):
        how = {"response_type": "ephemeral", "unfurl_links": False, "unfurl_media": False}
        if (status := hook.send_dict(message.arguments() | how).status_code) != 200:
            raise HitlError(f"Slack refused the reply to a command, with status {status}.")
