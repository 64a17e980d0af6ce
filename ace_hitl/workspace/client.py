"""Sends a verb to the server until it has been done, and acts as the verb would have here."""

import math
import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from ace_hitl.model import wire
from ace_hitl.model.errors import HitlError, InvalidInputError, NoAnswerError
from ace_hitl.model.ids import session_key
from ace_hitl.model.plain import from_plain
from ace_hitl.model.record import HOOK
from ace_hitl.model.times import read_duration, spell_duration
from ace_hitl.model.wire import Origin, Reply
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import REMOTE
from ace_hitl.workspace.connection import Endpoint, TransientError
from ace_hitl.workspace.verbs import Verb
from ace_hitl.workspace.waits import Waiting

if TYPE_CHECKING:
    from ace_hitl.workspace.workspace import Workspace

_VARIABLES = ("ACE_HITL_URL", "ACE_HITL_TOKEN", "ACE_HITL_MACHINE", "ACE_HITL_ALLOW_HTTP")
_RETRY_FOR = "ACE_HITL_RETRY_FOR"
_FIRST_PAUSE_S, _LONGEST_PAUSE_S, _WARN_AFTER_S = 0.02, 1.0, 2.0


class _Options(NamedTuple):
    operation: str | None = None
    began: float | None = None
    patience_s: float | None = None


_options = ContextVar("options", default=_Options())  # noqa: B039


@contextmanager
def retry_options(
    operation: str | None = None, began: float | None = None, patience_s: float | None = None
) -> Iterator[None]:
    """For several calls that are one to their caller. `began` is on the monotonic clock."""
    earlier = _options.set(_Options(operation, began, patience_s))
    try:
        yield
    finally:
        _options.reset(earlier)


def as_operation(operation: str) -> AbstractContextManager[None]:
    return retry_options(*_options.get()._replace(operation=operation))


def machine_name() -> str:
    return os.environ.get("ACE_HITL_MACHINE", "").strip("/: ") or os.uname().nodename


class Server:
    def __init__(self, workspace: "Workspace", url: str):
        self._workspace = workspace
        self._endpoint = Endpoint(
            url, os.environ.get("ACE_HITL_TOKEN", ""), allows_http=workspace.settings.allow_http
        )
        self.url = self._endpoint.url
        self.machine = machine_name()
        self.variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        try:
            self._patience_s = read_duration(os.environ.get(_RETRY_FOR) or "15s")
        except InvalidInputError:
            raise InvalidInputError(f"{_RETRY_FOR} takes a time, such as 30s or 5m.") from None

    def retrying_for(self, seconds: float) -> AbstractContextManager[None]:
        return retry_options(patience_s=max(seconds, 0.001))

    def repeating(self, operation: str) -> AbstractContextManager[None]:
        return as_operation(operation)

    def send(self, verb: Verb, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        given = dict(zip(verb.function.__code__.co_varnames[1:], arguments, strict=False)) | named
        return self._waiting(verb, given) if verb.waits else self._call(verb, given)

    def _waiting(self, verb: Verb, given: dict[str, Any]) -> Waiting[Any]:
        """It sleeps on the server."""
        yield from ()
        return self._call(verb, given)

    def _call(self, verb: Verb, given: dict[str, Any]) -> Any:
        kinds, deliver = wire.kinds_of(verb.function), given.get("deliver")
        abandoned = given.pop("abandoned", None)
        if "deliver" in kinds:
            given["deliver"] = deliver is not None
        timeout_s = (given.get("timeout") or math.inf) if verb.waits else None
        with ExitStack() as turn:
            if verb.takes:
                with suppress(OSError):  # In a read-only worktree, a rival may get them too.
                    turn.enter_context(disk.locked(self._taking_lock()))
            reply = self._exchange(verb.name, given, abandoned, timeout_s)
            for values in reply.delivered if deliver else ():
                [parameters, _] = get_args(get_args(kinds["deliver"])[0])
                given_to: Any = deliver
                given_to(*map(from_plain, parameters, values))
            if reply.receipts:
                self._acknowledge(reply)
        if reply.error:
            raise reply.error.rebuilt()
        return from_plain(kinds["return"], reply.result)

    def _taking_lock(self) -> str:
        folder = self._workspace.home.files.prepare(REMOTE)
        return f"{folder}/taking-{session_key(self._workspace.caller.session or '')}"

    def _acknowledge(self, reply: Reply) -> None:
        """See `sessions.receipts`."""
        try:
            with retry_options():
                marked = self._exchange("receipts", {"receipts": reply.receipts})
            if marked.error:
                raise marked.error.rebuilt()
        except HitlError as error:
            self._workspace.warn(f"These messages may come again: {error}")

    def _exchange(
        self,
        verb: str,
        given: dict[str, Any],
        abandoned: Callable[[], bool] | None = None,
        timeout_s: float | None = None,
    ) -> Reply:
        """Tries until the server replies, and passes its warnings on. A wait is tried until its
        `timeout_s`."""
        options, now = _options.get(), time.monotonic()
        began = options.began or now
        origin = self._origin(options.operation or os.urandom(16).hex())
        patience_s = options.patience_s or self._patience_s
        give_up = now + patience_s if timeout_s is None else began + timeout_s
        arguments, pause_s, warn_at = wire.spelled(given), 0.0, math.inf
        while True:
            tried = time.monotonic()
            head = wire.spelled(origin._replace(waited=tried - began))
            try:
                body = b'{"origin": %b, "arguments": %b}' % (head, arguments)
                reply: Reply = from_plain(Reply, self._endpoint.post(verb, body, abandoned))
                break
            except TransientError as error:
                cause = f"{self.url} cannot be reached: {error}"
            if abandoned and abandoned():
                raise NoAnswerError("The wait was given up.")
            now = time.monotonic()
            if pause_s and now >= give_up:  # The first fault may be only a stale connection.
                raise _unreached(cause, timeout_s, patience_s)
            if not pause_s or now - tried > wire.BEAT_S:  # A new outage.
                warn_at, pause_s = now + _WARN_AFTER_S, min(pause_s, _FIRST_PAUSE_S)
            elif now >= warn_at:
                self._workspace.warn(f"{cause}. Still trying.")
                warn_at = math.inf
            time.sleep(pause_s * random.uniform(0.5, 1))
            pause_s = min(2 * pause_s or _FIRST_PAUSE_S, _LONGEST_PAUSE_S)
        for warning in reply.warnings:
            self._workspace.warn(warning)
        return reply

    def _origin(self, operation: str) -> Origin:
        workspace = self._workspace
        return Origin(
            operation,
            workspace.caller.face,
            workspace.place,
            workspace.directory,
            workspace.checkout.branch(),
            workspace.caller.session,
            workspace.host_process() if workspace.caller.face == HOOK else None,
            workspace.caller.agent,
            workspace.caller.has_terminal,
            level=wire.LEVEL,
            detached_at=workspace.checkout.detached_at(),
            home=os.path.realpath(os.path.expanduser("~")),
        )


def _unreached(cause: str, timeout_s: float | None, patience_s: float) -> HitlError:
    if timeout_s is not None:
        return NoAnswerError(
            f"Timed out waiting, and {cause}. Do not proceed. To go on waiting, run this again.",
            code="unreachable",
        )
    return HitlError(
        f"{cause}. It was tried for {spell_duration(patience_s)} ({_RETRY_FOR}). Check "
        "ACE_HITL_URL, and that the server and its database run. If the server was reached "
        "meanwhile, the step may have been taken.",
        code="unreachable",
    )
