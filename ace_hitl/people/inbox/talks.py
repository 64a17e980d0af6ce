"""The latest messages of an event, a thread or a session, in one shape. The clerk makes them."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ace_hitl.model.mail import Artifact
from ace_hitl.model.threads import Thread, ThreadMessage
from ace_hitl.model.values import ASKER, HUMAN, Message
from ace_hitl.people.live.watcher import cut

LATEST = 50


class Reference(NamedTuple):
    """An artifact: a file that a message names, and that stays on its sender's machine."""

    name: str
    kind: str
    path: str
    metadata: str | None


class Remark(NamedTuple):
    sender: str
    by_person: bool
    at: datetime
    text: str
    state: str = ""
    artifacts: tuple[Reference, ...] = ()


class Talk(NamedTuple):
    """`earlier` says that there are more, and `command` shows them all."""

    title: str
    remarks: tuple[Remark, ...]
    command: str
    earlier: bool = False


def of_thread(thread: Thread, title: str, asker: str, reader: str) -> Talk:
    """`reader` is the name of the person who is shown it."""
    # A claim or a renewal says nothing.
    said = [message for message in thread.messages if message.kind != "event"]
    command = f"ace-hitl thread show {thread.id}"
    remarks = tuple(_in_thread(message, asker, command, reader) for message in said[-LATEST:])
    return Talk(title, remarks, command, len(said) > LATEST)


def _in_thread(message: ThreadMessage, asker: str, command: str, reader: str) -> Remark:
    summary = message.summary if not message.body.startswith(message.summary or "") else None
    text = "\n".join(filter(None, (summary, message.body.strip(), message.payload_json)))
    by_person = message.to_agent == ASKER or message.from_agent == HUMAN
    sender = asker if message.from_agent == ASKER else message.from_agent
    if by_person:
        sender = _named(message.author or sender, reader)
    artifacts = tuple(_reference(each, command) for each in message.artifacts)
    return Remark(sender, by_person, message.created_at, cut(text, command), artifacts=artifacts)


def _reference(artifact: Artifact, command: str) -> Reference:
    path, metadata = artifact.absolute_path or artifact.path, artifact.metadata_json
    name = path.rstrip("/").rpartition("/")[2] or path
    return Reference(name, artifact.kind, path, metadata and cut(metadata, command))


def _named(person: str, reader: str) -> str:
    return "you" if person == reader else person


def of_messages(messages: Sequence[Message], title: str, command: str, reader: str) -> Talk:
    """A reply is told by its kind, since the operator and the agents are often one OS user."""

    def remark(said: Message) -> Remark:
        text = cut(said.text, command)
        if said.kind == "reply":
            return Remark(said.kind, False, said.created_at, text)
        sender = _named(said.sender, reader) + " (task)" * (said.kind == "task")
        return Remark(sender, True, said.created_at, text, said.state)

    return Talk(title, tuple(map(remark, messages[-LATEST:])), command, len(messages) > LATEST)
