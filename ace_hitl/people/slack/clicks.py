"""Buttons, and the dialogs that they open."""

from collections.abc import Callable
from typing import Any

from slack_sdk.errors import SlackApiError

from ace_hitl.model.answers import Said
from ace_hitl.model.choices import APPROVE
from ace_hitl.model.errors import (
    ConflictError,
    HitlError,
    InvalidInputError,
    NotFoundError,
    NotPermittedError,
)
from ace_hitl.model.slack import Posted
from ace_hitl.model.slack_answers import require_allowed
from ace_hitl.model.transitions import require
from ace_hitl.model.values import DECLINING, Event
from ace_hitl.people import cards as wording
from ace_hitl.people.slack import answers, dialogs, notes, tickets
from ace_hitl.people.slack.blocks import Message
from ace_hitl.people.slack.desk import Desk, read_sheet
from ace_hitl.people.slack.faults import explained, is_of_the_message
from ace_hitl.people.slack.questions import CARD
from ace_hitl.people.slack.tickets import Ticket
from ace_hitl.server.slack.hitl import SlackHitl

Body = dict[str, Any]
_NEEDS_TEXT = "refine"


def click(desk: Desk, ticket: Ticket, body: Body) -> None:
    member, action = body["user"]["id"], body["actions"][0]["action_id"].partition("-")[0]
    if not desk.ledger.claim(f"click/{body['trigger_id']}"):
        return
    if not (admitted := desk.admit(member, "click", ticket.event_id)):
        return
    try:
        _require_owner(desk, admitted[0], member, ticket)
        if action in (tickets.SAVE, tickets.DECLINE):
            _end_offer(desk, *admitted, ticket, body, saves=action == tickets.SAVE)
        else:
            _on_card(desk, *admitted, ticket, action, body["trigger_id"])
    except HitlError as error:
        desk.refresh(ticket.event_id)
        # A card with replies is its own thread, which whoever clicked may not have open.
        thread = (body.get("message") or body["container"]).get("thread_ts")
        is_reply = thread != body["container"]["message_ts"]
        desk.outbox.whisper(member, answers.refusal(error, Said()), thread if is_reply else None)


def _require_owner(desk: Desk, door: SlackHitl, member: str, ticket: Ticket) -> None:
    """A card that its session's thread refused has buttons, which are still the owner's."""
    if card := desk.ledger.get(f"{CARD}/{ticket.event_id}"):
        desk.require_owner(door, member, card, "click")


def _on_card(
    desk: Desk, door: SlackHitl, person: str, ticket: Ticket, action: str, trigger: str
) -> None:
    event, card = door.show(ticket.event_id), _card(desk, ticket)
    if action == tickets.CHOOSE and not _needs_dialog(event, ticket.choice):
        is_typed = ticket.choice == APPROVE and not event.choices
        said = Said(APPROVE) if is_typed else Said(choices=(ticket.choice,))
        answers.give(desk, door, person, card, event, said)
        return
    purpose = tickets.ANSWER if action == tickets.CHOOSE else action
    require(event, "answer")
    if purpose != tickets.ASK and event.cannot_answer:  # Before anything is typed in vain.
        raise NotPermittedError(event.cannot_answer)
    if purpose == tickets.ANSWER and event.cannot_approve:
        raise ConflictError(event.cannot_approve, code="changed")
    if event.sensitive:  # It has become so since the card was posted.
        require_allowed(Said(), event, None)
    if event.digest != ticket.digest and purpose == tickets.ANSWER:
        raise ConflictError(f"{event.id} has changed. Read its card again.", code="changed")
    view = dialogs.dialog(purpose, read_sheet(door, event), ticket)
    try:
        desk.client.views_open(trigger_id=trigger, view=view)
    except (SlackApiError, OSError) as error:
        raise HitlError(f"The dialog did not open. {explained(error)} Click again.") from None


def _card(desk: Desk, ticket: Ticket) -> Posted:
    if not (card := desk.ledger.get(f"{CARD}/{ticket.event_id}")):
        raise NotFoundError(f"This card is out of date. Answer on {ticket.event_id}'s newest.")
    return card._replace(digest=ticket.digest)


def _needs_dialog(event: Event, chosen: str) -> bool:
    outcome = next((c.effective_outcome for c in event.choices if c.id == chosen), "rejected")
    needs_inputs = bool(event.inputs) and outcome not in (*DECLINING, "skip", "retry")
    return needs_inputs or chosen.casefold() == _NEEDS_TEXT


def _end_offer(
    desk: Desk, door: SlackHitl, person: str, ticket: Ticket, body: Body, *, saves: bool
) -> None:
    key, saved = f"offer-ended/{ticket.event_id}", None
    if thread := body["message"].get("thread_ts"):
        for root in desk.ledger.in_thread(thread)[:1]:
            desk.require_owner(door, body["user"]["id"], root, "click")
    if desk.ledger.mark(key):
        return
    if saves:
        saved = wording.saved(door.policy.save(ticket.event_id))
    desk.ledger.set_mark(key)
    ts, ending = body["container"]["message_ts"], notes.offer_ended(person, saved)
    try:
        desk.outbox.update(ts, ending)
    except SlackApiError as error:
        if not is_of_the_message(error):
            raise
        desk.outbox.withdraw(ts, ending)
        desk.outbox.whisper(body["user"]["id"], ending, thread)


def submit(desk: Desk, ticket: Ticket, body: Body, close: Callable[[dict[str, str]], bool]) -> None:
    """`close` ends the dialog, or with faults keeps it open. It is false if that comes too late."""
    member, view = body["user"]["id"], body["view"]
    if not (admitted := desk.admit(member, "dialog", ticket.event_id)):
        return
    door, event, said = admitted[0], None, dialogs.filled_in(view, ())
    reply: str | Message | None = None
    try:
        event = door.show(ticket.event_id)
        said = dialogs.filled_in(view, event.inputs)
        if view["callback_id"] == tickets.ASK:
            answers.ask_back(desk, door, event.id, said.text, view["id"])
        else:
            card, accepted = _card(desk, ticket), dialogs.accepted(view)
            reply = answers.give(desk, *admitted, card, event, said, accepted)
    except HitlError as error:
        if event and (faults := _faults(view, event, error)) and close(faults):
            return
        reply = answers.refusal(error, said)
    close({})
    if reply and desk.ledger.claim(f"replied/{view['id']}"):
        posted = desk.ledger.get(f"{CARD}/{ticket.event_id}")
        desk.outbox.whisper(member, reply, posted and posted.thread)


def _faults(view: Body, event: Event, error: HitlError) -> dict[str, str]:
    """Those that can be mended in the dialog."""
    if isinstance(error, answers.ChangedError):
        return dialogs.unticked(view, event)
    return dialogs.faults(view, event, error) if isinstance(error, InvalidInputError) else {}
