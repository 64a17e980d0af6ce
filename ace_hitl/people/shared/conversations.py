"""The latest messages of an event, a thread or a session, in one shape."""

import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ace_hitl.model.mail import Artifact
from ace_hitl.model.record import is_elsewhere
from ace_hitl.model.sessions import WITHDRAWABLE, short_session
from ace_hitl.model.threads import Thread, ThreadMessage
from ace_hitl.model.values import ASKER, HUMAN, Event, Message, Summary
from ace_hitl.people.shared.watcher import cut

LATEST = 50


class Reference(NamedTuple):
    """An artifact: a file that a message names, and that stays on its sender's machine."""

    name: str
    kind: str
    path: str
    metadata: str | None


class Remark(NamedTuple):
    """`uncut` has the whole of a cut text that may be withdrawn, and must then be kept."""

    sender: str
    by_person: bool
    at: datetime
    text: str
    state: str = ""
    artifacts: tuple[Reference, ...] = ()
    id: str = ""
    withdrawable: bool = False
    is_cut: bool = False
    uncut: str = ""


class Conversation(NamedTuple):
    """`earlier` says that there are more, and `command` shows them all."""

    title: str
    remarks: tuple[Remark, ...]
    command: str
    earlier: bool = False


def _conversation(
    title: str, remarks: Sequence[Remark], command: str, latest: int | None
) -> Conversation:
    """Whoever asks for so many of the `latest` gets them whole."""

    def fitted(remark: Remark) -> Remark:
        whole = remark.text.replace("\r\n", "\n")
        text = whole if latest else cut(whole, command)
        uncut = whole if remark.withdrawable and text != whole else ""
        return remark._replace(text=text, is_cut=text != whole, uncut=uncut)

    shown = tuple(map(fitted, remarks[-(latest or LATEST) :]))
    return Conversation(title, shown, command, len(remarks) > len(shown))


def of_thread(
    thread: Thread, title: str, asker: str, reader: str, latest: int | None = None
) -> Conversation:
    """`reader` is the name of the person who is shown it. An ordinary event's messages are to be
    read as its asker, so that `unread` counts those which that has not had."""
    # A claim or a renewal says nothing.
    said = [message for message in thread.messages if message.kind != "event"]
    to_asker = [message.id for message in said if message.to_agent == ASKER]
    read_to = len(to_asker) - (thread.unread or 0)
    states = {name: "delivered" if at < read_to else "queued" for at, name in enumerate(to_asker)}
    remarks = [_in_thread(each, asker, states.get(each.id, ""), reader) for each in said]
    if thread.status == "cancelled" and remarks and not remarks[-1].text:
        remarks[-1] = remarks[-1]._replace(text="Cancelled the thread.")
    return _conversation(title, remarks, f"ace-hitl thread show {thread.id}", latest)


def _in_thread(message: ThreadMessage, asker: str, state: str, reader: str) -> Remark:
    summary = message.summary if not message.body.startswith(message.summary or "") else None
    text = "\n".join(filter(None, (summary, message.body.strip(), message.payload_json)))
    by_person = message.to_agent == ASKER or message.from_agent == HUMAN
    sender = asker if message.from_agent == ASKER else message.from_agent
    if by_person:
        sender = _named(message.author or sender, reader)
    artifacts = tuple(
        _reference(each, f"ace-hitl thread show {message.thread_id}") for each in message.artifacts
    )
    return Remark(sender, by_person, message.created_at, text, state, artifacts, message.id)


def _reference(artifact: Artifact, command: str) -> Reference:
    path, metadata = artifact.absolute_path or artifact.path, artifact.metadata_json
    name = path.rstrip("/").rpartition("/")[2] or path
    return Reference(name, artifact.kind, path, metadata and cut(metadata, command))


def _named(person: str, reader: str) -> str:
    return "you" if person == reader else person


def of_session(
    session: str, messages: Sequence[Message], reader: str, latest: int | None = None
) -> Conversation:
    command = f"ace-hitl session show {shlex.quote(session)}"
    return _conversation(
        "Conversation", [_to_remark(each, reader) for each in messages], command, latest
    )


def of_tasks(tasks: Sequence[Message], reader: str, latest: int | None = None) -> Conversation:
    rest = "the next session gets them all"
    return _conversation("Tasks", [_to_remark(each, reader) for each in tasks], rest, latest)


def _to_remark(said: Message, reader: str) -> Remark:
    """A reply is told by its kind, since the operator and the agents are often one OS user."""
    if said.kind == "reply":
        return Remark(said.kind, False, said.created_at, said.text, id=said.id)
    person = _named(said.sender, reader)
    sender = {"instruction": person, "task": f"{person} (task)"}.get(said.kind, said.kind)
    withdrawable = said.state == "queued" and said.kind in WITHDRAWABLE
    return Remark(sender, True, said.created_at, said.text, said.state, (), said.id, withdrawable)


def who(row: Summary | Event) -> str:
    """Most agents run as one OS user, so their session tells them apart better. From another
    machine, the requester is the only name that the asker did not choose."""
    if row.session and is_elsewhere(row.worktree):
        return f"{row.requester} · {short_session(row.session)}"
    return short_session(row.session or "") or row.requester
