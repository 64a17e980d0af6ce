"""The step between picking an action and doing it.

Text that was meant for another window comes as letters, digits, Enter, Tab and arrows, at any
speed. So none of those keys does anything that lasts: it picks an action or opens a form, and
only a send key, which no word or shell line holds, carries that out.
"""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

SEND = "ctrl+s"
# Few terminals tell Ctrl-Enter from Enter, and a multiplexer may keep Ctrl-S for itself.
SEND_KEYS = (SEND, "ctrl+enter", "f2")
ACCEPT = "ctrl+y"  # Apart from sending, so that habit accepts no change.
OUTSIDE = "ctrl+o"
ALWAYS = "A"

Step = Callable[[], Awaitable[None] | None]


class Confirmation(NamedTuple):
    """`verb` and `what` complete "Press ctrl+s to". `subject` is the row as it was when the
    action was picked, which is void once that differs. `on_enter` opens a form for it.
    `needs_reading` is false for what does not act on the row. `widen` picks the next reach of
    rules that are to be saved."""

    verb: str
    what: str
    run: Step
    subject: object
    remark: str = ""
    on_enter: Step | None = None
    needs_reading: bool = True
    widen: Step | None = None
