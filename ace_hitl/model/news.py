"""What a session has not been told yet."""

from typing import Literal, NamedTuple

from ace_hitl.model.threads import ThreadMessage
from ace_hitl.model.values import Event, Message


class News(NamedTuple):
    """`events` are its questions that have ended, and `remarks` what people have asked back on the
    open ones. `change` is a pause or a resume. `more` counts what had no room this time.
    `ready` has the ids of those whose yes is left for a wait to hand over."""

    session: str
    paused: bool
    messages: tuple[Message, ...] = ()
    events: tuple[Event, ...] = ()
    remarks: tuple[ThreadMessage, ...] = ()
    change: Literal["paused", "resumed"] | None = None
    more: int = 0
    ready: tuple[str, ...] = ()

    @property
    def empty(self) -> bool:
        return not (self.messages or self.events or self.remarks or self.change or self.ready)
