"""One call of a tool, on a thread of its own, so that no number of waits holds up another call.

A tool that takes something from a queue gives its result to `Call.respond` first. That returns
only once the result has gone to the client, and raises if the client has given up, which leaves the
thing in its queue. The thread thus outlives its result, and the next call lets it finish first.
"""

import asyncio
import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

from anyio.lowlevel import checkpoint_if_cancelled
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from ace_hitl.agents import session_folder
from ace_hitl.api.agents import generated_session_id, open_for_agent
from ace_hitl.api.hitl import Hitl
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.record import MCP

if TYPE_CHECKING:
    from ace_hitl.model.values import Event
    from ace_hitl.server.http.service import Authenticated, Service

_PROGRESS_EVERY_S = 5
_FINISHING_S = 2
_Result = TypeVar("_Result")


class CallGoneError(Exception):
    """The client has cancelled the call, or closed the connection."""


@dataclass
class ServerState:
    """What a server's calls share. All that must outlive the server is in the store.

    `awaited` has, by key, each event whose result its asker still lacks; `inherited` the keys that
    an earlier server used in place of ours; `unsent` the events whose answer was collected just as
    the call was cancelled; `listed` the digests that were shown. `first` was opened at the start,
    and knows where the worktree has been moved.
    """

    directory: str
    session: str | None
    longest_call_s: float
    warn: Callable[[str], None]
    service: "Service | None" = None
    first: Hitl | None = None
    own_session: str = field(default_factory=generated_session_id)
    awaited: dict[str, str] = field(default_factory=dict)
    inherited: dict[str, str] = field(default_factory=dict)
    unsent: "dict[str, Event]" = field(default_factory=dict)
    listed: dict[str, str] = field(default_factory=dict)
    finishing: set[threading.Thread] = field(default_factory=set)
    call_lock: AbstractContextManager[object] = field(default_factory=nullcontext)
    by_token: "dict[str, ServerState]" = field(default_factory=dict)

    def of(self, auth: "Authenticated | None") -> "ServerState":
        """A team's tokens share nothing."""
        if not auth:
            return self
        own = ServerState(self.directory, None, self.longest_call_s, self.warn, self.service)
        return self.by_token.setdefault(auth.token_hash, own)


class Call:
    def __init__(self, shared: ServerState, context: Context[Any, Any]):
        self.progress_text = "Working"
        self._request: Any = shared.service and context.request_context.request
        self._auth: Authenticated | None = self._request.state.auth if self._request else None
        self.shared, self._context = shared.of(self._auth), context
        self.gone: threading.Event = (
            self._request.state.gone if self._request else threading.Event()
        )
        self._deadline = time.monotonic() + shared.longest_call_s
        self._result = Future[Any]()
        self._settled = threading.Event()

    @property
    def client(self) -> str | None:
        hello = self._context.session.client_params
        from_connection: str | None = self._request.state.client if self._request else None
        return hello.client_info.name if hello else from_connection

    @property
    def _meta(self) -> Mapping[str, object]:
        return self._context.request_context.meta or {}

    @cached_property
    def named_session(self) -> str | None:
        given = self._request.state.session if self._request else self.shared.session
        return given or _hosts_session(self.open(MCP, None), self._meta)

    @property
    def session(self) -> str:
        if self._request and not self.named_session:
            session = _remote_session(self.client, self._request.headers.get("mcp-session-id"))
            return f"{session}-{self._auth.member.name}" if self._auth else session
        return self.named_session or self.shared.own_session

    @cached_property
    def hitl(self) -> Hitl:
        return self.open(MCP, self.session)

    def open(self, face: str, session: str | None) -> Hitl:
        if self.shared.service:
            return self.shared.service.open(face, session, self.shared.warn, self._auth)
        first = self.shared.first
        directory = first._workspace.current_directory() if first else self.shared.directory
        tool_call = self._meta.get("claudecode/toolUseId")
        cwd = (session and session_folder.folder_for(session, tool_call)) or directory
        return open_for_agent(directory, cwd, face, session, self.shared.warn)

    def time_left(self) -> float:
        return self._deadline - time.monotonic()

    def respond(self, result: _Result) -> _Result:
        """The first result is the call's; a later one is ignored."""
        if not self._result.done():
            self.shared.finishing.add(threading.current_thread())
            self._result.set_result(result)
            self._settled.wait()
        if self.gone.is_set():
            raise CallGoneError
        return result

    async def run(self, work: Callable[[], object]) -> object:
        thread = threading.Thread(target=self._work, args=(work, [*self.shared.finishing]))
        self._result.set_running_or_notify_cancel()
        ready = asyncio.wrap_future(self._result)
        thread.start()
        try:
            await self._report_progress_until(ready)
            await checkpoint_if_cancelled()
        except BaseException:
            self.shared.finishing.add(thread)
            ready.cancel()
            self.gone.set()
            self._settled.set()
            raise
        # The SDK writes the response after we return, and then ends this task.
        if task := asyncio.current_task():
            task.add_done_callback(lambda _: self._settled.set())
        return ready.result()

    async def _report_progress_until(self, ready: "asyncio.Future[Any]") -> None:
        pause = min(_PROGRESS_EVERY_S, self.shared.longest_call_s / 4)
        for number in count(1):
            await asyncio.wait([ready], timeout=pause)
            if ready.done():
                return
            await self._context.report_progress(number, None, self.progress_text)

    def _work(self, work: Callable[[], object], earlier: list[threading.Thread]) -> None:
        for thread in earlier:
            thread.join(_FINISHING_S)
            self.shared.finishing.discard(thread)
        try:
            with self.shared.call_lock, suppress(CallGoneError):
                self.respond(work())
        except Exception as error:
            if self._result.done():
                self.shared.warn(str(error))
            else:
                self._result.set_exception(error)
        if not self._result.done():
            self._result.set_exception(ToolError("The call was cut short. Make it again."))


def _hosts_session(hitl: Hitl, meta: Mapping[str, object]) -> str | None:
    """The environment variable comes last: it goes stale when the host begins a new session."""
    sent = meta.get("sessionId") or meta.get("threadId")  # Codex's. A subagent has its own thread.
    if named := (sent.strip() if isinstance(sent, str) else None) or hitl.sessions.hosting():
        return named
    try:
        return hitl.sessions.inbox(peek=True).session
    except InvalidInputError as error:
        if error.code != "no_session":
            raise
    return None


def _remote_session(client: str | None, connection: str | None) -> str:
    """For a caller over HTTP that names none. The newest protocol has no connections."""
    name = re.sub(r"[^\w.-]+", "-", client or "mcp")[:40]
    return f"http-{name}-{connection[:8]}" if connection else f"http-{name}"
