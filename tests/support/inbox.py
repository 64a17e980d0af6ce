"""The inbox on real stores, with its real child processes, driven by Textual's Pilot.

Keys carry made-up times, so no test depends on how fast the machine is.
"""

import asyncio
import functools
import time
from contextlib import asynccontextmanager

from textual import events

from ace_hitl.people.inbox.app import Inbox
from ace_hitl.people.inbox.guard import KeyTiming
from ace_hitl.people.inbox.launch import opened_state

from support.commands import TIMEOUT_S

PAUSE, AT_ONCE = 10.0, 0.001
SEND = "ctrl+s"
NEVER_READY = KeyTiming(after_change=1e9)


def in_loop(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run


class Person:
    def __init__(self, app, pilot):
        self.app, self.pilot, self._clock = app, pilot, 0.0

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, look):
        deadline = time.monotonic() + TIMEOUT_S
        while not look():
            assert not self.app.failure and time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def reads(self, event):
        await self.until(lambda: self.app.state.event and self.app.state.event.id == event.id)
        await self.drawn()

    async def drawn(self):
        state = self.app.state
        await self.until(lambda: state.is_read and self.screen and not state.guard.awaits_drawing)

    async def opens_sessions(self):
        """They are listed after the questions."""
        await self.press("tab")
        await self.until(lambda: self.app.state.session_list.selected.session)

    def post(self, *keys, gap=PAUSE):
        for key in keys:
            event = events.Key("space" if key == " " else key, key if len(key) == 1 else None)
            self._clock = event.time = max(self._clock, event.time) + gap
            self.app.post_message(event)

    async def press(self, *keys, gap=PAUSE):
        """Returns when the keys have been dealt with, and what they sent has been answered."""
        self.post(*keys, gap=gap)
        await self._settle()

    async def type(self, text, *keys):
        await self.press(*text, *keys, gap=AT_ONCE)

    async def paste_unmarked(self, text):
        """As a terminal with no bracketed paste sends it."""
        names = {"\n": "enter", "\t": "tab"}
        await self.press(*(names.get(key, key) for key in text), gap=AT_ONCE)

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self._settle()

    async def _settle(self):
        done = asyncio.Event()
        self.app.call_later(done.set)
        await self.until(done.is_set)
        await self.until(lambda: all(worker.description != "send" for worker in self.app.workers))


@asynccontextmanager
async def inbox(tree, first=None, size=(80, 24), timing=KeyTiming(), tab=None):  # noqa: B008
    """It turns to `tab` before anything is listed."""
    with opened_state(str(tree.path), "all", timing) as state:
        if tab:
            await state.turn_to(tab)
        app = Inbox(state, "main")
        async with app.run_test(size=size) as pilot:
            person = Person(app, pilot)
            await (person.reads(first) if first else person.until(lambda: not state.loading))
            yield person
        assert app.failure is None
