"""Mentions: answers in a thread, and steering.

A mention means what it meant when it was typed. So it is held against the questions that its
thread showed as open at that time, by Slack's own clock, and never against a later one.
"""

import math
import re
import time
from typing import NamedTuple

from ace_hitl.model.choices import APPROVE
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.slack import Posted
from ace_hitl.model.slack_answers import first_word, said_by_mention
from ace_hitl.model.text import one_line, split_word
from ace_hitl.model.transitions import require
from ace_hitl.people.slack import answers
from ace_hitl.people.slack.blocks import Message
from ace_hitl.people.slack.context import ChannelContext
from ace_hitl.people.slack.faults import explained
from ace_hitl.people.slack.markup import cut, typed
from ace_hitl.people.slack.outbox import SKEW_S, Raw
from ace_hitl.people.slack.questions import CARD
from ace_hitl.server.slack.hitl import SlackHitl

_CAUGHT_UP = "caught-up"
_PROMPT_S = 10
_RECENT_S = 86400
_NOWHERE = (
    "Mention me in the thread of a question, a report or a session. For the rest, there is the "
    "slash command: try it with help."
)


class Mention(NamedTuple):
    """A `late` one was typed when its thread may have looked otherwise. `edit` is the time of its
    last edit, if any."""

    member: str
    text: str
    ts: str
    thread: str | None
    late: bool
    edit: str
    encloses: bool


def mention_in(raw: Raw, *, late: bool = False) -> Mention:
    late = late or time.time() - float(raw["ts"]) > _PROMPT_S
    return Mention(
        # An app, an agent's too, can post under the name of the member who installed it.
        member=raw.get("bot_id") or raw["user"],
        text=raw.get("text", ""),
        ts=raw["ts"],
        thread=raw.get("thread_ts"),
        late=late,
        edit=raw.get("edited", {}).get("ts", ""),
        encloses=bool(raw.get("files")) or any("is_share" in a for a in raw.get("attachments", ())),
    )


def catch_up(context: ChannelContext) -> None:
    """Slack does not deliver what was said while we were away, so the threads are read again."""
    ledger, began = context.ledger, time.time()
    _find_unconfirmed_posts(context, None)
    caught_up = max(ledger.mark(_CAUGHT_UP) or 0, ledger.horizon) - SKEW_S
    roots = [float(post.thread or post.ts or began) for post in ledger.live()]
    for root in context.outbox.read(None, min([*roots, began - _RECENT_S]) - 1):
        if float(root.get("latest_reply", 0)) > caught_up and ledger.in_thread(root["ts"]):
            for raw in context.outbox.read(root["ts"], caught_up):
                if f"<@{context.bot}" in raw.get("text", "") and raw.get("user") != context.bot:
                    handle(context, mention_in(raw, late=True))
    ledger.set_mark(_CAUGHT_UP, began)


def handle(context: ChannelContext, mention: Mention) -> None:
    """It is marked after the act, which can be repeated without harm, so a crash loses none."""
    key = f"mention/{mention.ts}{mention.edit and '/'}{mention.edit}"
    if context.ledger.mark(key):
        return
    _find_unconfirmed_posts(context, mention.thread)
    reply: str | Message | None = None
    if admitted := context.admit(mention.member, "mention"):
        try:
            reply = _act(context, *admitted, mention)
        except answers.ChangedError as error:
            reply = error.reply
        except Exception as error:
            reply = explained(error)
    context.ledger.set_mark(key)
    try:
        if reply:  # Even while the channel backs off, as it is never tried again.
            context.outbox.post_ephemeral(mention.member, reply, mention.thread)
    except Exception as error:
        context.warn(f"A mention got no reply: {explained(error)}")


def _find_unconfirmed_posts(context: ChannelContext, thread: str | None) -> None:
    """A person may be answering a card of which we do not know that it arrived. Only the top level
    and `thread` are read, so that a thread which cannot be read holds up no other."""
    for post in context.ledger.live():
        if not post.ts and post.thread in (None, thread):
            context.outbox.find(post.key)


def _act(context: ChannelContext, hitl: SlackHitl, person: str, mention: Mention) -> str | None:
    posts = context.ledger.in_thread(mention.thread) if mention.thread else []
    if not posts or posts[0].ts != mention.thread:
        return _NOWHERE
    if mention.edit:  # It keeps its first time, so there is no telling which question it means.
        return "An edit does nothing, and undoes nothing. Mention me in a new message."
    if mention.encloses:
        return "I did nothing: an agent gets no files or forwarded messages. Send it as text."
    root, text = posts[0], _addressed(mention.text, context.bot)
    context.require_owner(hitl, mention.member, root, "mention")
    cards = [post for post in posts if post.kind == CARD]
    word, rest = first_word(text)
    if named := [card for card in cards if card.id.casefold() == word.rstrip(":,")]:
        return _answer(context, hitl, person, named[0], rest, mention)
    if context.ledger.get(f"{CARD}/{word.rstrip(':,')}"):
        return (
            f"I did nothing: {word.rstrip(':,')} was not asked in this thread. Answer it where it "
            "was asked. To talk of it, begin with another word."
        )
    meant = [card for card in cards if _was_open(card, mention)]
    if len(meant) > 1:
        return _which(hitl, meant)
    if meant:
        return _answer(context, hitl, person, meant[0], text, mention)
    earlier = [card for card in cards if float(card.ts or math.inf) < float(mention.ts)]
    # An answer that comes too late is no instruction: the agent could take it for permission.
    decides = word.strip(".,:;!?") in (APPROVE, "approved", "reject")
    if decides or root.kind == CARD or not root.session:
        if earlier:
            require(hitl.show(earlier[-1].id), "answer")
        raise InvalidInputError("No question was open here when you wrote that, so it did nothing.")
    return _steer(context, hitl, root.session, text, mention)


def _addressed(text: str, bot: str) -> str:
    """What is said to us. "Ask @app about it" is said of us, and must decide nothing."""
    name = rf"<@{bot}(?:\|[^>]*)?>"
    rest, found = re.subn(rf"\A\s*{name}[:,]?|{name}\s*\Z", "", text)
    if not found:
        raise InvalidInputError("I did nothing. To answer or steer, begin with the mention.")
    return split_word(f"@ {typed(rest)}")[1]  # On the mention's own line, blanks are no indent.


def _was_open(card: Posted, mention: Mention) -> bool:
    at = float(mention.ts)
    closed_later = mention.late and at < (card.closed_at or 0)
    return float(card.ts or math.inf) < at and (not card.closed_at or closed_later)


def _which(hitl: SlackHitl, cards: list[Posted]) -> str:
    listed = "".join(f"\n{c.id}  {cut(one_line(hitl.show(c.id).title), 100)}" for c in cards)
    return (
        "Several questions are open, so nothing was answered. Which one do you mean? Put its id "
        f"before your answer, as in: {cards[0].id} reject too risky{listed}"
    )


def _answer(
    context: ChannelContext, hitl: SlackHitl, person: str, card: Posted, text: str, mention: Mention
) -> str | None:
    shown_at = card.since if card.changes else card.ts
    if float(shown_at or math.inf) >= float(mention.ts):
        return f"You wrote that before {card.id} stood as it does now. Read it, and answer again."
    event = hitl.show(card.id)
    if not event.sensitive and (asked := re.fullmatch(r"(?is)ask back\b[:,]?\s+(.+)", text)):
        answers.ask_back(context, hitl, card.id, asked[1], f"{context.channel}/{mention.ts}")
        return None
    verdict = answers.give(context, hitl, person, card, event, said_by_mention(text, event))
    # In this order, or the mention would find its question closed after a crash, and steer.
    context.ledger.set_mark(f"mention/{mention.ts}")
    context.ledger.put(card._replace(closed_at=card.closed_at or float(mention.ts)))
    return verdict


def _steer(
    context: ChannelContext, hitl: SlackHitl, session_id: str, text: str, mention: Mention
) -> str:
    if not (session := hitl.session_record(session_id)):
        raise InvalidInputError(f"There is no session {session_id} to tell that to.")
    word, rest = first_word(text)
    resumes = session.paused and word in ("", "continue", "resume")
    if instruction := rest if resumes else text or "continue":
        sent = hitl.once(f"{context.channel}/{mention.ts}").sessions.tell(session.id, instruction)
        context.ledger.set_mark(f"typed/{sent.id}")
    if resumes:
        hitl.sessions.resume(session.id)
        return f"Session {session.id} is resumed."
    tip = " To end it now, use the slash command's session-stop." if word == "stop" else ""
    return f"Sent to session {session.id}. {session.arrival}{tip * bool(session.managed)}"
