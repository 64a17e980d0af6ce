"""The verbs that settle an event, and those that follow."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ace_hitl.api.base import Base
from ace_hitl.model.errors import (
    ConflictError,
    HitlError,
    InvalidInputError,
    NotFoundError,
    UnsupportedOperationError,
)
from ace_hitl.model.plain import several
from ace_hitl.model.values import Event, Resumption
from ace_hitl.sessions.activity import note_ending
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import verb

if TYPE_CHECKING:
    from ace_hitl.lifecycle.answering import Reply
    from ace_hitl.lifecycle.fields import FieldEdits
    from ace_hitl.model.upkeep import Original


class Answering(Base):
    @verb("answer", "agent")  # So that the lifecycle, which refuses an agent, logs the attempt.
    def answer(
        self,
        ref: str,
        text: str = "",
        *,
        choices: Iterable[str] = (),
        inputs: Mapping[str, object] | None = None,
        note: str = "",
        expect: str | None = None,
        accept_changes: str | None = None,
        outside_sandbox: bool = False,
        amend: bool = False,
        detach: bool = False,
        scope: str | None = None,
    ) -> Event:
        """The first answer wins. Returns after any effect that this caller runs has ended.

        A `note` is kept apart and decides nothing; beside `choices`, `text` is one too.
        `choices="reject"` declines any event. `expect` is the digest that was shown, and
        `accept_changes` that of the event's `changes`. `amend` replaces an answer that nothing has
        used. `detach` returns once the effect has started. With `outside_sandbox`, this caller runs
        an effect that would be left to a confined asker.
        """
        from ace_hitl.lifecycle.answering import Reply
        from ace_hitl.lifecycle.fields import FieldEdits

        reply = Reply(text, expect, amend, several(choices), inputs or {})
        reply = reply._replace(note=note, accept=accept_changes, outside_sandbox=outside_sandbox)
        return _update(
            *self._workspace.stores.locate(ref, scope), FieldEdits(), reply, None, detach
        )

    @verb("update", "agent", writes=True)
    def update(
        self,
        ref: str,
        *,
        set: Mapping[str, object] | None = None,
        add: Mapping[str, object] | None = None,
        remove: Mapping[str, object] | None = None,
        answer: str | None = None,
        choices: Iterable[str] = (),
        inputs: Mapping[str, object] | None = None,
        note: str | None = None,
        expect: str | None = None,
        accept_changes: str | None = None,
        outside_sandbox: bool = False,
        amend: bool = False,
        move_to: str | None = None,
        scope: str | None = None,
    ) -> Event:
        """Edit the header, answer and move, in that order. If any is refused, none happens.

        This is the way of a command's arguments, so it refuses a secret; `answer` takes one.
        """
        from ace_hitl.lifecycle.answering import Reply
        from ace_hitl.lifecycle.fields import FieldEdits

        reply, picked = None, several(choices)
        if answer is not None or picked or inputs or note:
            reply = Reply(answer or "", expect, amend, picked, inputs or {}, exposed=True)
            reply = reply._replace(note=note or "", accept=accept_changes)
            reply = reply._replace(outside_sandbox=outside_sandbox)
        elif amend or outside_sandbox or expect is not None or accept_changes is not None:
            raise InvalidInputError(
                "--amend, --expect, --accept-changes and --outside-sandbox go with an answer."
            )
        edits = FieldEdits(set or {}, add or {}, remove or {})
        if self._workspace.caller.is_served:
            _refuse_local_keys([*(set or {}), *(add or {}), *(remove or {})])
        return _update(*self._workspace.stores.find(ref, scope), edits, reply, move_to)

    @verb("cancel", "agent")
    def cancel(self, ref: str, *, reason: str | None = None, scope: str | None = None) -> Event:
        from ace_hitl.lifecycle.answering import cancel

        with self._workspace.open_event(ref, scope) as (handle, lifecycle, event_id):
            if lifecycle.store.read(event_id).is_thread:
                from ace_hitl.api.threads import Threads

                Threads(self._workspace).cancel(event_id, reason or "")
                return lifecycle.get(self._workspace.call(), event_id)
            event = cancel(lifecycle, self._workspace.call(), event_id, reason)
        _tell_its_thread(handle, event)
        note_ending(self._workspace, event)
        return event

    def edit(self, ref: str, *, amend: bool = False, scope: str | None = None) -> Event:
        """Open a copy of the event in `$VISUAL` or `$EDITOR`, and send its answer on exit."""
        from ace_hitl.events.editor import edit

        original = self._original(ref, amend, scope)

        def send(reply: "Reply") -> Event:
            seen = reply.expect
            return self.answer(original.id, reply.text, expect=seen, amend=amend, scope=scope)

        cancel = partial(self.cancel, original.id, scope=scope)
        return edit(original, send, cancel, self._workspace.warn)

    @verb("edit", "operator")
    def _original(self, ref: str, amend: bool, scope: str | None) -> "Original":
        from ace_hitl.events.editor import original_of
        from ace_hitl.lifecycle.listing import show
        from ace_hitl.model.transitions import require

        with self._workspace.open_event(ref, scope) as (_, lifecycle, event_id):
            event = show(lifecycle, self._workspace.call(), event_id, with_changes=False)
            require(event, "amend" if amend else "answer")
            return original_of(lifecycle.store.read(event_id))

    def resume(
        self, ref: str, *, scope: str | None = None, on_run: Callable[[str], None] | None = None
    ) -> Resumption:
        """Hand the answer to an agent that is not waiting, once. `on_run` hears each command."""
        from ace_hitl.events.resume import resume

        self._require_resuming()
        return resume(*self._workspace.stores.find(ref, scope), on_run or (lambda _: None))

    def _require_resuming(self) -> None:
        if server := self._workspace.server:
            raise UnsupportedOperationError(
                f"An event on {server.url} cannot be resumed, since that would run a command of "
                "the asker's here. Nothing was changed. Drop --resume: its agent gets the answer "
                "from `ace-hitl wait`, or from its hooks."
            )

    @verb("acknowledge", "operator")
    def acknowledge(self, ref: str, *, scope: str | None = None) -> str:
        """Take an escalated effect, a lost event or a stalled session out of `duty`, by id."""
        from ace_hitl.events.history import acknowledge_lost
        from ace_hitl.lifecycle.effects import acknowledge

        try:
            handle, event_id = self._workspace.stores.find(ref, scope)
        except NotFoundError:
            if lost_id := acknowledge_lost(self._workspace, ref):
                return lost_id
            from ace_hitl.api.sessions import Sessions

            # A client sends this again if the reply is lost.
            due = ("stalled", "cleared") if self._workspace.caller.origin else ("stalled",)
            with suppress(NotFoundError):
                sessions = Sessions(self._workspace)
                if sessions.show(ref).status in due:
                    return sessions.clear(ref).id
            raise
        with handle.open() as lifecycle:
            return acknowledge(lifecycle, self._workspace.call(), event_id).id


def _update(
    handle: StoreHandle,
    event_id: str,
    edits: "FieldEdits",
    reply: "Reply | None",
    move_to: str | None,
    detach: bool = False,
) -> Event:
    from ace_hitl.events.answering import update

    try:
        event, answered, _ = update(handle, event_id, edits, reply, move_to, detach)
    except ConflictError as error:
        thread = error.event if error.code == "is_thread" else None
        if not (thread and thread.thread and thread.thread.question_id) or any(edits) or move_to:
            raise
        # An answer to a blocked thread is meant for the question that it has put to a person.
        if not (reply and reply.expect):
            from ace_hitl.lifecycle.blockers import require_seen

            with handle.open() as lifecycle:
                require_seen(lifecycle, handle.workspace.call(), thread, None)
        event, answered, _ = update(handle, thread.thread.question_id, edits, reply, None, detach)
    if answered:
        _tell_its_thread(handle, event)
    if answered and event.request:
        from ace_hitl.sessions.nudging import nudge

        nudge(handle, event)
    return event


def _tell_its_thread(handle: StoreHandle, event: Event) -> None:
    """If this fails, the worker's own wait does it."""
    if event.thread_id:
        from ace_hitl.lifecycle.blockers import relay

        with suppress(HitlError), handle.open() as lifecycle:
            relay(lifecycle, handle.workspace.call(), event)


def _refuse_local_keys(keys: Iterable[str]) -> None:
    """Those that `resume` would run, or be led by."""
    local = r"(resume|resume_instructions|requester_.*|assignment|step|provider)(\..*)?"
    for key in keys:
        if re.fullmatch(local, key.strip().lower(), re.DOTALL):
            raise InvalidInputError(
                f"'{key}' cannot be edited through a server, since it says how an agent "
                "is resumed. On that machine: ace-hitl update"
            )
