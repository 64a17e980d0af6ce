"""What an answer means: its choices, its inputs, its outcome, and the part that is secret."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ace_hitl.model.choices import (
    APPROVE,
    allows,
    is_approval,
    is_bare_rejection,
    named,
    named_alone,
    opens_with_rejection,
    read_picked,
    read_typed,
    require_no_condition,
)
from ace_hitl.model.errors import InvalidAnswerError
from ace_hitl.model.notes import GivenAnswer, Matcher, split_note, with_note
from ace_hitl.model.phrases import is_clear_yes, is_declining_name, is_refusal, may_be_refusal
from ace_hitl.model.text import clean_text, trimmed, with_indent
from ace_hitl.model.values import (
    MASKED_NOTICE,
    PROCEEDING,
    REDACTED,
    Changes,
    Event,
    Outcome,
    Question,
)

PLACEHOLDER = "{answer}"


class Secret(NamedTuple):
    """An answer's text and values with nothing redacted."""

    text: str
    values: Mapping[str, object] = {}


class Meaning(NamedTuple):
    """All but `secret` may be stored and shown. It was given knowing of `accepted`."""

    text: str
    outcome: Outcome | None = None
    selected: tuple[str, ...] = ()
    values: Mapping[str, object] = {}
    secret: Secret | None = None
    note: str | None = None
    accepted: Changes | None = None


def stops_resume_command(event: Event) -> bool:
    """A command asks for more than a wait does: not even `no cache needed` runs one."""
    return event.declined or (not event.selected and opens_with_rejection(event.answer or ""))


def note_in(event: Event) -> str:
    """All that the person wrote besides the choice, whether or not it was marked as a note."""
    answer = event.answer or ""
    first, *rest = answer.split(None, 1) or [""]
    if event.multiple and event.selected:
        unmarked = answer.partition("\n")[2].strip()
    elif not rest or named(answer, event.choices, False):
        unmarked = ""
    else:
        unmarked = rest[0] if first.casefold() in map(str.casefold, event.selected) else answer
    return "\n".join(filter(None, (unmarked, event.note)))


def whole_answer(event: Event) -> str:
    """For a reader that is given one text."""
    text = with_note(event.answer or "", event.note)
    return f"{text}\n\n{MASKED_NOTICE}" if event.answer_masked else text


def read_answer(said: GivenAnswer, question: Question, matches: Matcher | None = None) -> Meaning:
    """Without `matches`, patterns are not checked."""
    said = _with_note_apart(said, question)
    if not (said.text or said.choices or said.inputs):
        fault = "A note alone is no answer" if said.note else "The answer is empty"
        way_out = " Pick a choice too." if said.note and question.choices else ""
        raise InvalidAnswerError(f"{fault}, so the event is still pending.{way_out}")
    if question.inputs or said.inputs:
        meaning = _read_form(said, question, matches)
    elif question.secret and not said.choices:
        meaning = _read_secret(said.text)
    else:
        meaning = _decision(said.text, said.choices, question)
    says_no = opens_with_rejection(said.note) and is_refusal(said.note)
    if says_no and is_approval(question, meaning.selected, meaning.outcome):
        raise InvalidAnswerError(
            "This answer approves and its note says no, so the event is still pending. Reject it, "
            "or change the note."
        )
    return meaning._replace(note=said.note or None)


def _with_note_apart(said: GivenAnswer, question: Question) -> GivenAnswer:
    text = clean_text(said.text, "answer", trim=with_indent)
    note = clean_text(said.note, "note", trim=trimmed)
    if said.choices:
        text, marked = "", trimmed(text)
    elif question.inputs:
        from ace_hitl.model.inputs import split_form_note

        text, marked = split_form_note(text, question)
    else:
        text = text.lstrip() if question.choices else trimmed(text)
        head, marked = split_note(text)
        head = trimmed(head)
        is_marked = head != text and _takes_note(head, question)
        text, marked = (head, marked) if is_marked else (text, "")
    return said._replace(text=text, note="\n".join(filter(None, (marked, note))))


def _takes_note(head: str, question: Question) -> bool:
    """Elsewhere `note:` is part of the text."""
    if question.choices:
        return not head or bool(named_alone(head, question)) or is_bare_rejection(head)
    if head and question.effect and not question.secret:
        return True
    return is_bare_rejection(head) or (takes_plain_approval(question) and is_clear_yes(head))


def takes_plain_approval(question: Question | Event) -> bool:
    """As `create --kind approval` does. Any text is stored, as in the Ruby tool."""
    is_text = not (question.choices or question.inputs or question.effect or question.secret)
    return is_text and question.kind == "approval"


def outcome_of_text(text: str, question: Question | Event) -> Outcome | None:
    if takes_plain_approval(question):
        return "approved" if is_clear_yes(text) else "rejected"
    return "rejected" if is_refusal(text) else None


def _read_secret(text: str) -> Meaning:
    if is_bare_rejection(text):
        return Meaning(text, "rejected")
    # A sentence such as `No, I have none` is not stored, in case it was the secret after all.
    if (" " in text or text.replace("'", "").isalpha()) and is_declining_name(text):
        return Meaning("reject", "rejected")
    return Meaning(REDACTED, secret=Secret(text))


def _decision(text: str, picked: Sequence[str], question: Question) -> Meaning:
    if picked:
        selected, outcome = read_picked(picked, question)
        return Meaning(", ".join(selected) or "reject", outcome, selected)
    if question.choices:
        selected, outcome = read_typed(text, question)
        return Meaning(text, outcome, selected)
    is_approve = text.casefold().split()[0] == APPROVE and not is_clear_yes(text)
    runs_on_any_text = question.effect and not question.effect.match
    if is_approve and (takes_plain_approval(question) or runs_on_any_text):
        require_no_condition(text, question, (APPROVE,), "approved")
    if runs_on_any_text and may_be_refusal(text) and not is_refusal(text):
        raise InvalidAnswerError(
            f"This answer is unclear, so the event is still pending: {text}\n"
            "It may be a no, and would run the effect. Reject it, or put it another way."
        )
    return Meaning(text, outcome_of_text(text, question))


def _read_form(said: GivenAnswer, question: Question, matches: Matcher | None) -> Meaning:
    from ace_hitl.model import inputs

    head, typed = inputs.given_in(said, question)
    if said.choices or question.choices:
        meaning = _decision(head, said.choices, question)
    elif opens_with_rejection(head) or is_refusal(head) or inputs.refuses(typed, question):
        meaning = Meaning(head, "rejected")
    else:
        inputs.require_any(typed, question.inputs)
        meaning = Meaning(head)
    effect, outcome = question.effect, meaning.outcome
    is_used = outcome in (None, *PROCEEDING) or (
        effect and allows(effect, meaning.selected, outcome)
    )
    if is_used:
        inputs.require_no_secret_in(said.note, question)
        values = inputs.checked_values(typed, question.inputs, matches)
    else:
        values = inputs.valid_values(typed)
    hidden = {field: REDACTED for field in typed if field.sensitive}
    whole = inputs.spelled(meaning.text, typed)
    return meaning._replace(
        text=inputs.spelled(meaning.text, typed | hidden),
        values=values | {field.id: REDACTED for field in hidden},
        secret=Secret(whole, values) if hidden and is_used else None,
    )


def same_answer(first: Meaning, second: Meaning, question: Question) -> bool:
    """`yes` repeats `approve`; `approve note: carefully` does not."""
    if not first.selected or first.selected != second.selected:
        return (first.text, first.outcome, first.note) == (second.text, second.outcome, second.note)
    return _after_choices(first, question) == _after_choices(second, question)


def _after_choices(meaning: Meaning, question: Question) -> list[str]:
    line, _, below = meaning.text.partition("\n")
    is_alone = question.multiple or named(line, question.choices, True)
    return [*([] if is_alone else line.split()[1:]), *f"{below} {meaning.note or ''}".split()]


def holds_secret(said: GivenAnswer, question: Question) -> bool:
    if not question.sensitive:
        return False
    said = _with_note_apart(said, question)
    if question.secret:
        return bool(said.inputs or (said.text and _read_secret(said.text).secret))
    from ace_hitl.model.inputs import given_in

    return any(field.sensitive for field in given_in(said, question)[1])


def without_secrets(text: str, question: Question) -> str:
    """What may stay of a text that someone typed into the file of a sensitive event."""
    if question.secret:
        return text if is_bare_rejection(split_note(text.lstrip())[0]) else ""
    from ace_hitl.model.inputs import harmless_part

    return harmless_part(text, question)
