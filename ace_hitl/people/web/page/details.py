"""All that the page shows of an event, so that its script holds no rule."""

import re
from contextlib import suppress

from ace_hitl.api.hitl import Hitl
from ace_hitl.model import describe, explanations, receipts
from ace_hitl.model.answers import takes_plain_approval
from ace_hitl.model.choices import is_confirm
from ace_hitl.model.errors import HitlError
from ace_hitl.model.proposals import DIFF
from ace_hitl.model.text import one_line
from ace_hitl.model.values import ASKER, Choice, Event
from ace_hitl.people.shared import conversations, forms
from ace_hitl.people.shared.conversations import who
from ace_hitl.people.web.page.prose import prose

Detail = dict[str, object]
_PICTURE = re.compile(r"(?i)\.(png|jpe?g|gif|webp)$")
_PURPOSES: tuple[forms.Purpose, ...] = ("answer", "reject", "cancel", "message")


def preview(hitl: Hitl, event_id: str) -> Detail:
    """What a row of the list shows beyond its summary."""
    try:
        event = hitl.show(event_id, with_changes=False)
    except HitlError:
        return {}
    return {"risk": event.action and event.action.risk, "expires_at": event.expires_at}


def of_event(hitl: Hitl, ref: str, *, with_changes: bool, latest: int | None) -> Detail:
    """`with_changes` runs git, and alters nothing but `changes`, `explanation` and `always`."""
    event = hitl.show(ref, with_changes=with_changes)
    # The footer has the obstacle.
    problem = None if event.problem == event.obstacle else describe.problem(event)
    pictures = frozenset(item.name for item in event.attachments if _PICTURE.search(item.name))
    asked = [] if event.thread else forms.asked(event)  # A thread's first message says the same.
    has_diff = event.is_proposal
    return {
        "event": event._replace(changes=None, explanation=None, problem=problem),
        "changes": event.changes,
        "lapsed": event.lapsed,
        "can_take_back": event.can_take_back,
        "verdict": receipts.verdict(event),
        "obstacle": event.obstacle,
        "open": event.open,
        "escalated": bool(event.effect and event.effect.needs_person),
        "asked": [prose(text, pictures) for text in asked],
        "context": event.context and prose(event.context, pictures),
        "terms": _terms(event),
        "explanation": {
            "command": explanations.command_pieces(event),
            "sentences": explanations.sentences(event),
        },
        "always": _always(event),
        "secret_use": _secret_use(event),
        "has_diff": has_diff,
        "files": [
            {
                "name": item.name,
                "size": item.size,
                "picture": item.name in pictures,
                "original": has_diff,
            }
            for item in event.attachments
            if not (has_diff and item.name == DIFF)
        ],
        "form": _form(event),
        "receipt": receipts.receipt_steps(event, hitl.apply_state(event.id) if has_diff else None),
        "on_message": {
            "heard": receipts.MESSAGE_DELIVERED,
            "unheard": receipts.message_sent(event),
        },
        "conversation": _conversation(hitl, event, latest),
        "offer": _offer(hitl, event),
        "offer_reach": receipts.SAVED_REACH,
    }


def _terms(event: Event) -> list[list[str]]:
    """Each is a label and its text."""
    lines = forms.terms(event)
    return [line.lstrip().replace("\n    ", "\n").split(": ", 1) for line in lines]


def _always(event: Event) -> Detail | None:
    if not (offers := explanations.offers(event)):
        return None
    words = [*map(explanations.rule_words, offers)]
    return {"offers": offers, "rules": words, "reaches": [*explanations.reaches(event).items()]}


def _secret_use(event: Event) -> str | None:
    lines = describe.terms(event._replace(choices=(), inputs=()))
    return f"{lines[0]}." if event.secret else None


def _form(event: Event) -> Detail:
    approval, keys = forms.approval(event), forms.digits(event.choices)
    return {
        "fields": {purpose: forms.fields(event, purpose) for purpose in _PURPOSES},
        "choices": [
            _choice(event, choice) | {"key": keys.get(choice.id)} for choice in event.choices
        ],
        "approval": approval and approval.id,
        "asks_for_secret": any(field.hidden for field in forms.fields(event, "answer")),
        "is_confirmation": is_confirm(event.choices),
        "takes_plain_approval": takes_plain_approval(event),
    }


def _choice(event: Event, choice: Choice) -> Detail:
    label, remarks = forms.choice_words(choice)
    return {
        "id": choice.id,
        "label": label,
        "remark": " ".join(remarks),
        "recommended": choice.recommended,
        "is_possible": choice in event.possible_choices,
        "goes_ahead": forms.goes_ahead(choice),
        "declines": forms.declines(event, {forms.CHOICES: (choice.id,)}),
    }


def _conversation(
    hitl: Hitl, event: Event, latest: int | None
) -> conversations.Conversation | None:
    if event.thread_id:
        # The thread has a copy of the question's own messages.
        with suppress(HitlError):
            thread = hitl.threads.show(event.thread_id, peek=True)
            title = f"Thread: {one_line(thread.subject)}"
            return conversations.of_thread(thread, title, "asker", hitl._user_name(), latest)
    if not event.message_count:
        return None
    own = hitl.threads.show(event.id, agent=ASKER)
    return conversations.of_thread(own, "Conversation", who(event), hitl._user_name(), latest)


def _offer(hitl: Hitl, event: Event) -> str | None:
    if event.action and event.outcome == "approved":
        with suppress(HitlError):
            return hitl.policy.offer(event.id)
    return None
