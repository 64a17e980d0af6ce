"""Whether an answer may stand. Every face and every hand edit passes through `judge`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from ace_hitl.lifecycle.secrets import as_asked
from ace_hitl.model.answers import Meaning, read_answer
from ace_hitl.model.changes import how_to_accept, listed
from ace_hitl.model.choices import allows, opens_with_rejection
from ace_hitl.model.digests import digest_of, terms_of
from ace_hitl.model.errors import ConflictError, InvalidAnswerError, NotPermittedError
from ace_hitl.model.masking import masked_effect
from ace_hitl.model.notes import GivenAnswer, Matcher, with_note
from ace_hitl.model.questions import is_guarded
from ace_hitl.model.record import Answer, Call, Record, Stamp, is_elsewhere
from ace_hitl.model.values import (
    DECLINING,
    REDACTED,
    Attachment,
    Baseline,
    Changes,
    Effect,
    Pin,
    is_approver,
)
from ace_hitl.store.body import ATTACHMENTS, Body
from ace_hitl.store.protocol import Stored

WORKTREE_GONE = "its worktree is gone"
_MOST_PATHS = 3


class ProofStore(Protocol):
    """Texts by name, out of a confined agent's reach. See `proofs`."""

    def get(self, name: str) -> str | None: ...

    def put(self, name: str, text: str, *, sync: bool = False) -> bool: ...

    def tidy(self) -> None: ...


class Rules(NamedTuple):
    """`changes` looks at this machine's files. Of an event from another, the pins that have changed
    are those that its requester has `reported`. Without `hand_edits`, no Markdown settles an event
    that has a record. `approvers` are the project's. `aliases` are other names by which approvers
    may name the caller. `is_copy` judges an event that was asked in a folder of another name.
    `has_diff` says whether a proposal's diff is still the one that was proposed, and
    `changed_targets` which of its files on this machine are no longer as they were then."""

    answer_on_save: bool
    allow_self_answer: bool
    changes: Callable[
        [Sequence[Pin], Effect | None, Baseline | None, Sequence[Attachment]], Changes | None
    ]
    matches: Matcher
    reported: tuple[str, ...] = ()
    hand_edits: bool = True
    approvers: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    is_copy: Callable[[str, Record], bool] = lambda *_: False
    has_folder: Callable[[str], bool] = lambda _: True
    has_diff: Callable[[Stored], bool] = lambda _: True
    changed_targets: Callable[[Stored], list[str]] = lambda _: []


_last_digest: tuple[object, object, str] | None = None
"""One step asks for that of the same question several times."""


def written_digest(stored: Stored) -> str:
    global _last_digest
    question, bullets, last = stored.question, stored.document.body.bullets, _last_digest
    if not (last and last[0] is question and last[1] == bullets):
        last = _last_digest = question, bullets, digest_of(question, bullets)
    return last[2]


def digest(stored: Stored) -> str:
    """To mask a settled event's credentials is not to change its question."""
    written, record = written_digest(stored), stored.record
    is_masked = record and record.masked == written and record.phase != "created"
    return record.digest if record and is_masked else written


def tampering(stored: Stored, record: Record) -> str | None:
    guarded = stored.record is not None and (record.guarded or is_guarded(stored.question))
    # The record's effect is the one that runs, and the document's the one that is shown.
    shown, kept = ((each.effect, each.pins) for each in (stored.question, record))
    if record.masked and record.phase != "created" and shown != kept:  # The file may lag.
        shown = masked_effect(shown[0]), shown[1]
    is_other = shown != kept and terms_of(shown) != terms_of(kept)
    if is_other or (guarded and digest(stored) != record.digest):
        return "its title, question, context, form or command changed since it was asked"
    return None


def obstacle_to_approval(stored: Stored, record: Record) -> str | None:
    """A change that nobody can accept."""
    if stored.worktree_gone and (record.effect or stored.question.action):
        return WORKTREE_GONE
    if record.effect and record.worktree and stored.worktree != record.worktree:
        return f"its effect was asked for in {record.worktree}, and this is a copy or was moved"
    if record.masked and (record.effect or stored.question.action or _resumes(stored)):
        return "its credentials were masked when it was settled"
    return tampering(stored, record)


def lasting_obstacle(stored: Stored, record: Record, rules: Rules) -> str | None:
    """For an answer that is yet to be given. Later, a folder that has gone blocks the effect."""
    if obstacle := obstacle_to_approval(stored, record):
        return obstacle
    if stored.question.is_proposal and not rules.has_diff(stored):
        return "its diff has changed since it was asked, or is gone"
    if obstacle := obstacle_to_applying(stored, record, rules):
        return obstacle
    folder = record.effect.cwd if record.effect and not is_elsewhere(record.worktree) else None
    return f"its folder {folder} is gone" if folder and not rules.has_folder(folder) else None


def obstacle_to_applying(stored: Stored, record: Record, rules: Rules) -> str | None:
    is_proposal = stored.question.is_proposal
    if not is_proposal or record.applying or record.consumed or is_elsewhere(record.worktree):
        return None
    paths = rules.changed_targets(stored)
    return f"{listed(paths, _MOST_PATHS)} changed since it was proposed" if paths else None


def _resumes(stored: Stored) -> bool:
    return REDACTED in (stored.question.resume_instructions or "")


def changes_since_ask(stored: Stored, record: Record, rules: Rules) -> Changes | None:
    if is_elsewhere(record.worktree):
        return record.reported
    if not (record.effect or record.pins):
        return None
    # File format 1 began with no baselines. With no operation, the record has been lost.
    is_bound = record.baseline or not record.asked.operation
    attached = attachments_of(stored) if record.effect else ()
    return rules.changes(
        _pins_here(stored, record), record.effect if is_bound else None, record.baseline, attached
    )


def _pins_here(stored: Stored, record: Record) -> Sequence[Pin]:
    """Those in the worktree have moved with it."""
    if not (record.worktree and stored.worktree) or record.worktree == stored.worktree:
        return record.pins
    old, new = f"{record.worktree}/", f"{stored.worktree}/"
    return [
        pin._replace(path=new + pin.path.removeprefix(old)) if pin.path.startswith(old) else pin
        for pin in record.pins
    ]


def attachments_of(stored: Stored) -> tuple[Attachment, ...]:
    folder = stored.path and f"{stored.path.rpartition('/')[0]}/{ATTACHMENTS}"
    return tuple(
        item._replace(path=folder and f"{folder}/{item.name}")
        for item in stored.question.attachments
    )


def approvers_of(stored: Stored) -> tuple[str, ...]:
    """An asker can pick among its project's approvers, and cannot add to them."""
    asked = stored.question.approvers
    if not stored.approvers:
        return asked
    return tuple(name for name in stored.approvers if is_approver(asked, name)) or stored.approvers


def require_approver(stored: Stored, name: str, *aliases: str) -> None:
    approvers = approvers_of(stored)
    if not is_approver(approvers, name, *aliases):
        raise NotPermittedError(
            f"Only {' or '.join(approvers)} may answer HITL event '{stored.id}', and you are "
            f"{name}. It is still pending.",
            code="not_an_approver",
        )


def is_forbidden_self_answer(call: Call, record: Record, rules: Rules) -> bool:
    return is_from_asker(call, record) and not rules.allow_self_answer


def is_from_asker(call: Call, record: Record) -> bool:
    return call.session is not None and call.session == record.session


def obstacle_for(call: Call, stored: Stored, record: Record, rules: Rules) -> str | None:
    """Why this person can give no answer at all. They can still ask back, or cancel."""
    if call.role == "agent" or stored.is_thread:
        return None
    if not is_approver(approvers := approvers_of(stored), call.user, *rules.aliases):
        return f"Only {' or '.join(approvers)} may answer this, and you are {call.user}."
    if is_forbidden_self_answer(call, record, rules):
        return (
            "This shell is the asking agent's, which cannot answer. To answer, open a terminal "
            "of your own. The page of an `ace-hitl serve` works too."
        )
    return None


def judge(
    stored: Stored,
    record: Record,
    said: GivenAnswer,
    rules: Rules,
    expect: str | None = None,
    accept: str | None = None,
) -> Meaning:
    """Read an answer, and refuse any that does not decline if the event is not what was shown.

    `expect` is the digest of the question that was shown, and `accept` that of any changes.
    """
    question = as_asked(stored, record)
    picks = question.choices and not (said.choices or opens_with_rejection(said.text))
    if picks and Body(said.text, "\n").has_answer_heading:
        raise InvalidAnswerError("There is a second `## Answer` heading. Keep one answer.")
    meaning = read_answer(said, question, rules.matches)
    runs = record.effect and allows(record.effect, meaning.selected, meaning.outcome)
    if meaning.outcome in DECLINING or (meaning.outcome in ("skip", "retry") and not runs):
        return meaning
    change = lasting_obstacle(stored, record, rules)
    way_out = "Undo the change, or reject it and have it asked again."
    if record.masked:
        way_out = "Have it asked again."
    elif stored.worktree_gone:
        way_out = "Reject it or cancel it."
    if not change and expect is not None and expect != digest(stored):
        change = f"it changed since it was shown (its digest is not {expect})"
        way_out = f"Read it again: ace-hitl show {stored.id}"
    changes = None if change else changes_since_ask(stored, record, rules)
    if changes and changes.digest != accept:
        change, way_out = "; ".join(changes.lines), how_to_accept(changes)
    elif accept and not (change or changes):
        change = "the changes that you accepted are undone, and it is as it was asked"
        way_out = "To approve that, answer without accepting any."
    if change and not (meaning.secret or meaning.selected) and opens_with_rejection(meaning.text):
        return meaning._replace(outcome="rejected")
    if change:
        quoted = REDACTED if question.sensitive else with_note(meaning.text, meaning.note)
        raise ConflictError(
            f"HITL event '{stored.id}' cannot take this answer: {change}. {way_out}\n"
            f"Your answer was refused: {quoted}",
            code="changed",
        )
    return meaning._replace(accepted=changes)


def recorded(meaning: Meaning, stamp: Stamp) -> Answer:
    choice, *others = meaning.selected or (None,)
    return Answer(
        text=meaning.text,
        choice=None if others else choice,
        outcome=meaning.outcome,
        stamp=stamp,
        selected=meaning.selected if others else (),
        values=meaning.values,
        has_secret=meaning.secret is not None,
        note=meaning.note,
        accepted=meaning.accepted,
    )
