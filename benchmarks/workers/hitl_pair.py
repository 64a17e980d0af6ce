"""Either side of a wake, as told on stdin. Linux's monotonic clock is shared by all processes.

`wait KIND` prints an id, and then the time of waking. `send KIND ID` prints the time of sending.
"""

import sys
import time
from collections.abc import Callable, Iterator

from ace_hitl import Hitl

_TEXT, _PATIENCE_S = "north", 60
# Yields the id once it is about to wait, and then the time at which it had the text in hand.
Waiter = Callable[[Hitl], Iterator[object]]


def _for_answer(hitl: Hitl) -> Iterator[object]:
    yield (event_id := hitl.ask("Which region?", provider="local").id)
    event = hitl.wait(event_id, timeout=_PATIENCE_S)
    moment = time.monotonic()
    assert event.answer == _TEXT
    yield moment


def _for_reply(hitl: Hitl) -> Iterator[object]:
    threads, moments = hitl.threads, []
    thread_id = threads.send(subject="Move the replica", agent="lead").id
    threads.claim(thread_id, agent="ada")
    threads.update(thread_id, "blocked", "Which region?", agent="ada")
    yield thread_id
    wake = threads.wait_reply(
        thread_id,
        agent="ada",
        timeout=_PATIENCE_S,
        deliver=lambda _: moments.append(time.monotonic()),
    )
    assert wake.message.summary == _TEXT
    yield moments[0]


def _for_instruction(hitl: Hitl) -> Iterator[object]:
    sessions, moments = hitl.sessions, []
    yield sessions.ping().id
    [message] = sessions.inbox(
        wait=True, timeout=_PATIENCE_S, deliver=lambda _: moments.append(time.monotonic())
    ).messages
    assert message.text == _TEXT
    yield moments[0]


_KINDS: dict[str, tuple[Waiter, Callable[[Hitl, str], object]]] = {
    "answer": (_for_answer, lambda hitl, ref: hitl.answer(ref, _TEXT)),
    "reply": (_for_reply, lambda hitl, ref: hitl.threads.reply(ref, _TEXT, agent="lead")),
    "tell": (_for_instruction, lambda hitl, ref: hitl.sessions.tell(ref, _TEXT)),
}


def main() -> None:
    plain, agent = Hitl(), Hitl(session="agent")
    for line in sys.stdin:
        side, kind, *ref = line.split()
        wait, send = _KINDS[kind]
        if side == "wait":
            for said in wait(agent if kind == "tell" else plain):
                print(said, flush=True)
        else:
            moment = time.monotonic()
            send(plain, *ref)
            print(moment, flush=True)


if __name__ == "__main__":
    main()
