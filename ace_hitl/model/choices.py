"""Which choices an answer names.

Doubt never approves: punctuation is forgiven after a word that rejects, and nowhere else.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from ace_hitl.model.errors import InvalidAnswerError, InvalidInputError
from ace_hitl.model.phrases import is_declining_name
from ace_hitl.model.text import one_line
from ace_hitl.model.values import (
    APPROVING_IDS,
    DECLINING,
    PROCEEDING,
    REJECTING_IDS,
    Choice,
    Effect,
    Event,
    Outcome,
    Question,
)

APPROVE, *_YES = APPROVING_IDS
CONFIRM = (Choice(APPROVE), Choice("reject"))
_PUNCTUATION = ".,:;!?"
_TAKING_TEXT = ("refine", "resume", "other")
"""Choices whose point is the text after them."""
_Asked = Question | Event


def declines(choice_id: str) -> bool:
    return choice_id.casefold() in REJECTING_IDS


def is_bare_rejection(text: str) -> bool:
    return declines(text.rstrip(_PUNCTUATION))


def opens_with_rejection(text: str) -> bool:
    first = re.match(r"[\W_]*([^\W_]+)", text)
    return first is not None and declines(first[1])


def is_confirm(choices: Sequence[Choice]) -> bool:
    return tuple(choice._replace(recommended=False) for choice in choices) == CONFIRM


def recommending(name: str, choices: Sequence[Choice]) -> tuple[Choice, ...]:
    if not (meant := named(name, choices, numbered=False)):
        raise InvalidInputError(
            f"--recommend must name a choice. Choices: {spell_choices(choices) or 'none'}"
        )
    return tuple(c._replace(recommended=True) if c == meant else c for c in choices)


def declining_by_name(choices: Sequence[Choice], effect: Effect | None) -> tuple[Choice, ...]:
    """`keep=No` and `do-not-deploy` decline, unless given an outcome or the effect to run."""
    running = [name.casefold() for name in effect.on] if effect else []

    def is_no(choice: Choice) -> bool:
        is_open = not choice.outcome and choice.effective_outcome == "continue"
        is_open = is_open and choice.id.casefold() not in running
        # The label is what the person reads.
        return is_open and is_declining_name(choice.label or re.sub("[-_]", " ", choice.id))

    return tuple(c._replace(outcome="rejected") if is_no(c) else c for c in choices)


def allows(effect: Effect, selected: Sequence[str], outcome: Outcome | None) -> bool:
    return outcome not in DECLINING and (not effect.on or any(c in effect.on for c in selected))


def is_approval(question: _Asked, selected: Sequence[str], outcome: Outcome | None) -> bool:
    """Whether an answer lets something happen as it was asked, rather than informs the asker."""
    if question.effect and allows(question.effect, selected, outcome):
        return True
    if outcome not in (None, "continue"):
        return outcome == "approved"
    is_gate = any(choice.effective_outcome not in PROCEEDING for choice in question.choices)
    return bool(is_gate or question.kind == "approval" or question.pins)


def are_numbered(choices: Sequence[Choice]) -> bool:
    """Where ids or labels are numbers, a position would be a second reading of the same digit."""
    return not any(name.isdigit() for choice in choices for name in (choice.id, *_labels(choice)))


def _labels(choice: Choice) -> tuple[str, ...]:
    """With and without a description after a colon."""
    label = one_line(choice.label or "").casefold()
    return (label, label.partition(": ")[0]) if label else ()


def named(text: str, choices: Sequence[Choice], numbered: bool) -> Choice | None:
    """The choice that the whole of `text` names, by its id before all else."""
    return next(iter(readings(text, choices, numbered)), None)


def readings(text: str, choices: Sequence[Choice], numbered: bool) -> list[Choice]:
    name = one_line(text).casefold()
    by_id = {choice.id.casefold(): choice for choice in choices}
    exact = [by_id[name]] if name in by_id else []
    if exact := exact + [c for c in choices if name in _labels(c) and c not in exact]:
        return exact
    if name in _YES:
        return [by_id[word] for word in APPROVING_IDS if word in by_id][:1]
    by_number = {str(number): choice for number, choice in enumerate(choices, 1)}
    if not (numbered and (placed := by_number.get(name))):
        return []
    # Among `2 workers` and `4 workers`, 2 may mean either.
    counted = [c for c in choices if name in re.findall(r"[\d.]*\d", "".join(_labels(c)[1:]))]
    return [placed] if placed in counted else [placed, *counted]


def named_alone(text: str, question: _Asked) -> list[Choice]:
    """The choices that `text` names, if it says nothing else."""
    choices, attempts = question.choices, [[text]]
    if question.multiple and "\n" not in text:
        attempts += [[*filter(str.strip, text.split(","))], text.replace(",", " ").split()]
    numbered = are_numbered(choices)
    for names in attempts:
        # Each is compared with every choice, and an answer may have any number of words.
        distinct = dict.fromkeys(one_line(name).casefold() for name in names)
        meant = [*takewhile(bool, (readings(name, choices, numbered) for name in distinct))]
        if meant and len(meant) == len(distinct):
            if clash := next((each for each in meant if each[1:]), None):
                raise InvalidAnswerError(
                    f"This answer may mean {' or '.join(map(spell_choice, clash))}, so the event "
                    "is still pending. Give the id, with --choice."
                )
            return [choice for choice in choices if [choice] in meant]
    return []


def read_typed(text: str, question: _Asked) -> tuple[tuple[str, ...], Outcome]:
    """The ids that `text` opens with, and their outcome. Any marked note is already apart."""
    choices = question.choices
    if found := named_alone(text, question):
        return _together(found)
    if question.multiple:
        found = named_alone(text.partition("\n")[0], question)
    else:
        first = "".join(text.casefold().split(None, 1)[:1])
        found = [c for c in choices if c.id.casefold() == first and not first.isdigit()]
    if found:
        selected, outcome = _together(found)
        require_no_condition(text, question, selected, outcome)
        return selected, outcome
    said = one_line(text).casefold()
    going_on = (name for c in choices if c.effective_outcome in PROCEEDING for name in _labels(c))
    if opens_with_rejection(text) and not said.startswith(tuple(f"{n} " for n in going_on)):
        return _rejection(choices)
    names = "id, label or number" if are_numbered(choices) else "id or label"
    several = ", or several on one line with commas" * question.multiple
    rule = f"Give its {names}{several}. A note follows `note:`."
    echo = "." if question.sensitive or not text else f": {text}"
    raise InvalidAnswerError(
        f"This answer names no choice, so the event is still pending{echo}\n"
        f"Choices: {spell_choices(choices)}. {rule}"
    )


def require_no_condition(
    text: str, question: _Asked, selected: Sequence[str], outcome: Outcome | None
) -> None:
    """For text beside a choice that is not marked as a note. No list of words could tell a remark
    from a condition, and an approval cannot keep one."""
    takes_text = not question.effect and all(name in _TAKING_TEXT for name in selected)
    if is_approval(question, selected, outcome) and not takes_text:
        chosen = ", ".join(selected)
        raise InvalidAnswerError(
            f"This answer is unclear, so the event is still pending"
            f"{'.' if question.sensitive else f': {text}'}\n"
            f"`{chosen}` lets it go ahead now and unchanged, whatever follows. To set a condition, "
            f"reject it and say why. To add a remark, mark it: `{chosen} note: TEXT`, or --note."
        )


def read_picked(picked: Sequence[str], question: Question) -> tuple[tuple[str, ...], Outcome]:
    """As `read_typed`, for choices that come apart from any text. Any event can be rejected."""
    choices, found = question.choices, []
    ids = {choice.id.casefold(): choice for choice in choices}
    offered = f"Choices: {spell_choices(choices)}." if choices else "It has no choices."
    # A button's `reject` must not be taken for a label.
    if len(picked) == 1 and declines(word := picked[0].strip().casefold()) and word not in ids:
        return _rejection(choices)
    for given in picked:
        for name in [given] if named(given, choices, False) else given.split(","):
            exact = ids.get(name.strip().casefold())
            if not (meant := [exact] if exact else named_alone(name, question)):
                shown = "That" if question.sensitive else f"'{name.strip()}'"
                raise InvalidAnswerError(
                    f"{shown} is no choice, so the event is still pending. {offered}"
                )
            found += meant
    if len(set(found)) > 1 and not question.multiple:
        raise InvalidAnswerError(f"The event takes one choice, and is still pending. {offered}")
    return _together([choice for choice in choices if choice in found])


def _rejection(choices: Sequence[Choice]) -> tuple[tuple[str, ...], Outcome]:
    ids = [c.id for c in choices if c.effective_outcome == "rejected"]
    return tuple(sorted(ids, key=declines, reverse=True)[:1]), "rejected"


def _together(chosen: Sequence[Choice]) -> tuple[tuple[str, ...], Outcome]:
    ids, outcomes = tuple(c.id for c in chosen), {choice.effective_outcome for choice in chosen}
    if len(outcomes) == 1:
        return ids, outcomes.pop()
    if outcomes.issubset(PROCEEDING):
        return ids, "approved"
    spelled = ", ".join(f"{choice.id} ({choice.effective_outcome})" for choice in chosen)
    raise InvalidAnswerError(
        f"These choices contradict each other, so the event is still pending: {spelled}."
    )


def spell_choice(choice: Choice) -> str:
    says_more = choice.effective_outcome != Choice(choice.id).effective_outcome
    remarks = [str(choice.outcome)] * says_more + ["recommended"] * choice.recommended
    label = f" ({choice.label})" if choice.label else ""
    return choice.id + label + (f" [{', '.join(remarks)}]" if remarks else "")


def labels_of(selected: Sequence[str], choices: Sequence[Choice]) -> tuple[str, ...]:
    """One with no label goes by its id."""
    labels = {choice.id: choice.label for choice in choices}
    return tuple([labels.get(name) or name for name in selected])


def spell_choices(choices: Sequence[Choice]) -> str:
    numbered = are_numbered(choices)
    return ", ".join(
        (f"{number}) " if numbered else "") + spell_choice(choice)
        for number, choice in enumerate(choices, 1)
    )
