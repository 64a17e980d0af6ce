"""Hands a session what is new, and waits for that if asked to."""

import time
from collections.abc import Callable

from ace_hitl.agents.asking import QuestionState, state_of
from ace_hitl.agents.mcp.calls import Call
from ace_hitl.agents.mcp.questions import SERVER_POLL_S, forget
from ace_hitl.agents.mcp.results import Heard, Instruction, told
from ace_hitl.model.news import News

_ROOM_BYTES = 20_000
_LOOK_EVERY_S = 0.2
_FULL_LOOK_EVERY_S = 3
_PAUSED = "A person has paused you. Do no more work. Call ping with wait true until that ends."


def listen(call: Call, ping: Callable[[], object], *, waits: bool) -> Heard:
    """`ping` counts as hearing of a resume, so it comes after the first look."""
    hitl, heard, unpinged = call.hitl, list[Heard](), [ping]

    def deliver(news: News) -> None:
        if unpinged:
            unpinged.pop()()
        result = _heard(call, news)
        is_new = result["messages"] or result["questions"] or news.change or news.ready
        if is_new or not waits or call.time_left() <= 0 or call.gone.is_set():
            heard.append(call.hand_over(result))
            for event in (e for e in result["questions"] if e["status"] != "asked_back"):
                forget(call, event["id"])
                call.serving.unsent.pop(event["id"], None)

    call.doing = "Waiting for a message"
    rest = SERVER_POLL_S if hitl.server_url else _LOOK_EVERY_S
    while True:
        mark = hitl.change_mark()
        hitl.sessions.news(room=_ROOM_BYTES, deliver=deliver)
        if heard:
            return heard[0]
        until = time.monotonic() + min(_FULL_LOOK_EVERY_S, call.time_left())
        # The rest comes first, as a busy project's mark differs at every look.
        while not call.gone.wait(min(rest, until - time.monotonic())):
            if time.monotonic() >= until or hitl.change_mark() != mark:
                break


def notice_for(call: Call) -> str | None:
    waiting = call.hitl.sessions.inbox(peek=True)
    if waiting.paused:
        return _PAUSED
    return "A person has written to you. Call ping before you go on." if waiting.messages else None


def _heard(call: Call, news: News) -> Heard:
    unsent = [e for e in [*call.serving.unsent.values()] if e.session == call.session]
    states = [
        QuestionState("changed", event) if event.problem and event.answer else state_of(event)
        for event in {event.id: event for event in (*unsent, *news.events)}.values()
    ]
    for event_id in dict.fromkeys(remark.thread_id for remark in news.remarks):
        remarks = [remark for remark in news.remarks if remark.thread_id == event_id]
        # Should it have been answered this instant, the answer is still a wait's to collect.
        event = call.hitl.show(event_id)._replace(answer=None, selected=(), values={})
        states.append(state_of(event, remarks)._replace(status="asked_back"))
    advice = {
        _PAUSED: news.paused,
        "You have been resumed.": news.change == "resumed",
        "Follow the messages. To reply, call ping with reply.": news.messages,
        "Each of the questions has its own next.": states,
        f"These have an answer, which wait gives: {', '.join(news.ready)}.": news.ready,
        "More is waiting: call ping again.": news.more,
    }
    return Heard(
        session=news.session,
        paused=news.paused,
        messages=[
            Instruction(id=m.id, kind=m.kind, sender=m.sender, text=m.text) for m in news.messages
        ],
        questions=[{**told(each), "question": each.event.title} for each in states],
        next=" ".join(text for text, applies in advice.items() if applies) or "Nothing is new.",
    )
