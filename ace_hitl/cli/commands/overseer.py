import click

from ace_hitl.cli.command import command
from ace_hitl.cli.console import Console
from ace_hitl.model.describe import age, labelled
from ace_hitl.model.text import MAX_TEXT_BYTES


@command("overseer-send", 'echo "The release is out." | ace-hitl overseer-send --reply-to 4711')
@click.option("--reply-to", metavar="ID", help="The message that this one answers.")
def send(console: Console, /, reply_to: str | None) -> None:
    """Queue the message on stdin in the repository's outbox, for a relay to pass on."""
    text = console.read_stdin("message", MAX_TEXT_BYTES)
    message = console.hitl().overseer_send(text, reply_to=reply_to)
    fields = {"id": message.id, "queued": True, "reply_to_message_id": message.reply_to or ""}
    console.relay_result(fields, f"Queued: {message.id}")


@command("overseer-pending", "ace-hitl overseer-pending | jq -r '.[].response'")
def pending(console: Console, /) -> None:
    """Messages in the outbox, oldest first. Each stays until it is acknowledged."""
    messages = console.hitl().overseer_pending()
    fields = [
        {
            "id": message.id,
            "reply_to_message_id": message.reply_to or "",
            "response": message.text,
            "created_at": int(message.created_at.timestamp()),
            "requester": message.sender,
        }
        for message in messages
    ]
    rows = (labelled(f"{m.id}  {m.sender}, {age(m.created_at)} ago", m.text) for m in messages)
    console.relay_result(fields, "\n".join(rows) or "The outbox is empty.")


@command("overseer-ack", "ace-hitl overseer-ack msg-0123456789abcdef")
@click.argument("message_id", metavar="ID")
def acknowledge(console: Console, /, message_id: str) -> None:
    """Remove a message from the outbox, after it has been relayed."""
    console.hitl().overseer_ack(message_id)
    console.relay_result({"id": message_id, "acknowledged": True}, f"Acknowledged: {message_id}")
