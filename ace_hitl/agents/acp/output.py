"""The agent's updates, as messages in the session's conversation and as its progress.

Text comes a few words at a time. It becomes a message at the next thing that the agent does, or
after a pause.
"""

import asyncio
import time
from contextlib import suppress

from acp.schema import (
    AgentMessageChunk,
    AgentPlanUpdate,
    ResourceContentBlock,
    TextContentBlock,
    ToolCallStart,
)

from ace_hitl.api.runner import Run
from ace_hitl.model.errors import HitlError
from ace_hitl.model.sessions import Step
from ace_hitl.model.text import one_line, storable

_FLUSH_AFTER_S = 3.0
_LONGEST = 100_000
_HEARTBEAT_EVERY_S = 0.5
_LINE_LENGTH, _MOST_STEPS = 200, 100


class Output:
    def __init__(self, run: Run):
        self._run, self._text = run, ""
        self._flush_timer: asyncio.TimerHandle | None = None
        self._message_id: str | None = None
        self._last_heartbeat = 0.0

    def handle(self, update: object) -> None:
        if isinstance(update, AgentMessageChunk):
            if update.message_id != self._message_id:
                self._message_id = update.message_id
                self.flush()
            self._add(_text_of(update.content))
        elif isinstance(update, ToolCallStart):
            self.flush()
            self._heartbeat(_line(update.title))
        elif isinstance(update, AgentPlanUpdate):
            steps = (
                Step(_line(entry.content) or "…", entry.status.replace("completed", "done"))
                for entry in update.entries[:_MOST_STEPS]
            )
            self._heartbeat(progress=tuple(steps))
        if time.monotonic() - self._last_heartbeat > _HEARTBEAT_EVERY_S:
            self._heartbeat()

    def _heartbeat(
        self, message: str | None = None, progress: tuple[Step, ...] | None = None
    ) -> None:
        self._last_heartbeat = time.monotonic()
        self._run.heartbeat(message, progress)

    def _add(self, text: str) -> None:
        self._text += text
        if len(self._text) >= _LONGEST:
            self.flush()
        if self._flush_timer:
            self._flush_timer.cancel()
        self._flush_timer = asyncio.get_running_loop().call_later(_FLUSH_AFTER_S, self.flush)

    def flush(self) -> None:
        """What cannot be written, as on a full disk, waits for the next time."""
        with suppress(HitlError):
            while self._text:
                if (part := storable(self._text[:_LONGEST])).strip():
                    self._run.reply(part)
                self._text = self._text[_LONGEST:]


def _line(text: str) -> str:
    return one_line(storable(text))[:_LINE_LENGTH]


def _text_of(content: object) -> str:
    if isinstance(content, TextContentBlock):
        return content.text
    if isinstance(content, ResourceContentBlock):
        return content.uri
    return f"[{getattr(content, 'type', 'content')} left out]"
