"""What Slack adds to the grammar of answers. All of it only narrows what may be approved."""

from ace_hitl.model.answers import read_answer
from ace_hitl.model.choices import declines, is_bare_rejection
from ace_hitl.model.errors import InvalidAnswerError, NotPermittedError
from ace_hitl.model.notes import GivenAnswer, split_note
from ace_hitl.model.text import split_word
from ace_hitl.model.values import DECLINING, Event, Question

_CARRYING_ON = ("continue", "resume")
_MARKS = "*_`"


def require_allowed(said: GivenAnswer, event: Event, barred: str | None) -> None:
    if event.sensitive and not _only_rejects(said):
        raise NotPermittedError(
            "This question asks for a secret, and Slack takes none. Answer on the page or in a "
            "terminal. If your message holds the secret, delete it, and change the secret.",
            code="secret_exposed",
        )
    if barred and event.open and _outcome_of(said, event) not in DECLINING:
        raise NotPermittedError(f"{barred} Here you can only reject it.", code="not_shown")


def _only_rejects(said: GivenAnswer) -> bool:
    if said.note or said.inputs:
        return False
    if said.choices:
        return not said.text and all(map(declines, said.choices))
    return is_bare_rejection(said.text)


def _outcome_of(said: GivenAnswer, event: Event) -> str | None:
    shared = (name for name in Question._fields if name in Event._fields)
    return read_answer(said, Question(**{name: getattr(event, name) for name in shared})).outcome


def first_word(text: str) -> tuple[str, str]:
    """In lower case and without bold, italic or code marks; and the rest of the text."""
    word, rest = split_word(text)
    while len(word) > 2 and word[0] == word[-1] and word[0] in _MARKS:
        word = word[1:-1]
    return word.casefold(), rest


def said_by_mention(text: str, event: Event) -> GivenAnswer:
    if not text:
        return GivenAnswer(choices=(_carrying_on(event),))
    word, rest = first_word(text)
    if not event.choices:
        if word.rstrip(".,:;!") != "reject":
            return GivenAnswer(text)
        # The word declines any event, as the button does.
        unmarked, note = split_note(rest)
        return GivenAnswer(choices=("reject",), note=rest if unmarked else note)
    text = text.lstrip()
    typed = text.split(None, 1)[0]
    is_marked = typed.casefold() not in (word, *(c.id.casefold() for c in event.choices))
    return GivenAnswer(word + text[len(typed) :] if is_marked else text)


def _carrying_on(event: Event) -> str:
    """The choice that a bare mention stands for, where going on approves nothing."""
    terms = (event.action, event.effect, event.pins, event.resume_instructions)
    grants = any(terms) or event.kind == "approval"
    harmless = {c.id.casefold(): c.id for c in event.choices if c.effective_outcome == "continue"}
    for name in _CARRYING_ON:
        if name in harmless and not grants:
            return harmless[name]
    words = ", ".join(choice.id for choice in event.choices)
    raise InvalidAnswerError(
        "A bare mention means continue, which does not answer this question, so it is still "
        f"pending. Mention me with {f'one of: {words}' if words else 'your answer'}."
    )
