"""Stores a question that the asker's machine has completed."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ace_hitl.lifecycle import asking
from ace_hitl.lifecycle.asking import Added
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.folders import NEXT, own_folder
from ace_hitl.model.values import Event, Question
from ace_hitl.store.protocol import Extras
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.model.verdicts import Verdict

_LABELS = r"assignment|step|step_name|requester_[a-z_]+"


def add(
    workspace: Workspace,
    question: Question,
    files: Mapping[str, bytes] | None = None,
    folder: str = NEXT,
    client_verdict: "Verdict | None" = None,
) -> Added:
    """`client_verdict` is the client's own on the question's action, if that is no allow."""
    if not (workspace.server and question.effect):
        return _add(workspace, question, files or {}, folder, client_verdict)
    from ace_hitl.events.client import declare

    return declare(workspace, question, lambda: _add(workspace, question, files or {}, folder))


def _rechecked(question: Question, files: Mapping[str, bytes]) -> Question:
    """A client's checks count for nothing, and labels could stand in for any key of the header."""
    from ace_hitl.events.attachments import checked_files, described, require_room
    from ace_hitl.model.questions import check_kind, checked
    from ace_hitl.model.verdicts import checked_action

    if question.thread_id or not all(re.fullmatch(_LABELS, key) for key, _ in question.labels):
        raise InvalidInputError("A question cannot name a thread, or labels of its own.")
    if question.effect and not question.effect.cwd:
        raise InvalidInputError("An effect needs its folder.")
    require_room([*map(len, files.values())])
    return checked(question)._replace(
        kind=check_kind(question.kind),
        attachments=described(checked_files(files)),
        action=question.action and checked_action(question.action),
    )


@verb("add", "agent", writes=True)
def _add(
    workspace: Workspace,
    question: Question,
    files: Mapping[str, bytes],
    folder: str,
    doubt: "Verdict | None" = None,
) -> Added:
    if workspace.caller.origin:
        question = _rechecked(question, files)
    call = workspace.call()._replace(branch=workspace.branch, detached_at=workspace.detached_at)
    if workspace.home.has_files and workspace.is_here(call.worktree):
        call = call._replace(inode=os.stat(workspace.checkout.top).st_ino)
    enclosed, ruled = Extras(files), None
    if question.action:
        from ace_hitl.policy.permission import ruling_on

        ruled = ruling_on(workspace, question, question.action, files, doubt)
    workspace.announce_home()
    with workspace.home.open() as lifecycle:
        event = asking.create(lifecycle, call, question, own_folder(folder), enclosed, ruled)
        has_key = question.request and question.request.key
        new = not has_key or asking.was_made_by(lifecycle, call, event.id)
    if workspace.caller.session:
        from ace_hitl.sessions.heartbeat import record_if_known

        record_if_known(workspace, event)
    if event.open:
        workspace.wake_sender()
        if question.approvers:
            _warn_of_approvers(workspace, question.approvers, event)
    return Added(event, new)


def _warn_of_approvers(workspace: Workspace, asked: tuple[str, ...], event: Event) -> None:
    """A mistyped name would otherwise show only as a wait that never ends."""
    if (people := workspace.stores.people()) is None:
        return
    approvers = {name.lower() for name in event.approvers}
    if left_out := [name for name in asked if name.lower() not in approvers]:
        workspace.warn(
            f"This project's approvers do not include {', '.join(left_out)}. Only "
            f"{' or '.join(event.approvers)} may answer {event.id}."
        )
    elif not approvers & people:
        workspace.warn(
            f"No approver of {event.id} has an operator's token in this project, so it can be "
            f"answered only in Slack. If a name is mistyped: ace-hitl cancel {event.id}"
        )


@verb("withdraw", "agent")
def withdraw(workspace: Workspace, ref: str, reason: str) -> Event:
    """Of a question that its provider could not pass on. Its session need be told no more."""
    from ace_hitl.lifecycle.answering import cancel
    from ace_hitl.sessions.heartbeat import note_ending_seen

    with workspace.open_event(ref, "all") as (_, lifecycle, event_id):
        event = cancel(lifecycle, workspace.call(), event_id, reason)
    if workspace.caller.session:
        note_ending_seen(workspace, event_id)
    return event
