"""The dialogs behind a card's buttons, and what was filled in."""

import json
from collections.abc import Sequence
from typing import Any

from ace_hitl.model import describe, explanations
from ace_hitl.model.errors import InvalidAnswerError, InvalidInputError
from ace_hitl.model.notes import GivenAnswer
from ace_hitl.model.text import one_line
from ace_hitl.model.values import Changes, Choice, Event, Input
from ace_hitl.people.slack import cards, payloads
from ace_hitl.people.slack.blocks import Block, code, line, plain, rich, span
from ace_hitl.people.slack.card_content import CHANGES_ROOM, CardContent, spell_changes
from ace_hitl.people.slack.markup import cut, fits
from ace_hitl.people.slack.payloads import ActionPayload

_MOST_OPTIONS, _MOST_INPUTS, _VALUE_ROOM = 100, 94, 150
_ACCEPT, _REACH = "accept", "reach"
_CHOICE, _TEXT, _LINES, _NOTE, _VALUE = "choice", "text", "lines", "note", "value"
_WORDS = {
    payloads.ANSWER: ("Answer", "Send", "Answer"),
    payloads.REJECT: ("Reject", "Reject", "Reason"),
    payloads.ALWAYS: ("Approve and always allow", "Approve and allow", "Allow it"),
    payloads.ASK: ("Ask back", "Ask", "Your question to the asker"),
}


def dialog(purpose: str, content: CardContent, payload: ActionPayload) -> Block:
    title, submit, label = _WORDS[purpose]
    event = content.event
    if purpose == payloads.ANSWER and (event.choices or event.inputs):
        fields = _form(event, payload.choice)
    elif purpose == payloads.ALWAYS:
        fields = _always(event, label)
        payload = payload._replace(choice=json.dumps(explanations.offers(event)))
    elif purpose == payloads.REJECT:
        fields = [_field(_NOTE, label, _typed(), optional=True)]
    else:
        fields = [_field(_TEXT, label, _typed())]
    if purpose == payloads.ANSWER and event.changes:
        fields = [*_acceptance(event.changes), *fields]
    return {
        "type": "modal",
        "callback_id": purpose,
        "private_metadata": payload.spelled(),
        "title": plain(title),
        "submit": plain(submit),
        "close": plain("Close"),
        "blocks": [rich(*cards.body(content)), *fields],
    }


def _form(event: Event, chosen: str) -> list[Block]:
    fields = [_field(_CHOICE, "Choice", _chooser(event, chosen))] if event.choices else []
    if len(event.inputs) > _MOST_INPUTS:
        fields.append(_field(_LINES, "Inputs, each on a line as name: value", _typed()))
    else:
        fields += [_input(number, field) for number, field in enumerate(event.inputs)]
    hint = {"hint": plain(describe.note_hint(event), 300)}
    return fields + [_field(_NOTE, "Note", _typed(), optional=True) | hint] * bool(event.choices)


def _always(event: Event, label: str) -> list[Block]:
    """No reach is chosen beforehand, so Enter alone sends nothing."""
    rules = (
        line(f"• {start}", span(name, cards.OFFERS_ROOM, "code") if name else "", end)
        for start, name, end in map(explanations.rule_words, explanations.offers(event))
    )
    reaches = explanations.reaches(event).items()
    options = [{"text": plain(words.capitalize()), "value": reach} for reach, words in reaches]
    return [
        rich(line(span(f"{explanations.FROM_NOW_ON}:", 100, "bold")), *rules),
        _field(_REACH, label, {"type": "static_select", "options": options}),
    ]


def always_chosen(view: dict[str, Any], payload: ActionPayload) -> tuple[list[str], str]:
    """The rules that the dialog showed, and their reach."""
    return json.loads(payload.choice), _value(view["state"]["values"][_REACH][_VALUE])


def _acceptance(changes: Changes) -> list[Block]:
    """The box carries the digest of just the changes that stand above it."""
    said = spell_changes(changes)
    shown = [line("⚠️ It is no longer as it was asked:"), code(said, CHANGES_ROOM)]
    if not fits(said, CHANGES_ROOM):
        return [rich(*shown, line("That is too long to show whole. Approve it elsewhere."))]
    option = {"text": plain("Go ahead with it as it is now"), "value": changes.digest}
    box = {"type": "checkboxes", "options": [option]}
    return [rich(*shown), _field(_ACCEPT, "Accept the changes", box, optional=True)]


def _chooser(event: Event, chosen: str) -> Block:
    choices = event.choices
    if len(choices) > _MOST_OPTIONS or not all(fits(c.id, _VALUE_ROOM) for c in choices):
        return _typed(multiline=False) | {"placeholder": plain("A choice's id")}
    kind = "multi_static_select" if event.multiple else "static_select"
    clicked = next((c for c in choices if c.id == chosen and not event.multiple), None)
    return _menu(choices, kind) | ({"initial_option": _option(clicked)} if clicked else {})


def _menu(choices: Sequence[Choice], kind: str = "static_select") -> Block:
    return {"type": kind, "options": [*map(_option, choices)]}


def _option(choice: Choice) -> Block:
    label = f"{choice.id}: {choice.label}" if choice.label else choice.id
    return {"text": plain(label), "value": choice.id}


def _input(number: int, field: Input) -> Block:
    if field.kind == "boolean":
        element = _menu([Choice("yes"), Choice("no")])
    else:
        element = _typed(multiline=field.kind == "multiline")
    block = _field(f"input-{number}", field.label or field.id, element, optional=not field.required)
    rules = ("A number." * (field.kind == "number"), field.pattern and f"Matches {field.pattern}")
    hint = " ".join(filter(None, rules))
    return block | ({"hint": plain(hint, 300)} if hint else {})


def _typed(*, multiline: bool = True) -> Block:
    return {"type": "plain_text_input", "multiline": multiline}


def _field(block_id: str, label: str, element: Block, *, optional: bool = False) -> Block:
    return {
        "type": "input",
        "block_id": block_id,
        "label": plain(label, 200),
        "element": element | {"action_id": _VALUE},
        "optional": optional,
    }


def filled_in(view: dict[str, Any], fields: Sequence[Input]) -> GivenAnswer:
    """A dialog's text comes as it was typed, with none of Slack's markup."""
    values = {block: _value(state[_VALUE]) for block, state in view["state"]["values"].items()}
    inputs = {field.id: values.get(f"input-{n}") for n, field in enumerate(fields)}
    choice = "reject" if view["callback_id"] == payloads.REJECT else values.get(_CHOICE)
    given = {name: value for name, value in inputs.items() if value}
    note = values.get(_NOTE, "").rstrip()
    if _LINES in values:
        return GivenAnswer(f"{choice or ''}\n{values[_LINES]}".strip(), note=note)
    return GivenAnswer(values.get(_TEXT, "").rstrip(), (choice,) if choice else (), given, note)


def accepted(view: dict[str, Any]) -> str | None:
    """The digest of the changes, if their box was ticked."""
    state = view["state"]["values"].get(_ACCEPT)
    return (state and _value(state[_VALUE])) or None


def unticked(view: dict[str, Any], event: Event) -> dict[str, str]:
    """The fault of a dialog that shows the present changes, and was sent without accepting them."""
    boxes = (block["element"] for block in view["blocks"] if block.get("block_id") == _ACCEPT)
    offered = [box["options"][0]["value"] for box in boxes]
    is_current = event.changes and offered == [event.changes.digest] and not accepted(view)
    return {_ACCEPT: "Tick this to go ahead, or else reject it."} if is_current else {}


def _value(state: dict[str, Any]) -> str:
    options = state.get("selected_options") or filter(None, [state.get("selected_option")])
    return state.get("value") or ",".join(option["value"] for option in options)


def faults(view: dict[str, Any], event: Event, error: InvalidInputError) -> dict[str, str]:
    """By the field that each belongs under. One that is no field's goes under the first."""
    fields = [block["block_id"] for block in view["blocks"] if block["type"] == "input"]
    fields = [field for field in fields if field != _ACCEPT]
    by_input = error.faults if isinstance(error, InvalidAnswerError) else {}
    placed = {
        f"input-{number}": cut(f"This {by_input[field.id]}.", 300)
        for number, field in enumerate(event.inputs)
        if field.id in by_input and f"input-{number}" in fields
    }
    return placed or {fields[0]: cut(one_line(str(error).partition("\nInputs (")[0]), 300)}
