"""Making an event, with or without a request."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ace_hitl.lifecycle import masking, proofs
from ace_hitl.lifecycle.core import Lifecycle, log_entry
from ace_hitl.model.choices import is_approval
from ace_hitl.model.digests import digest_of
from ace_hitl.model.errors import ConflictError, NotFoundError
from ace_hitl.model.folders import NEXT, shelf_for
from ace_hitl.model.ids import candidate_ids, request_id_for
from ace_hitl.model.masking import named_by_hash
from ace_hitl.model.questions import is_guarded
from ace_hitl.model.record import UNCONFINED_FACES, Answer, Call, Record, Stamp
from ace_hitl.model.text import MAX_FILE_BYTES, too_large
from ace_hitl.model.values import Event, Question
from ace_hitl.store.codec import decode, encode
from ace_hitl.store.document import Document
from ace_hitl.store.protocol import Extras

if TYPE_CHECKING:
    from ace_hitl.model.verdicts import Ruled, Verdict

_ROOM_FOR_RECEIPTS = 64 * 1024


class Added(NamedTuple):
    """It is not `new` if its key was in use."""

    event: Event
    new: bool


def create(
    lifecycle: Lifecycle,
    call: Call,
    question: Question,
    folder: str = NEXT,
    extras: Extras = Extras(),  # noqa: B008
    ruled: "Ruled | None" = None,
) -> Event:
    """With a key, give the event that has it on this branch, until that is used or given up."""
    key, handed = question.request and question.request.key, question.clipboard
    if handed and handed.sensitive:
        extras = extras._replace(clipboard=handed.value)
    add = partial(add_event, lifecycle, call, question, folder, extras, ruled=ruled)
    if not key:
        return add(lambda _: None)
    store, own_key = lifecycle.store, key_of(call, key, call.branch or call.detached_at)
    with store.lock_key(own_key) as bound:
        if bound and (event := _still_asked(lifecycle, call, bound, key)):
            return _same_or_conflict(event, call, question)
        if event := _asked_on_any_branch(lifecycle, call, key):
            return _same_or_conflict(event, call, question)
        # Bound first: a crash then leaves a key with no event, not an event that is asked twice.
        return add(lambda new: store.bind_key(own_key, new))


def key_of(call: Call, key: str, branch: str | None = None) -> str:
    """A token's keys outlive a machine's name, which a container gets anew at each start."""
    key += f"\0{branch}" if branch else ""
    if call.role:
        return f"{call.user}:{(call.worktree or '').partition(':')[2]}\n{key}"
    return f"{call.worktree}\n{key}"


def add_event(
    lifecycle: Lifecycle,
    call: Call,
    question: Question,
    folder: str,
    extras: Extras,
    bind: Callable[[str], None],
    ruled: "Ruled | None" = None,
) -> Event:
    store, stamp = lifecycle.store, call.stamp()
    shelf = shelf_for(folder, stamp.at)
    to_mask = masking.holding_credentials(extras.attachments) or None
    for event_id in candidate_ids(call.operation):
        document = encode(event_id, request_id_for(event_id, call.operation), question, stamp.at)
        if len(document.text.encode()) > MAX_FILE_BYTES - _ROOM_FOR_RECEIPTS:
            raise too_large("event file", MAX_FILE_BYTES)
        record = Record(
            asked=stamp,
            digest=_digest(document),
            guarded=is_guarded(question),
            effect=question.effect,
            pins=question.pins,
            worktree=call.worktree,
            session=call.session,
            sensitive=question.sensitive,
            markdown=document.text if question.sensitive else None,
            expires_at=question.expires_at,
            answer=ruled and _automatic(ruled.verdict, call.stamp()),
            branch=call.branch,
            baseline=question.baseline,
            inode=call.inode,
            to_mask=to_mask,
            explanation=ruled and ruled.explanation,
        )
        bind(event_id)
        if question.action and not store.record(event_id):
            proofs.note_action(lifecycle, event_id, record)
        if question.effect and not store.record(event_id):
            proofs.note_effect(lifecycle, event_id, record)
        with store.together():
            if store.add(event_id, question.title, document, record, shelf, extras):
                event = lifecycle.get(call, event_id)
                store.log([log_entry(event, call, "created", {**_asked(event), "stamp": stamp})])
                return event
        if was_made_by(lifecycle, call, event_id) and store.made(event_id):
            return lifecycle.get(call, event_id)
    raise AssertionError("the ids never end")


def _automatic(verdict: "Verdict", stamp: Stamp) -> Answer | None:
    from ace_hitl.model.verdicts import POLICY

    stamp = stamp._replace(by=POLICY, face=POLICY)
    if verdict.decision == "allow":
        return Answer("approve", "approve", "approved", stamp, note=verdict.reason)
    if verdict.decision == "deny":
        return Answer("reject", "reject", "rejected", stamp, note=verdict.reason)
    return None


def was_made_by(lifecycle: Lifecycle, call: Call, event_id: str) -> bool:
    record = lifecycle.store.record(event_id)
    return record is not None and record.asked.operation == call.operation


def _digest(document: Document) -> str:
    """Of the question as it will be read back."""
    return digest_of(decode(document, ""), document.body.bullets)


def _asked(event: Event) -> dict[str, object]:
    details = {
        "questions": event.questions,
        "context": event.context and named_by_hash(event.context),
        "choices": [choice.id for choice in event.choices],
        "inputs": [field.id for field in event.inputs],
        "secret": event.secret,
        "attachments": [attachment.name for attachment in event.attachments],
        "expires_at": event.expires_at,
        "effect": event.effect and event.effect.argv,
        "action": event.action,
        "approvers": event.approvers,
        "resume_instructions": event.resume_instructions,
        "binding": event.binding,
        "digest": event.digest,
    }
    return {key: value for key, value in details.items() if value}


def _still_asked(lifecycle: Lifecycle, call: Call, event_id: str, key: str) -> Event | None:
    try:
        event = lifecycle.get(call, event_id)
    except NotFoundError:
        return None
    used = event.collected_at or event.state == "cancelled" or event.lapsed
    if event.outcome == "approved" and call.face in UNCONFINED_FACES:
        used = used or not proofs.holds_for(lifecycle, event, unused_by=call)
    return event if event.request and event.request.key == key and not used else None


def _asked_on_any_branch(lifecycle: Lifecycle, call: Call, key: str) -> Event | None:
    """File format 1 began with keys that name no branch. No approval is found by one, unless its
    record has this branch."""
    if not (call.branch or call.detached_at):
        return None
    bound = lifecycle.store.bound_to(key_of(call, key))
    if not (bound and (event := _still_asked(lifecycle, call, bound, key))):
        return None
    if asked_on := (record := lifecycle.store.record(bound)) and record.branch:
        return event if asked_on == call.branch else None
    return None if event.answer and is_approval(event, event.selected, event.outcome) else event


def _same_or_conflict(event: Event, call: Call, question: Question) -> Event:
    digest = _digest(encode(event.id, event.request_id, question, call.stamp().at))
    if digest == event.digest:
        return event
    raise ConflictError(
        f"This key belongs to HITL event '{event.id}', which asks something else, or pins files "
        f"that have changed. Use another key, or cancel it: ace-hitl cancel {event.id}",
        code="key_conflict",
        event=event,
    )
