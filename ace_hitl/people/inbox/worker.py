"""The process that reads and acts on single rows, so that no key waits for a listing."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from ace_hitl.api.hitl import Hitl
from ace_hitl.model import describe
from ace_hitl.model.errors import ConflictError, HitlError
from ace_hitl.model.mail import Content
from ace_hitl.model.proposals import ApplyState
from ace_hitl.model.sessions import Session
from ace_hitl.model.text import one_line
from ace_hitl.model.values import ASKER, HUMAN, Changes, Event
from ace_hitl.people.shared import conversations
from ace_hitl.people.shared.conversations import Conversation, who
from ace_hitl.people.shared.parent_connection import Connection
from ace_hitl.people.shared.start_form import start_form

_ON_EVENTS = ("answer", "cancel", "edit", "clipboard", "acknowledge", "diff", "apply_state")
_ON_SESSIONS = ("show", "mark_read", "tell", "pause", "resume", "clear", "stop", "withdraw")
_READS = (
    "show",
    "mark_read",
    "read_event",
    "read_session",
    "start_form",
    "diff",
    "apply_state",
    "offer_rule",
)
_READ_RETRY_S = 1.5  # Reads are repeated anyway, and a key waits behind them.


class Proposal(NamedTuple):
    """`trouble` says why there is no diff to show."""

    diff: str
    trouble: str | None
    state: ApplyState


class Result(NamedTuple):
    """What a method returned, or else its `error`. `changes` are why an approval was refused."""

    value: Any = None
    error: str | None = None
    faults: Mapping[str, str] = {}
    warnings: tuple[str, ...] = ()
    changes: Changes | None = None
    code: str | None = None


class Reading(NamedTuple):
    conversation: Conversation | None
    event: Event | None = None


def serve(connection: Connection, directory: str, scope: str) -> None:
    warnings: list[str] = []
    hitl = Hitl(directory, face="inbox", on_warning=warnings.append)
    worker = _Worker(hitl, scope, warnings.append)
    while True:
        # No name holds the request, so a secret in it does not outlive the call.
        result = worker.call(*connection.receive())
        connection.send(result._replace(warnings=tuple(warnings)))
        warnings.clear()


class _Worker:
    def __init__(self, hitl: Hitl, scope: str, warn: Callable[[str], None]):
        self._hitl, self._scope, self._warn = hitl, scope, warn
        self._conversation = lru_cache(maxsize=32)(self._read_conversation)
        self._mark_seen = lru_cache(maxsize=32)(hitl.sessions.mark_seen)
        self._reader = cache(hitl._user_name)
        self._methods: dict[str, Callable[..., object]] = {
            **{name: partial(getattr(hitl, name), scope=scope) for name in _ON_EVENTS},
            **{name: getattr(hitl.sessions, name) for name in _ON_SESSIONS},
            "approve_always": partial(hitl.policy.approve_always, scope=scope),
            "offer_rule": lambda ref: hitl.policy.offer(ref, scope=scope),
            "save_rule": lambda ref: hitl.policy.save(ref, scope=scope),
            **{name: partial(self._begin, name) for name in ("start", "restart")},
            "start_form": partial(start_form, hitl),
            "read_event": self._read_event,
            "read_session": self._read_session,
            "ask_back": lambda ref, text: hitl.threads.reply(ref, Content(body=text), agent=HUMAN),
        }

    def call(self, method: str, options: dict[str, Any]) -> Result:
        reads, repeating = method in _READS, self._hitl._repeating(options.pop("operation", None))
        try:
            with self._hitl.retrying_for(_READ_RETRY_S) if reads else repeating:
                return Result(self._methods[method](**options))
        except HitlError as error:
            if reads and error.code == "unreachable":
                return Result(error=f"{self._hitl.server_url} cannot be reached. Still trying.")
            if isinstance(error, ConflictError) and error.code == "changed" and error.event:
                return Result(error=str(error), changes=error.event.changes)
            faults = dict(getattr(error, "faults", {}))
            return Result(error=str(error), faults=faults, code=error.code)
        except Exception as error:
            # One event that trips a bug must not take the inbox, and its drafts, with it.
            return Result(error=f"Unexpected {type(error).__name__}: {error}")

    def _begin(self, method: str, **options: Any) -> Session:
        session: Session = getattr(self._hitl.sessions, method)(**options)
        if self._scope == "current" and session.worktree != self._hitl.place:
            self._warn(f"{session.id} starts in {session.worktree}. To see it: ace-hitl inbox")
        return session

    def _read_event(self, ref: str, with_changes: bool) -> Reading:
        event, conversation = (
            self._hitl.show(ref, scope=self._scope, with_changes=with_changes),
            None,
        )
        event = event._replace(problem=describe.problem(event))  # Changes have their own frame.
        if event.thread_id:
            # The thread has a copy of the question's own messages.
            with suppress(HitlError):
                thread = self._hitl.show(event.thread_id)
                title = f"Thread: {one_line(thread.title)}"
                conversation = self._conversation(thread.id, thread.message_count, title, "asker")
        if event.message_count and not conversation:
            conversation = self._conversation(
                event.id, event.message_count, "Conversation", who(event)
            )
            if event.open and any(remark.state == "queued" for remark in conversation.remarks):
                self._conversation.cache_clear()  # Its delivery will add no message.
        return Reading(conversation, event)

    def _read_conversation(
        self, event_id: str, _count: int, title: str, asker: str
    ) -> Conversation:
        """Cached by the count, since this reads every message."""
        thread = self._hitl.threads.show(event_id, agent=ASKER)
        return conversations.of_thread(thread, title, asker, self._reader())

    def _read_session(self, session: str | None) -> Reading:
        """None stands for the next session."""
        sessions = self._hitl.sessions
        if session is None:
            conversation = conversations.of_tasks(sessions.tasks(), self._reader())
        else:
            messages = sessions.messages(session, latest=conversations.LATEST + 1)
            conversation = conversations.of_session(session, messages, self._reader())
            if replies := [message.id for message in messages if message.kind == "reply"]:
                with suppress(HitlError):
                    self._mark_seen(session, replies[-1])
        return Reading(conversation if conversation.remarks else None)
