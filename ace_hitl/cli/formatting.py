"""Threads, sessions and messages, in words. Others' text is indented, so it cannot pose as ours."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ace_hitl.model.describe import age, indented, labelled, place, time_left
from ace_hitl.model.text import one_line
from ace_hitl.model.times import iso
from ace_hitl.model.values import MASKED_NOTICE, Message

if TYPE_CHECKING:
    from ace_hitl.model.sessions import Checkpoint, Report, Session, Step
    from ace_hitl.model.threads import Thread, ThreadMessage

_DOING_LENGTH = 100


def thread_row(thread: "Thread") -> str:
    lease = thread.lease
    remarks = (
        f"{thread.created_by} → {thread.assigned_to or 'anyone'}",
        f"{thread.priority} priority" * (thread.priority != "normal"),
        lease and ("lease expired" if lease.expired else f"lease {time_left(lease.expires_at)}"),
        thread.question_id and f"asks a person in {thread.question_id}",
        thread.unread and f"{thread.unread} unread",
    )
    said = " · ".join(remark for remark in remarks if remark)
    return f"{thread.id}  {thread.status:<11}  {one_line(thread.subject)}  ({said})"


def thread_message(message: "ThreadMessage") -> str:
    route = f"{message.from_agent} → {message.to_agent or 'anyone'}"
    body = message.body if message.body != message.summary else None
    parts = [message.summary and f"Summary: {message.summary}" if body else message.summary, body]
    parts.append(message.payload_json and f"Payload: {message.payload_json}")
    for item in message.artifacts:
        parts.append(
            f"Artifact ({item.kind}): {item.absolute_path or item.path} {item.metadata_json or ''}"
        )
    heading = f"#{message.number} {message.kind}, {route}, {iso(message.created_at)}, {message.id}"
    lines = [heading, *(indented(part).rstrip() for part in parts if part)]
    return "\n".join(lines + [MASKED_NOTICE] * message.masked)


def sent(message: "ThreadMessage") -> str:
    parts = [f"a body of {len(message.body):,} characters"] if message.body else []
    parts += ["a payload"] if message.payload_json else []
    parts += [str(item.absolute_path or item.path) for item in message.artifacts]
    route = f"Sent #{message.number} {message.kind} to {message.to_agent or 'anyone'}"
    return one_line(f"{route}, with {', '.join(parts)}" if parts else route)


def thread_whole(thread: "Thread") -> str:
    return "\n\n".join([thread_row(thread), *map(thread_message, thread.messages)])


def session_row(session: "Session") -> str:
    remarks = (
        place(session),
        f"seen {age(session.last_seen_at)} ago",
        session.waiting_on and f"asks {', '.join(session.waiting_on)}",
        session.progress and f"{_done(session.progress)} of {len(session.progress)} done",
        session.unseen_reply and "new reply",
        session.unread and f"{session.unread} queued",
        session.nudges and f"nudged {session.nudges}x",
        session.escalated_at and "escalated",
    )
    said = " · ".join(remark for remark in remarks if remark)
    doing = session.message
    if managed := session.managed:
        doing = one_line(managed.detail or doing or managed.prompt)[:_DOING_LENGTH]
    return f"{session.id}  {session.shown_status}  ({said})  {one_line(doing or '')}".rstrip()


def run(session: "Session") -> list[str]:
    if not (managed := session.managed):
        return []
    lines = [
        f"Agent: {managed.agent}, started by {session.user} ({managed.started_via})",
        managed.replaces and f"Restart of: {managed.replaces}",
        managed.replaced_by and f"Restarted as: {managed.replaced_by}",
        managed.detail and labelled("Ended", managed.detail),
    ]
    return [line for line in lines if line]


def _done(steps: "Iterable[Step]") -> int:
    return sum(step.status == "done" for step in steps)


def steps(progress: "Iterable[Step]") -> list[str]:
    marks = {"done": "[x]", "in_progress": "[>]", "pending": "[ ]"}
    return [f"  {marks[step.status]} {one_line(step.label)}" for step in progress]


def message(said: Message, *, with_state: bool = False) -> str:
    state = f", {said.state}" * (with_state and said.kind != "reply")
    heading = f"{said.kind.capitalize()} from {said.sender}, {age(said.created_at)} ago, {said.id}"
    return f"{heading}{state}\n{indented(said.text)}" + f"\n{MASKED_NOTICE}" * said.masked


def report(said: "Report") -> str:
    sender = f"{said.sender} ({place(said)})"
    return labelled(f"{iso(said.created_at)}  {said.level:<7}  {sender}", said.text)


def checkpoint(made: "Checkpoint") -> str:
    state = f"{made.head[:12]} with {made.changed_files} changed" if made.head else "no commit"
    return f"{made.id}  {iso(made.created_at)}  {one_line(made.label or '(no label)')}  ({state})"
