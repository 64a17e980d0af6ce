"""An event as a message: with buttons in a channel, and as plain text in a session's thread."""

import json
from typing import NamedTuple
from urllib.parse import quote as url_quoted

from ace_hitl.model import describe, explanations
from ace_hitl.model.answers import takes_plain_approval
from ace_hitl.model.choices import CONFIRM, is_confirm
from ace_hitl.model.masking import masked
from ace_hitl.model.receipts import Step, receipt_steps
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.times import iso
from ace_hitl.model.values import DECLINING, PROCEEDING, Choice, Event
from ace_hitl.people.slack import blocks, card_content, payloads
from ace_hitl.people.slack.blocks import Block, Message, code, line, name, ours, quote, rich, span
from ace_hitl.people.slack.card_content import (
    FORM_ROOM,
    PROSE_ROOM,
    TERMS_ROOM,
    TITLE_ROOM,
    CardContent,
)
from ace_hitl.people.slack.markup import escaped, fits
from ace_hitl.people.slack.payloads import ActionPayload

_MOST_BUTTONS, _BUTTON_ROOM = 5, 40
_MOST_PIECES, _MOST_OFFERS, _EXPLANATION_ROOM, OFFERS_ROOM = 11, 20, 2000, 2000
_SIGNS = {"done": "✅", "declined": "🚫", "failed": "❌"}
_RISKS = {"critical": "🚨 CRITICAL RISK", "high": "⚠️ HIGH RISK"}
_PRIORITIES = {"urgent": "🚨 URGENT", "high": "⚠️ HIGH PRIORITY"}


class Placement(NamedTuple):
    """Where a card stands. `bot` is our member id, and `unsent` names attachments."""

    workspace: str
    public_url: str | None
    bot: str
    payload: ActionPayload
    in_thread: bool
    unsent: tuple[str, ...]


def card(content: CardContent, barred: str | None, placement: Placement) -> Message:
    event = content.event
    # One step for all accepted changes, as a step for each may not fit.
    known = event.accepted_changes
    known = known and known._replace(lines=("; ".join(known.lines),))
    steps = receipt_steps(event._replace(accepted_changes=known), None)
    risk = event.action.risk if event.action else ""
    urgency = _RISKS.get(risk) or _PRIORITIES.get(event.priority)
    parts = [blocks.header(urgency)] if urgency and event.open else []
    parts.append(
        rich(_asker(event, placement), *body(content), *_enclosures(content, placement.unsent))
    )
    if event.open:
        parts += _ways_to_answer(event, barred, placement)
    else:
        parts += [rich(*_ending(event, steps)), ours(_footer(event, placement))]
    lead = "Lapsed" if event.lapsed else steps[0].words if steps else urgency or "Question"
    return Message(f"{lead}: {event.headline}", parts)


def removed(event_id: str, title: str | None) -> Message:
    title = title and masked(title)
    words = " was removed unanswered, perhaps with its worktree. Nothing was approved."
    titled = [quote(span(one_line(title), TITLE_ROOM))] if title else []
    return Message(
        f"Removed: {title or event_id}", [rich(line("🚫 ", name(event_id), words), *titled)]
    )


def body(content: CardContent) -> list[Block]:
    """The question, and all that an answer would approve."""
    said = [span(one_line(content.event.title), TITLE_ROOM, "bold")]
    said += [span("\n", 2), span(content.prose, PROSE_ROOM)] if content.prose else []
    form = [code(content.form, FORM_ROOM)] if content.form else []
    terms = [_terms(content)] if content.terms else []
    diff = [code(content.diff, TERMS_ROOM)] if content.diff else []
    # An action has no form, so its explanation has that room.
    explanation = [] if form else _explanation(content.event)
    return [quote(*said), *form, *terms, *explanation, *diff]


def _terms(content: CardContent) -> Block:
    """The parts of a command that need the person are bold."""
    whole, pieces = code(content.terms, TERMS_ROOM), explanations.command_pieces(content.event)
    texts = [visible(text).replace("\n", "\n    ") for text, _ in pieces]
    before, found, after = content.terms.partition("Command: " + "".join(texts))
    if not (found and 1 < len(pieces) <= _MOST_PIECES and fits(content.terms, TERMS_ROOM)):
        return whole
    styles = ["bold" if is_marked else None for _, is_marked in pieces]
    parts = [(f"{before}Command: ", None), *zip(texts, styles, strict=True), (after, None)]
    return whole | {"elements": [span(text, TERMS_ROOM, style) for text, style in parts if text]}


def _explanation(event: Event) -> list[Block]:
    found: list[Block] = []
    for label, subject, text, is_grave in explanations.sentences(event):
        about = (name(subject), " ") if subject else ()
        words = span(text, 600, "bold" if is_grave else None)
        found.append(line(f"{'⚠️ ' * is_grave}{label}: ", *about, words))
        if len(json.dumps(found)) > _EXPLANATION_ROOM:
            return [*found[:-1], line("There is more to it: see the page, or a terminal.")]
    return found


def can_always_allow(event: Event) -> bool:
    """Its dialog must show the rules whole, and carry them back."""
    offers = explanations.offers(event)
    return bool(offers) and len(offers) <= _MOST_OFFERS and len(json.dumps(offers)) <= OFFERS_ROOM


def _asker(event: Event, placement: Placement) -> Block:
    session: list[Block | str] = [", session ", name(event.session)] if event.session else []
    place = event.branch or (event.worktree or "").rpartition("/")[2]
    branch: list[Block | str] = [" on ", name(place)] if place else []
    return line(name(event.requester), *session, f" asks from {placement.workspace}", *branch)


def _enclosures(content: CardContent, unsent: tuple[str, ...]) -> list[Block]:
    event, found = content.event, []
    sent = [*content.files, *(each for each in card_content.attached(event) if each not in unsent)]
    for label, names in (("Files: ", sent), ("⚠️ Could not be uploaded: ", unsent)):
        if names:
            found.append(line(label, span(one_line(", ".join(names)), 200, "code")))
    if (handed := event.clipboard) and event.open:
        is_shown = not handed.sensitive and fits(handed.value, 300)
        value = span(handed.value, 300, "code") if is_shown else "on the page, or in a terminal"
        found.append(line("To copy, ", name(handed.label), ": ", value))
    if event.approvers and event.open:
        found.append(line("Approvers: ", span(one_line(", ".join(event.approvers)), 250, "code")))
    # Beside a secret, a problem may quote it.
    problem = event.cannot_approve or (not event.sensitive and describe.problem(event))
    if problem and event.open:
        found.append(line("⚠️ ", span(one_line(problem), 250, "code")))
    if event.changes and event.open:
        changes = code(card_content.spell_changes(event.changes), 500)
        found += [line("⚠️ It is no longer as it was asked:"), changes]
    return found


def _ways_to_answer(event: Event, barred: str | None, placement: Placement) -> list[Block]:
    elsewhere = (
        "on the page" if placement.public_url else f"with `ace-hitl answer {escaped(event.id)}`"
    )
    if event.sensitive:
        way = "." if event.cannot_approve else f": answer {elsewhere}."
        hints = [f"🔒 This asks for a secret. Never type it in Slack{way}"]
    elif barred and not event.cannot_approve:
        hints = [f"⛔ {barred} Answer {elsewhere}, or reject it here."]
    else:
        hints = []
    barred = barred or event.cannot_approve
    if placement.in_thread:
        hints.append(_how_to_mention(event, bool(barred or event.sensitive), placement.bot))
    footer = ours("\n".join([*hints, _footer(event, placement)]))
    if placement.in_thread:  # No mention can show the rules first.
        always = _always_button(event, barred, placement.payload)
        return [blocks.actions(always), footer] if always else [footer]
    return [blocks.actions(_buttons(event, barred, placement.payload)), footer]


def _how_to_mention(event: Event, only_rejects: bool, bot: str) -> str:
    if only_rejects:
        return f"To reject it, mention <@{bot}> with `reject`."
    if is_confirm(event.choices):
        words = "`approve`, or `reject` and a reason"
    elif event.choices:
        words = "the ids of your choices" if event.multiple else "a choice's id"
    else:
        words = "the inputs" if event.inputs else "your answer"
    lines = " Give each input a line of its own: `name: value`." * bool(event.inputs)
    note = f" A remark follows `note:`. {describe.note_hint(event)}" * bool(event.choices)
    return f"Mention <@{bot}> with {words}.{lines}{note}"


def _buttons(event: Event, barred: str | None, payload: ActionPayload) -> list[Block]:
    def opening(label: str, action: str) -> Block:
        return blocks.button(label, action, payload.spelled())

    if event.sensitive:
        return [_choice_button(Choice("reject"), 0, payload)]
    direct = [] if event.multiple or len(event.choices) > _MOST_BUTTONS else [*event.choices]
    if takes_plain_approval(event):
        direct = [*CONFIRM]  # It takes any text, and these words decide.
    if barred or not all(fits(choice.id, _BUTTON_ROOM) for choice in direct):
        direct = [Choice("reject")] if barred else []
    if event.changes:
        direct = [choice for choice in direct if choice.effective_outcome in DECLINING]
    buttons = [_choice_button(choice, number, payload) for number, choice in enumerate(direct)]
    buttons += _always_button(event, barred, payload)
    if not barred:
        label = payloads.REVIEW_LABEL if event.changes else "Answer…"
        buttons.append(opening(label, payloads.ANSWER))
    return [
        *buttons,
        opening("Reject with a reason…", payloads.REJECT),
        opening("Ask back…", payloads.ASK),
    ]


def _always_button(event: Event, barred: str | None, payload: ActionPayload) -> list[Block]:
    if barred or not can_always_allow(event):
        return []
    return [blocks.button("Always allow…", payloads.ALWAYS, payload.spelled())]


def _choice_button(choice: Choice, number: int, payload: ActionPayload) -> Block:
    outcome = choice.effective_outcome
    style = None
    if outcome == "approved" or choice.recommended:
        style = "primary"
    elif outcome not in (*PROCEEDING, "retry", "skip"):
        style = "danger"
    label, value = choice.id[:1].upper() + choice.id[1:], payload._replace(choice=choice.id)
    return blocks.button(label, f"{payloads.CHOOSE}-{number}", value.spelled(), style)


def _footer(event: Event, placement: Placement) -> str:
    notes = [f"`{escaped(event.id)}`"]
    if event.open and event.priority != "normal":
        notes.append(f"priority {escaped(event.priority[:20])}")
    if event.open and (deadline := event.expires_at):
        local = (
            f"<!date^{int(deadline.timestamp())}^{{date_short_pretty}} {{time}}|{iso(deadline)}>"
        )
        notes.append(f"expires {local}")
    if placement.public_url:
        notes.append(f"<{placement.public_url}/e/{url_quoted(event.id, safe='')}|Open on the page>")
    return " · ".join(notes)


def _ending(event: Event, steps: list[Step]) -> list[Block]:
    """Without the receipt of collection, which would cost an edit and tell little. An effect's
    output stays on the machine, as it may hold anything."""
    found, shown = [], [*steps]
    if steps[1:] and not (event.lapsed or event.secret_expired):
        del shown[-2 if event.effect else -1]
    for step in shown:
        words = span(one_line(step.words), 200, "bold")
        details = span(f" {one_line(step.details)}", 250) if step.details else ""
        found.append(line(f"{_SIGNS.get(step.sign, '⏳')} ", words, details))
        room = 750 if step.said and step.note else 1500
        if step.said and not event.sensitive:
            found.append(quote(span(step.said, room)))
        if step.note and not event.sensitive:
            found.append(quote(span("Note: ", 10, "bold"), span(step.note, room)))
    return found
