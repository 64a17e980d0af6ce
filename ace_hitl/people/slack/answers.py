"""An answer from Slack, by whichever way, and what its sender must be told of it."""

from ace_hitl.model import explanations, receipts
from ace_hitl.model.choices import APPROVE
from ace_hitl.model.errors import ConflictError, HitlError
from ace_hitl.model.mail import Content
from ace_hitl.model.notes import GivenAnswer
from ace_hitl.model.slack import FACE, Posted
from ace_hitl.model.slack_answers import require_allowed
from ace_hitl.model.values import HUMAN, Event
from ace_hitl.people.slack import notes
from ace_hitl.people.slack.blocks import Message
from ace_hitl.people.slack.context import ChannelContext
from ace_hitl.people.slack.questions import ALWAYS_MARK
from ace_hitl.server.slack.hitl import SlackHitl


class ChangedError(ConflictError):
    """Refused only because things are not as they were at the ask. `reply` offers a way on."""

    def __init__(self, cause: str, reply: Message):
        super().__init__(cause, code="changed")
        self.reply = reply


def give(
    context: ChannelContext,
    hitl: SlackHitl,
    person: str,
    card: Posted,
    event: Event,
    said: GivenAnswer,
    accepted: str | None = None,
) -> str | None:
    """Gives the words on how free text was taken, if there are any.

    `card` has the digest that the person saw. A repeat of their own answer is no fault.
    """
    try:
        event = hitl.answer_card(event, said, str(card.digest), card.barred, accepted)
    except ConflictError as error:
        now = error.event
        if error.code == "changed" and now and now.changes and now.digest == card.digest:
            payload = context.payload(now)._replace(choice=said.choices[0] if said.choices else "")
            reply = notes.changed(now.changes, _typed(said), payload)
            raise ChangedError(str(error), reply) from None
        raise
    finally:
        context.refresh(event.id)
    if (event.answered_by, event.answered_via) != (person, FACE):
        raise ConflictError(
            f"{event.answered_by} ({event.answered_via}) was first, with the same answer."
        )
    return None if said.choices else receipts.verdict(event)


def approve_always(
    context: ChannelContext,
    hitl: SlackHitl,
    card: Posted,
    event: Event,
    rules: list[str],
    reach: str,
) -> str:
    require_allowed(GivenAnswer(choices=(APPROVE,)), event, card.barred)
    # The card may be renewed between the answer and the saving, and must then offer no rule.
    context.ledger.set_mark(key := f"{ALWAYS_MARK}/{event.id}")
    try:
        result = hitl.policy.approve_always(event.id, rules, reach, expect=str(card.digest))
    except HitlError:
        context.ledger.set_mark(key, 0)
        raise
    finally:
        context.refresh(event.id)
    return explanations.always_allowed(result)


def ask_back(context: ChannelContext, hitl: SlackHitl, event_id: str, text: str, act: str) -> None:
    hitl.once(act).threads.reply(event_id, Content(body=text), agent=HUMAN)
    context.refresh(event_id)


def refusal(error: HitlError, said: GivenAnswer) -> str | Message:
    """With the text that was typed into a dialog, which is gone once that has closed."""
    if isinstance(error, ChangedError):
        return error.reply
    cause, typed = str(error), _typed(said)
    return cause if typed in cause else f"{cause}\nYou wrote: {typed}"


def _typed(said: GivenAnswer) -> str:
    inputs = (f"{name}: {text}" for name, text in said.inputs.items())
    return "\n".join(filter(None, (said.text, *inputs, said.note))).rstrip()
