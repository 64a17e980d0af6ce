"""Settling an event, and the other changes that `update` makes with it."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from typing import NamedTuple

from ace_hitl.lifecycle import fields, proofs, secrets
from ace_hitl.lifecycle.approvals import has_lapsed, user_of_answer, with_can_amend
from ace_hitl.lifecycle.core import Change, Lifecycle
from ace_hitl.lifecycle.fields import FieldEdits
from ace_hitl.lifecycle.hand_edits import keep_differing
from ace_hitl.lifecycle.inspection import inspected
from ace_hitl.lifecycle.judging import (
    is_forbidden_self_answer,
    is_from_asker,
    judge,
    recorded,
    require_approver,
)
from ace_hitl.lifecycle.waits import is_requester
from ace_hitl.model.answers import Meaning, holds_secret, read_answer, same_answer
from ace_hitl.model.choices import require_no_condition
from ace_hitl.model.errors import ConflictError, HitlError, InvalidAnswerError, NotPermittedError
from ace_hitl.model.folders import ARCHIVE, folder_of, own_folder, shelf_for
from ace_hitl.model.notes import GivenAnswer, with_note
from ace_hitl.model.record import Answer, Call, Cancellation
from ace_hitl.model.text import clean_text, trimmed, with_indent
from ace_hitl.model.transitions import require
from ace_hitl.model.values import NO_REASON, REDACTED, Event

_HEAD_START_S, _MOST_HEAD_STARTS = 0.002, 20


class Reply(NamedTuple):
    """`expect` is the digest that the answerer was shown, and `accept` that of any changes. An
    `exposed` reply came as a command's arguments, which others can read, and so may hold no secret.
    With `outside_sandbox`, the answerer starts even a confined asker's effect.
    """

    text: str
    expect: str | None = None
    amend: bool = False
    choices: tuple[str, ...] = ()
    inputs: Mapping[str, object] = {}
    exposed: bool = False
    note: str = ""
    accept: str | None = None
    outside_sandbox: bool = False
    in_thread: bool = False

    @property
    def said(self) -> GivenAnswer:
        text = clean_text(self.text, "answer", trim=with_indent)
        return GivenAnswer(text, self.choices, self.inputs, self.note)


class Updated(NamedTuple):
    """`answered` is true if it is this operation's answer that stands. If it was given just now,
    `run_digest` is of the effect as it was then."""

    event: Event
    answered: bool
    run_digest: str | None = None


def update(
    lifecycle: Lifecycle,
    call: Call,
    event_id: str,
    edits: FieldEdits = FieldEdits(),  # noqa: B008
    reply: Reply | None = None,
    move_to: str | None = None,
) -> Updated:
    """Edit, answer and move, in that order. If any is refused, none happens."""
    kept = ExitStack()
    try:
        with lifecycle.changing(call, event_id) as change:
            before = change.event
            if call.role == "agent":
                _require_agents_own(call, change, edits, reply)
            dated = before.answered_at or before.created_at
            shelf = None if move_to is None else shelf_for(own_folder(move_to), dated)
            if any(edits):
                fields.apply(change, edits, answering=reply is not None)
            counts = reply is not None and _answer(lifecycle, call, change, reply)
            if shelf is not None and before.thread and before.open:
                raise ConflictError(
                    f"Thread '{event_id}' is open, and must stay where agents look."
                )
            if shelf and folder_of(shelf) == ARCHIVE:
                _require_archivable(change.event)
            change.check_size()
            answer = change.record.answer
            answered = answer is not None and answer.stamp.operation == call.operation
            only_answers = answered and before.open and not (any(edits) or move_to or before.draft)
            holds_up_waiter = before.waiting and not lifecycle.store.is_atomic
            hurries = only_answers and holds_up_waiter and not before.effect
            is_outside = reply is not None and reply.outside_sandbox
            run_digest = (
                proofs.note_answer(lifecycle, change, is_outside, hurries) if counts else None
            )
            if not hurries:
                return Updated(change.commit(shelf), answered, run_digest)
            # So that neither the answer nor the waiter's receipt has a record to free.
            kept.enter_context(lifecycle.store.keeping_record(event_id))
            change.commit_record()
            kept.enter_context(lifecycle.store.keeping_record(event_id))
        event = _after_head_start(lifecycle, call, change)
        if event.open:  # The woken agent has cleaned its worktree before there was a backup.
            return update(lifecycle, call, event_id, edits, reply, move_to)
        return Updated(event, answered)
    except (ConflictError, NotPermittedError) as error:
        if reply is not None and error.code in _REFUSALS:
            with lifecycle.changing(call, event_id) as change:
                change.note("answer_refused", answer=_quoted(change, reply), reason=error.code)
                change.commit()
                if error.code == "changed":
                    error.event = inspected(lifecycle, call, change.reading)
        raise
    finally:
        kept.close()


def _after_head_start(lifecycle: Lifecycle, call: Call, change: Change) -> Event:
    """The lock has been given up, so that the waiter can collect before the slower writes."""
    try:
        # A waiter that comes second must write the Markdown and the backup before it returns.
        for _ in range(_MOST_HEAD_STARTS if "waiter" in change.stored.present else 1):
            time.sleep(_HEAD_START_S)
            if lifecycle.store.record(change.stored.id) != change.record:
                break
        return lifecycle.get(call, change.stored.id)
    except HitlError:
        return change.event
    finally:
        proofs.note_plain_question(lifecycle, change.stored, change.record)


_REFUSALS = (
    "already_answered",
    "already_cancelled",
    "changed",
    "self_answer",
    "not_an_approver",
    "agent_token",
)


def _require_agents_own(call: Call, change: Change, edits: FieldEdits, reply: Reply | None) -> None:
    """Every answer passes here, so no face can let an agent's through."""
    keys = {key.strip().lower().partition(".")[0] for fields in edits for key in fields}
    if reply is not None or keys & {"status", "answered"}:
        raise NotPermittedError(
            f"An agent's token cannot answer, or set a status. A person must answer HITL event "
            f"'{change.stored.id}', with a token of their own.",
            code="agent_token",
        )
    if not is_requester(call, change.stored):
        raise NotPermittedError(f"Only its requester can change HITL event '{change.stored.id}'.")
    if "title" in keys and change.record.answer:  # It may be all that the person was asked.
        raise ConflictError(f"HITL event '{change.stored.id}' is answered, so its title must stay.")


def _answer(lifecycle: Lifecycle, call: Call, change: Change, reply: Reply) -> bool:
    """False for a repeat that says nothing new."""
    record, stored = change.record, change.stored
    said, quoted = reply.said, _quoted(change, reply)
    if not change.event.thread:
        require_approver(stored, call.user, *lifecycle.rules.aliases)
    if record.answer and _repeats(change, call, record.answer, reply):
        return _confirms(lifecycle, call, change, reply)
    if change.event.thread:
        raise ConflictError(
            f"'{stored.id}' is a thread between agents, which asks you nothing now. To write to "
            f"it: ace-hitl thread reply {stored.id} --summary TEXT",
            code="is_thread",
            event=change.event,
        )
    amends = reply.amend and not change.event.sensitive
    event = with_can_amend(change.event, call, stored, record, lifecycle.rules)
    require(event, "amend" if amends else "answer", refused_text=quoted)
    if record.answer:
        _require_unused(change, quoted)
    if reply.exposed and holds_secret(said, secrets.as_asked(stored, record)):
        raise secrets.exposed(stored.id)
    meaning = judge(stored, record, said, lifecycle.rules, reply.expect, reply.accept)
    if reply.exposed and said.choices and said.text:
        require_no_condition(quoted, stored.question, meaning.selected, meaning.outcome)
    if is_forbidden_self_answer(call, record, lifecycle.rules):
        raise NotPermittedError(
            f"HITL event '{stored.id}' was asked by this agent session, which cannot answer it "
            "(allow_self_answer is false). It is still pending.\nIf you are a person typing in "
            "the agent's shell, open a terminal of your own in this repository, and run "
            f"`ace-hitl answer {stored.id}` or `ace-hitl inbox` there. The page of an "
            "`ace-hitl serve` works too.",
            code="self_answer",
        )
    answer = recorded(meaning, call.stamp())
    answer = answer._replace(
        from_asker=is_from_asker(call, record),
        amends=record.answer is not None,
        in_thread=reply.in_thread,
    )
    change.record = record._replace(answer=answer, result=None, acknowledged=None)
    change.secret = meaning.secret
    if record.answer and has_lapsed(stored, change.record):
        raise ConflictError(
            f"HITL event '{stored.id}' is past its deadline, so it must be asked again."
            f"\nYour answer was refused: {quoted}",
            code="already_answered",
        )
    if not record.answer and not answer.written.startswith(stored.document.body.answer or ""):
        change.record = keep_differing(stored, change.record)
    return True


def _confirms(lifecycle: Lifecycle, call: Call, change: Change, reply: Reply) -> bool:
    """Whether this repeat is the proof that an action's approval lacks."""
    stored, record, rules = change.stored, change.record, lifecycle.rules
    if not stored.question.action or proofs.is_proven(lifecycle, stored, record):
        return False
    if is_forbidden_self_answer(call, record, rules):
        return False
    return judge(stored, record, reply.said, rules, reply.expect).outcome == "approved"


def _quoted(change: Change, reply: Reply) -> str:
    """A refused answer, as an error and the log may have it."""
    if change.event.sensitive:
        return REDACTED
    said = reply.said
    head = " ".join(filter(None, (", ".join(said.choices), said.text)))
    lines = [head, *(f"{name}: {text}" for name, text in said.inputs.items())]
    return with_note(trimmed("\n".join(lines)), said.note)


def _repeats(change: Change, call: Call, first: Answer, reply: Reply) -> bool:
    if first.stamp.operation == call.operation:
        return True
    if change.event.sensitive:
        return False  # Success would confirm a guess.
    is_blocked = change.event.effect and change.event.effect.state == "blocked"
    if change.event.lapsed or (
        reply.amend and (reply.accept or reply.outside_sandbox or is_blocked)
    ):
        return False  # It is meant as a new approval.
    if reply.said == GivenAnswer(first.written):
        return True
    try:
        second = read_answer(reply.said, question := change.stored.question)
    except InvalidAnswerError:
        return False
    meant = Meaning(first.text, first.outcome, first.chosen, first.values, note=first.note)
    return same_answer(meant, second, question)


def _require_unused(change: Change, text: str) -> None:
    if user := user_of_answer(change.stored, change.record):
        raise ConflictError(
            f"The answer to HITL event '{change.stored.id}' cannot be amended: {user} already "
            f"has it.\nYour answer was refused: {text}",
            code="already_answered",
            event=change.event,
        )


def _require_archivable(event: Event) -> None:
    if event.open and event.request:
        raise ConflictError(
            f"HITL event '{event.id}' is an open request and cannot be archived. "
            f"Answer it, or cancel it: ace-hitl cancel {event.id}",
            code="open_request",
        )


def cancel(lifecycle: Lifecycle, call: Call, event_id: str, reason: str | None) -> Event:
    reason = clean_text(reason or "", "reason", trim=trimmed) or NO_REASON
    with lifecycle.changing(call, event_id) as change:
        earlier = change.record.cancellation
        if not (earlier and earlier.stamp.operation == call.operation):
            event = with_can_amend(
                change.event, call, change.stored, change.record, lifecycle.rules
            )
            require(event, "cancel")
            cancelled = change.record._replace(cancellation=Cancellation(reason, call.stamp()))
            change.record = keep_differing(change.stored, cancelled)
        return change.commit()
