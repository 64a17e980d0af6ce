"""Runs an agent's turns, as its session's record and inbox direct."""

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
from ace_hitl.agents.acp.handshake import AgentInfo, Handshake, error_text
from ace_hitl.agents.acp.output import Output
from ace_hitl.agents.acp.permissions import Permissions
from ace_hitl.agents.acp.tool_calls import ToolCalls
from ace_hitl.api.hitl import Hitl
from ace_hitl.api.runner import Orders, Run
from ace_hitl.model.errors import HitlError, NoAccessError, NotFoundError, StorageError
from ace_hitl.model.sessions import RunState
from ace_hitl.system.process_tree.child import Program, StartError

Ending = tuple[RunState, str]
_GRACE_S = 3.0
_PAUSED = "its session was paused"
_STILL_WORKING = (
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


def run_agent(hitl: Hitl, run: Run, program: Program, handshake: Handshake) -> Ending:
    async def run_to_end() -> Ending:
        try:
            async with process.started(program) as agent:
                return await _Runner(hitl, run, agent, handshake).run()
        except StartError as error:
            return "crashed", str(error)

    # Not asyncio.run, which would wait for a thread that watches a process that would not die.
    return asyncio.new_event_loop().run_until_complete(run_to_end())


class _Runner:
    def __init__(self, hitl: Hitl, run: Run, agent: process.AgentProcess, handshake: Handshake):
        self._run, self._process, self._handshake = run, agent, handshake
        self._output, self._calls = Output(run), ToolCalls(handshake.cwd)
        self._permissions = Permissions(hitl, run, handshake.is_our_tool)
        self._agent = connect_to_agent(cast(Client, self), agent.writer, agent.reader)
        self._info: AgentInfo | None = None
        self._woken, self._signal = asyncio.Event(), ""
        self._work = self._begin(self._connect())

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        self._calls.track(update)
        self._output.handle(update)

    async def request_permission(
        self, session_id: str, tool_call: ToolCallUpdate, options: list[PermissionOption], **_: Any
    ) -> RequestPermissionResponse:
        self._output.flush()
        program = self._info.program if self._info else ""
        request = self._calls.read(tool_call, options, program, session_id)
        return await self._permissions.answer(request, options)

    async def create_terminal(self, **_: Any) -> None:
        """We offer none, and the SDK would answer as if the command had started."""
        raise RequestError.method_not_found("terminal/create")

    async def run(self) -> Ending:
        self._watch_for_changes()
        try:
            return await self._follow_orders()
        except ConnectionError:
            return "crashed", self._process.with_stderr(await self._process.exit_reason())
        except HitlError as error:
            return "crashed", self._process.with_stderr(str(error))
        finally:
            self._output.flush()
            await self._permissions.close()

    def _watch_for_changes(self) -> None:
        loop = asyncio.get_running_loop()

        def watch() -> None:
            for _ in self._run.changes_of_orders():
                loop.call_soon_threadsafe(self._woken.set)

        def on_signal(name: str) -> None:
            self._signal = name
            self._woken.set()

        threading.Thread(target=watch, daemon=True).start()
        self._process.exited.add_done_callback(lambda _: self._woken.set())
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, on_signal, number.name)

    async def _follow_orders(self) -> Ending:
        while True:
            self._woken.clear()
            try:
                orders = self._run.orders()
            except NotFoundError:
                return "stopped", "Its store was removed."
            if orders.stopping or self._signal:
                await self._shut_down(at_once=orders.cleared)
                cause = f"Its runner got {self._signal}." if self._signal else "It was cleared."
                return "stopped", cause
            if self._work.done():
                self._work.result()
            if self._process.is_gone:
                return await self._exit()
            if self._work.done():
                self._between_turns(orders)
            elif orders.paused and self._info and not self._permissions.refusal:
                await self._pause()
            await self._woken.wait()

    async def _pause(self) -> None:
        self._run.note_interruption()
        warning = asyncio.get_running_loop().call_later(_GRACE_S, self._run.warn, _STILL_WORKING)
        self._work.add_done_callback(lambda _: warning.cancel())
        await self._cancel_turn(_PAUSED)

    async def _exit(self) -> Ending:
        reason = await self._process.exit_reason()
        if self._work.done() and not self._work.exception() and self._process.status == 0:
            return "stopped", reason
        return "crashed", self._process.with_stderr(reason)

    def _between_turns(self, orders: Orders) -> None:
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
            # On a full disk the news stays where it is, until the next check.
            with suppress(StorageError, NoAccessError):
                return wording.prompt(self._run.news(), [notes.pop(0) for _ in range(len(notes))])
        return ""

    def _begin(self, work: Coroutine[None, None, None]) -> "asyncio.Task[None]":
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._woken.set())
        return task

    @property
    def _agent_session(self) -> str:
        assert self._info
        return self._info.session_id

    async def _connect(self) -> None:
        self._info = await self._handshake.perform(self._agent)
        inherited = map(wording.named, self._run.open_questions())
        self._permissions.notes += map(_INHERITED.format, inherited)
        self._run.note_handshake()

    async def _turn(self, prompt: str) -> None:
        text = TextContentBlock(type="text", text=prompt)
        try:
            reply = await self._agent.prompt(session_id=self._agent_session, prompt=[text])
        except RequestError as error:
            level, problem = "error", f"failed: {error_text(error)}"
        except ValidationError:
            level, problem = "warning", "ended its turn with a reply that is not ACP"
        else:
            level, problem = "warning", _CUT_SHORT.get(reply.stop_reason, "")
        self._output.flush()
        self._calls.forget()
        if problem and not self._permissions.refusal:
            self._run.warn(f"The agent {problem}. It waits for a message.", level)

    async def _cancel_turn(self, why: str) -> None:
        self._permissions.cancel_all(why)
        # An agent that reads nothing would hold this up for ever.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._agent.cancel(self._agent_session), _GRACE_S)

    async def _shut_down(self, *, at_once: bool) -> None:
        if at_once or not self._info:
            return
        if not self._work.done():
            with suppress(ConnectionError):
                await self._cancel_turn("its session was stopped")
            await asyncio.wait([self._work], timeout=_GRACE_S)
        await self._process.close_input()
