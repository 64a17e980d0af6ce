"""A response that waits, and that takes nothing for a client which has gone."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ace_hitl.model.errors import HitlError
from ace_hitl.model.floods import FloodError
from ace_hitl.people.web.replies import refusal, result
from ace_hitl.server.http.polls import AbandonedError, Poll, Waiting

T = TypeVar("T")
HandOver = Callable[[Response], None]
"""Returns once the response has been sent, and raises if nobody is there to send it to."""


class LongPoll(Response):
    """The wait returns the response, unless it has handed one over."""

    def __init__(self, begin: Callable[[HandOver], Waiting[Any]]):
        super().__init__()
        self._begin = begin

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state, loop = scope["app"].state, asyncio.get_running_loop()
        poll, finished = Poll[Response](), loop.create_future()

        async def send_now(response: Response) -> None:
            if poll.is_abandoned:
                raise AbandonedError
            state.finishing.add(finished)
            await response(scope, receive, send)

        def hand_over(response: Response) -> None:
            asyncio.run_coroutine_threadsafe(send_now(response), loop).result()

        with open_poll(scope, poll, receive):
            try:
                response = await poll.run(self._begin(hand_over))
            except AbandonedError:
                response = refusal(stopping())
            except HitlError as error:
                response = refusal(error)
            finally:
                was_sent = finished in state.finishing
                state.finishing.discard(finished)
                finished.set_result(None)
        if not was_sent:
            await response(scope, receive, send)


@contextmanager
def open_poll(scope: Scope, poll: Poll[T], receive: Receive) -> Iterator[Poll[T]]:
    """It is abandoned if its client leaves, or the server stops."""
    state = scope["app"].state
    if len(state.polls) >= state.most_polls:
        raise FloodError(f"{state.most_polls:,} open waits", 5)
    leaving = asyncio.create_task(_abandon_on_leaving(poll, receive))
    state.polls[poll] = scope["state"]["project"]
    if state.is_stopping:
        poll.abandon()
    try:
        yield poll
    finally:
        del state.polls[poll]
        leaving.cancel()


def stopping() -> HitlError:
    return HitlError("The server is stopping. Wait again.", code="stopping")


def handed_over(verb: Callable[[Callable[[object], None]], object]) -> LongPoll:
    """For a verb that does not wait, and takes what it has given to its `deliver`."""

    def step(hand_over: HandOver) -> Waiting[object]:
        yield from ()
        return verb(lambda value: hand_over(result(value)))

    return LongPoll(step)


async def _abandon_on_leaving(poll: Poll[Any], receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    poll.abandon()
