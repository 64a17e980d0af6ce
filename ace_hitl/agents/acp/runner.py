"""Takes an agent through its turns, by the orders in its session's record and inbox."""

import asyncio
import signal
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, cast

from acp import Client, RequestError, connect_to_agent
from acp.schema import (
    PermissionOption,
    RequestPermissionResponse,
    TextContentBlock,
    ToolCallUpdate,
)
from pydantic import ValidationError

from ace_hitl.agents import wording
from ace_hitl.agents.acp import process
from ace_hitl.agents.acp.handshake import Greeting, Handshake, complaint
from ace_hitl.agents.acp.output import Output
from ace_hitl.agents.acp.permissions import Permissions
from ace_hitl.agents.acp.tool_calls import ToolCalls
from ace_hitl.api.hitl import Hitl
from ace_hitl.api.runner import Orders, Run
from ace_hitl.model.errors import HitlError, NoAccessError, NotFoundError, StorageError
from ace_hitl.model.sessions import RunState
from ace_hitl.system.process_tree.child import Program, StartError

Ending = tuple[RunState, str]
_WIND_UP_S = 3.0
_PAUSED = "its session was paused"
_GOES_ON = (
    "The agent has not ended its turn since the pause, and may still be at work. Its permission "
    "requests are refused until it does. To end it for certain, stop the session."
)
_INHERITED = (
    "This session is a restart. The one before it asked question {0}, which is still open. Its "
    "answer will come to this session, so it need not be asked again."
)
_CUT_SHORT = {
    "max_tokens": "ran out of tokens",
    "max_turn_requests": "reached its limit of requests",
    "refusal": "refused to go on",
}


def drive(hitl: Hitl, run: Run, program: Program, handshake: Handshake) -> Ending:
    async def driven() -> Ending:
        try:
            async with process.started(program) as agent:
                return await _Runner(hitl, run, agent, handshake).run()
        except StartError as error:
            return "crashed", str(error)

    # Not asyncio.run, which would wait for a thread that watches a process that would not die.
    return asyncio.new_event_loop().run_until_complete(driven())


class _Runner:
    def __init__(self, hitl: Hitl, run: Run, agent: process.AgentProcess, handshake: Handshake):
        self._run, self._process, self._handshake = run, agent, handshake
        self._output, self._calls = Output(run), ToolCalls(handshake.cwd)
        self._permissions = Permissions(hitl, run, handshake.hands_over)
        self._agent = connect_to_agent(cast(Client, self), agent.writer, agent.reader)
        self._greeting: Greeting | None = None
        self._woken, self._signal = asyncio.Event(), ""
        self._work = self._begin(self._greet())

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        self._calls.take(update)
        self._output.take(update)

    async def request_permission(
        self, session_id: str, tool_call: ToolCallUpdate, options: list[PermissionOption], **_: Any
    ) -> RequestPermissionResponse:
        self._output.flush()
        program = self._greeting.program if self._greeting else ""
        request = self._calls.read(tool_call, options, program, session_id)
        return await self._permissions.answer(request, options)

    async def create_terminal(self, **_: Any) -> None:
        """We offer none, and the SDK would answer as if the command had started."""
        raise RequestError.method_not_found("terminal/create")

    async def run(self) -> Ending:
        self._listen()
        try:
            return await self._obey()
        except ConnectionError:
            return "crashed", self._process.with_last_words(await self._process.fate())
        except HitlError as error:
            return "crashed", self._process.with_last_words(str(error))
        finally:
            self._output.flush()
            await self._permissions.close()

    def _listen(self) -> None:
        loop = asyncio.get_running_loop()

        def watch() -> None:
            for _ in self._run.changes_of_orders():
                loop.call_soon_threadsafe(self._woken.set)

        def hear(name: str) -> None:
            self._signal = name
            self._woken.set()

        threading.Thread(target=watch, daemon=True).start()
        self._process.exited.add_done_callback(lambda _: self._woken.set())
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, hear, number.name)

    async def _obey(self) -> Ending:
        while True:
            self._woken.clear()
            try:
                orders = self._run.orders()
            except NotFoundError:
                return "stopped", "Its store was removed."
            if orders.stopping or self._signal:
                await self._wind_up(at_once=orders.cleared)
                cause = f"Its runner got {self._signal}." if self._signal else "It was cleared."
                return "stopped", cause
            if self._work.done():
                self._work.result()
            if self._process.is_gone:
                return await self._exit()
            if self._work.done():
                self._rest(orders)
            elif orders.paused and self._greeting and not self._permissions.refusal:
                await self._pause()
            await self._woken.wait()

    async def _pause(self) -> None:
        self._run.note_interruption()
        warning = asyncio.get_running_loop().call_later(_WIND_UP_S, self._run.warn, _GOES_ON)
        self._work.add_done_callback(lambda _: warning.cancel())
        await self._cancel_turn(_PAUSED)

    async def _exit(self) -> Ending:
        fate = await self._process.fate()
        if self._work.done() and not self._work.exception() and self._process.status == 0:
            return "stopped", fate
        return "crashed", self._process.with_last_words(fate)

    def _rest(self, orders: Orders) -> None:
        if orders.paused:
            self._permissions.cancel_all(_PAUSED)
        else:
            self._permissions.accept()
            if prompt := self._next_prompt():
                self._work = self._begin(self._turn(prompt))
                return
        if not orders.counts_as_idle:
            self._run.heartbeat(idle=True)

    def _next_prompt(self) -> str:
        notes = self._permissions.notes
        if notes or self._run.has_news():
            # On a full disk the news stays where it is, until the next look.
            with suppress(StorageError, NoAccessError):
                return wording.prompt(self._run.news(), [notes.pop(0) for _ in range(len(notes))])
        return ""

    def _begin(self, work: Coroutine[None, None, None]) -> "asyncio.Task[None]":
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._woken.set())
        return task

    @property
    def _its_session(self) -> str:
        assert self._greeting
        return self._greeting.session_id

    async def _greet(self) -> None:
        self._greeting = await self._handshake.make(self._agent)
        inherited = map(wording.named, self._run.open_questions())
        self._permissions.notes += map(_INHERITED.format, inherited)
        self._run.note_handshake()

    async def _turn(self, prompt: str) -> None:
        text = TextContentBlock(type="text", text=prompt)
        try:
            reply = await self._agent.prompt(session_id=self._its_session, prompt=[text])
        except RequestError as error:
            level, trouble = "error", f"failed: {complaint(error)}"
        except ValidationError:
            level, trouble = "warning", "ended its turn with a reply that is not ACP"
        else:
            level, trouble = "warning", _CUT_SHORT.get(reply.stop_reason, "")
        self._output.flush()
        self._calls.forget()
        if trouble and not self._permissions.refusal:
            self._run.warn(f"The agent {trouble}. It waits for a message.", level)

    async def _cancel_turn(self, why: str) -> None:
        self._permissions.cancel_all(why)
        # An agent that reads nothing would hold this up for ever.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._agent.cancel(self._its_session), _WIND_UP_S)

    async def _wind_up(self, *, at_once: bool) -> None:
        if at_once or not self._greeting:
            return
        if not self._work.done():
            with suppress(ConnectionError):
                await self._cancel_turn("its session was stopped")
            await asyncio.wait([self._work], timeout=_WIND_UP_S)
        await self._process.dismiss()
