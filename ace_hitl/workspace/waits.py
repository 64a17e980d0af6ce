"""A wait is a generator: it yields a `Sleep` where it has nothing to do, and returns its result.

`finish` blocks on each. A server instead puts the wait aside until its watch sees a change.
"""

from collections.abc import Generator
from typing import NamedTuple, TypeVar, cast

from ace_hitl.store.protocol import Watch

T = TypeVar("T")


class Sleep(NamedTuple):
    watch: Watch
    seconds: float


Waiting = Generator[Sleep, None, T]


def advance(waiting: Waiting[T], sleep: Sleep | None) -> Sleep:
    """Block for `sleep`, and go on to the next. At its end, StopIteration has the result."""
    try:
        if sleep:
            sleep.watch.wait(sleep.seconds)
    except BaseException as error:
        return waiting.throw(error)
    return next(waiting)


def finish(waiting: Waiting[T]) -> T:
    sleep = None
    try:
        while True:
            sleep = advance(waiting, sleep)
    except StopIteration as end:
        return cast(T, end.value)
