"""A wait is a generator: it yields a `Nap` where it has nothing to do, and returns its result.

`finish` sleeps through the naps. A server instead puts the wait aside until its watch rings.
"""

from collections.abc import Generator
from typing import NamedTuple, TypeVar, cast

from ace_hitl.store.protocol import Watch

T = TypeVar("T")


class Nap(NamedTuple):
    watch: Watch
    seconds: float


Waiting = Generator[Nap, None, T]


def advance(waiting: Waiting[T], nap: Nap | None) -> Nap:
    """Take `nap`, and go on to the next. The wait's end is a StopIteration with its result."""
    try:
        if nap:
            nap.watch.wait(nap.seconds)
    except BaseException as error:
        return waiting.throw(error)
    return next(waiting)


def finish(waiting: Waiting[T]) -> T:
    nap = None
    try:
        while True:
            nap = advance(waiting, nap)
    except StopIteration as end:
        return cast(T, end.value)
