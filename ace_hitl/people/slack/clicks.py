"""Buttons, and the dialogs that they open."""

from collections.abc import Callable
from typing import Any

from slack_sdk.errors import SlackApiError

from ace_hitl.model import receipts
from ace_hitl.model.choices import APPROVE
from ace_hitl.model.errors import (
    ConflictError,
    HitlError,
    InvalidInputError,
    NotFoundError,
    NotPermittedError,
)
from ace_hitl.model.notes import GivenAnswer
from ace_hitl.model.slack import Posted
from ace_hitl.model.slack_answers import require_allowed
from ace_hitl.model.transitions import require
from ace_hitl.model.values import DECLINING, Event
from ace_hitl.people.slack import answers, cards, dialogs, notes, payloads
from ace_hitl.people.slack.blocks import Message
from ace_hitl.people.slack.context import ChannelContext, read_content
from ace_hitl.people.slack.faults import explained, is_of_the_message
from ace_hitl.people.slack.payloads import ActionPayload
from ace_hitl.people.slack.questions import CARD
from ace_hitl.server.slack.hitl import SlackHitl

Body = dict[str, Any]
_NEEDS_TEXT = "refine"


def click(context: ChannelContext, payload: ActionPayload, body: Body) -> None:
    member, action = body["user"]["id"], body["actions"][0]["action_id"].partition("-")[0]
    if not context.ledger.claim(f"click/{body['trigger_id']}"):
        return
    if not (admitted := context.admit(member, "click", payload.event_id)):
        return
    try:
        # A card that its session's thread refused has buttons, which are still the owner's.
        if card := context.ledger.get(f"{CARD}/{payload.event_id}"):
            context.require_owner(admitted[0], member, card, "click")
        if action in (payloads.SAVE, payloads.DECLINE):
            _end_offer(context, *admitted, payload, body, saves=action == payloads.SAVE)
        else:
            _on_card(context, *admitted, payload, action, body["trigger_id"])
    except HitlError as error:
        context.refresh(payload.event_id)
        # A card with replies is its own thread, which whoever clicked may not have open.
        thread = (body.get("message") or body["container"]).get("thread_ts")
        is_reply = thread != body["container"]["message_ts"]
        context.outbox.post_ephemeral(
            member, answers.refusal(error, GivenAnswer()), thread if is_reply else None
        )


def _on_card(
    context: ChannelContext,
    hitl: SlackHitl,
    person: str,
    payload: ActionPayload,
    action: str,
    trigger: str,
) -> None:
    event, card = hitl.show(payload.event_id), _card(context, payload)
    if action == payloads.CHOOSE and not _needs_dialog(event, payload.choice):
        is_typed = payload.choice == APPROVE and not event.choices
        said = GivenAnswer(APPROVE) if is_typed else GivenAnswer(choices=(payload.choice,))
        answers.give(context, hitl, person, card, event, said)
        return
    purpose = payloads.ANSWER if action == payloads.CHOOSE else action
    require(event, "answer")
    if purpose != payloads.ASK and event.cannot_answer:  # Before anything is typed in vain.
        raise NotPermittedError(event.cannot_answer)
    may_approve = purpose in (payloads.ANSWER, payloads.ALWAYS)
    if may_approve and event.cannot_approve:
        raise ConflictError(event.cannot_approve, code="changed")
    if event.sensitive:  # It has become so since the card was posted.
        require_allowed(GivenAnswer(), event, None)
    if event.digest != payload.digest and may_approve:
        raise ConflictError(f"{event.id} has changed. Read its card again.", code="changed")
    if purpose == payloads.ALWAYS and not cards.can_always_allow(event):
        raise ConflictError(f"No rule is on offer for {event.id} now. It is still pending.")
    view = dialogs.dialog(purpose, read_content(hitl, event), payload)
    try:
        context.client.views_open(trigger_id=trigger, view=view)
    except (SlackApiError, OSError) as error:
        raise HitlError(f"The dialog did not open. {explained(error)} Click again.") from None


def _card(context: ChannelContext, payload: ActionPayload) -> Posted:
    if not (card := context.ledger.get(f"{CARD}/{payload.event_id}")):
        raise NotFoundError(f"This card is out of date. Answer on {payload.event_id}'s newest.")
    return card._replace(digest=payload.digest)


def _needs_dialog(event: Event, chosen: str) -> bool:
    outcome = next((c.effective_outcome for c in event.choices if c.id == chosen), "rejected")
    needs_inputs = bool(event.inputs) and outcome not in (*DECLINING, "skip", "retry")
    return needs_inputs or chosen.casefold() == _NEEDS_TEXT


def _end_offer(
    context: ChannelContext,
    hitl: SlackHitl,
    person: str,
    payload: ActionPayload,
    body: Body,
    *,
    saves: bool,
) -> None:
    key, saved = f"offer-ended/{payload.event_id}", None
    if thread := body["message"].get("thread_ts"):
        for root in context.ledger.in_thread(thread)[:1]:
            context.require_owner(hitl, body["user"]["id"], root, "click")
    if context.ledger.mark(key):
        return
    if saves:
        saved = receipts.rule_saved(hitl.policy.save(payload.event_id))
    context.ledger.set_mark(key)
    ts, ending = body["container"]["message_ts"], notes.offer_ended(person, saved)
    try:
        context.outbox.update(ts, ending)
    except SlackApiError as error:
        if not is_of_the_message(error):
            raise
        context.outbox.withdraw(ts, ending)
        context.outbox.post_ephemeral(body["user"]["id"], ending, thread)


def submit(
    context: ChannelContext,
    payload: ActionPayload,
    body: Body,
    close: Callable[[dict[str, str]], bool],
) -> None:
    """`close` ends the dialog, or with faults keeps it open. It is false if that comes too late."""
    member, view = body["user"]["id"], body["view"]
    if not (admitted := context.admit(member, "dialog", payload.event_id)):
        return
    hitl, event, said = admitted[0], None, dialogs.filled_in(view, ())
    reply: str | Message | None = None
    try:
        event = hitl.show(payload.event_id)
        said = dialogs.filled_in(view, event.inputs)
        if view["callback_id"] == payloads.ASK:
            answers.ask_back(context, hitl, event.id, said.text, view["id"])
        elif view["callback_id"] == payloads.ALWAYS:
            chosen = dialogs.always_chosen(view, payload)
            reply = answers.approve_always(context, hitl, _card(context, payload), event, *chosen)
        else:
            card, accepted = _card(context, payload), dialogs.accepted(view)
            reply = answers.give(context, *admitted, card, event, said, accepted)
    except HitlError as error:
        if event and (faults := _faults(view, event, error)) and close(faults):
            return
        reply = answers.refusal(error, said)
    close({})
    if reply and context.ledger.claim(f"replied/{view['id']}"):
        posted = context.ledger.get(f"{CARD}/{payload.event_id}")
        context.outbox.post_ephemeral(member, reply, posted and posted.thread)


def _faults(view: Body, event: Event, error: HitlError) -> dict[str, str]:
    """Those that can be mended in the dialog."""
    if isinstance(error, answers.ChangedError):
        return dialogs.unticked(view, event)
    return dialogs.faults(view, event, error) if isinstance(error, InvalidInputError) else {}
