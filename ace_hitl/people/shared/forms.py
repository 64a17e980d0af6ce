"""What an event lets a person fill in, and the call that it becomes. `Hitl` does the judging."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ace_hitl.model import describe
from ace_hitl.model.answers import takes_plain_approval
from ace_hitl.model.choices import are_numbered, readings
from ace_hitl.model.text import one_line
from ace_hitl.model.values import DECLINING, PROCEEDING, Choice, Event

Purpose = Literal["answer", "reject", "cancel", "message", "start"]
Value = str | tuple[str, ...]
"""Text, or the ids that are picked."""

# An input's id cannot hold a space.
CHOICES, TEXT, NOTE, REASON, MESSAGE = " choices", " text", " note", " reason", " message"
BECOME_REASON = (TEXT, NOTE)
_YES_NO = (Choice("yes"), Choice("no"))


class Field(NamedTuple):
    key: str
    label: str
    kind: Literal["line", "text", "multiline", "one", "many", "boolean"]
    hint: str = ""
    options: tuple[Choice, ...] = ()
    sensitive: bool = False
    warning: str = ""

    @property
    def hidden(self) -> bool:
        return self.sensitive and not self.options


FREE_TEXT = Field(TEXT, "Answer", "text")
FREE_MESSAGE = Field(MESSAGE, "Message", "text")


def asked(event: Event) -> list[str]:
    """What stands below the title's first line. With no title given, the question is the title."""
    below_title = event.title.partition("\n")[2].strip("\n")
    return [text for text in (below_title, *event.questions) if text and text != event.title]


def choice_words(choice: Choice) -> tuple[str, list[str]]:
    """Its label, and what that hides: its id, and an outcome that is not the obvious one."""
    label, outcome = one_line(choice.label or ""), choice.effective_outcome
    remarks = [f"({choice.id})"] if label and label.casefold() != choice.id.casefold() else []
    if outcome not in (choice.id, "approved", "rejected", "continue"):
        remarks.append(f"→ {outcome}")
    return label or choice.id, remarks


def goes_ahead(choice: Choice) -> bool:
    return choice.effective_outcome in PROCEEDING


def approval(event: Event) -> Choice | None:
    """The choice that `a` stands for, if there can be no doubt about it."""
    ahead = [choice for choice in event.choices if goes_ahead(choice)]
    approving = [choice for choice in ahead if choice.effective_outcome == "approved"]
    candidates = approving or ahead
    return candidates[0] if len(candidates) == 1 and not event.multiple else None


def verb(picked: Sequence[Choice]) -> str:
    """What sending these choices does."""
    if len(picked) != 1:
        return "send"
    name = one_line(picked[0].label or picked[0].id)
    return name.lower() if name.lower() in ("approve", "reject") else f"choose “{name}”"


def digits(choices: Sequence[Choice]) -> dict[str, str]:
    """The key of each choice that has one, by id. A digit means what it would if typed out."""
    if are_numbered(choices):
        return dict(zip((choice.id for choice in choices), "123456789", strict=False))
    meant = {digit: readings(digit, choices, numbered=False) for digit in "0123456789"}
    return {found[0].id: digit for digit, found in meant.items() if len(found) == 1}


def by_digit(choices: Sequence[Choice], digit: str) -> Choice | None:
    keys = digits(choices)
    return next((choice for choice in choices if keys.get(choice.id) == digit), None)


def is_free_text(event: Event) -> bool:
    """Whether only words can answer it, and those are no secret."""
    has_form = event.choices or event.inputs or event.secret or takes_plain_approval(event)
    return not (has_form or event.obstacle)


def obstacle_to(event: Event, purpose: Purpose) -> str | None:
    return {"answer": event.obstacle, "reject": event.cannot_answer}.get(purpose)


def terms(event: Event) -> list[str]:
    """Without those that an inbox shows as fields, or as a step before the answer."""
    is_due = event.left_to_asker and not event.open
    return describe.terms(event._replace(choices=(), inputs=(), secret=False, left_to_asker=is_due))


def fields(event: Event, purpose: Purpose) -> list[Field]:
    warning = "Stored in the clear: do not type the secret here." * event.sensitive
    if purpose == "message":
        return [FREE_MESSAGE._replace(warning=warning)]
    if purpose != "answer":
        return [Field(REASON, "Reason", "text", "optional", warning=warning)]
    found = []
    if event.choices:
        label = "Choose any" if event.multiple else "Choose one"
        found.append(Field(CHOICES, label, "many" if event.multiple else "one", "", event.choices))
    for wanted in event.inputs:
        hints = (
            "required" if wanted.required else "optional",
            "a number" if wanted.kind == "number" else "",
            "hidden" if wanted.sensitive and wanted.kind != "boolean" else "",
            f"matches {wanted.pattern}" if wanted.pattern else "",
        )
        hint = ", ".join(filter(None, hints))
        field = Field(wanted.id, wanted.label or wanted.id, "line", hint, (), wanted.sensitive)
        if wanted.kind == "boolean":
            field = field._replace(kind="boolean", options=_YES_NO)
        elif wanted.kind == "multiline":
            field = field._replace(kind="multiline")
        found.append(field)
    if event.secret:
        return [*found, Field(TEXT, "Secret", "text", "hidden", sensitive=True)]
    if event.choices:
        return [*found, note_field(event)]
    return found or [FREE_TEXT]


def note_field(event: Event) -> Field:
    return Field(NOTE, "Note", "text", f"optional. {describe.note_hint(event)}")


def reason_in(draft: Mapping[str, Value]) -> str:
    """Whoever writes a note or an answer, and then rejects or cancels, has said why."""
    return "\n".join(str(draft[key]) for key in (*BECOME_REASON, REASON) if key in draft)


def call(
    event: Event, purpose: Purpose, values: Mapping[str, Value], accepted: str | None
) -> tuple[str, dict[str, Any]]:
    """The method of the terminal inbox's worker, and its options."""
    if purpose == "cancel":
        return "cancel", {"ref": event.id, "reason": values.get(REASON) or None}
    if purpose == "message":
        return "ask_back", {"ref": event.id, "text": values.get(MESSAGE, "")}
    options: dict[str, Any] = {"ref": event.id, "expect": event.digest, "detach": True}
    if purpose == "reject":
        return "answer", options | {"choices": ["reject"], "note": values.get(REASON, "")}
    inputs = {
        wanted.id: value if isinstance(value, str) else value == ("yes",)
        for wanted in event.inputs
        if (value := values.get(wanted.id))
    }
    given = {"text": values.get(TEXT, ""), "choices": values.get(CHOICES, ()), "inputs": inputs}
    return "answer", options | given | {"note": values.get(NOTE, ""), "accept_changes": accepted}


def declines(event: Event, values: Mapping[str, Value]) -> bool:
    """Whether the picked choices are sure to run nothing."""
    picked = [choice for choice in event.choices if choice.id in values.get(CHOICES, ())]
    return bool(picked) and all(choice.effective_outcome in DECLINING for choice in picked)
