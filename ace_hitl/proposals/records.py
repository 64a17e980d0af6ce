"""Where the steps of an apply are recorded: in the store here, or through a server.

A client also keeps what it proposed and what it set out to write, in its `Declared` folder. It
goes by those, so a server cannot choose what is written.
"""

import hashlib
import os
from collections.abc import Callable
from typing import NamedTuple, Protocol

from ace_hitl.effects.remote_declarations import Declared
from ace_hitl.effects.requester_steps import as_requester
from ace_hitl.lifecycle import proposals
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.proposals import Approved
from ace_hitl.model.errors import ConflictError, NotPermittedError
from ace_hitl.model.record import Rewrite
from ace_hitl.model.text import clean_text, storable
from ace_hitl.model.values import Event, Target
from ace_hitl.store.files.names import REMOTE
from ace_hitl.store.files.state import EventState, load
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

_PROPOSED = "proposed.json"


class Records(Protocol):
    """See `lifecycle.proposals`. The originals are saved in `folder`."""

    id: str
    folder: str

    def approved(self) -> Approved: ...

    def begin(self, files: tuple[Rewrite, ...]) -> None: ...

    def finish(self, *, forced: bool) -> Event: ...

    def abandon(self, reason: str) -> None: ...


class LocalRecords:
    def __init__(self, handle: StoreHandle, lifecycle: Lifecycle, event_id: str):
        self.id, self.folder = event_id, EventState(handle.root, event_id).folder
        self._step = (lifecycle, handle.workspace.call(), event_id)

    def approved(self) -> Approved:
        return proposals.approved(*self._step, None)

    def begin(self, files: tuple[Rewrite, ...]) -> None:
        proposals.begin(*self._step, files, None)

    def finish(self, *, forced: bool) -> Event:
        return proposals.finish(*self._step, None, forced=forced)

    def abandon(self, reason: str) -> None:
        proposals.abandon(*self._step, reason, None)


class _Proposal(NamedTuple):
    top: str
    sha256: str
    targets: tuple[Target, ...]
    applier: str
    applying: tuple[Rewrite, ...] = ()


class ClientRecords:
    def __init__(self, workspace: Workspace, event_id: str):
        self._workspace, self._declared = workspace, Declared(workspace.home, event_id)
        self.id, self.folder = event_id, self._declared.folder
        self._path = f"{self.folder}/{_PROPOSED}"

    def declare(self, patch: bytes, targets: tuple[Target, ...]) -> None:
        """A key may bring back an event that is half applied, whose record must stay."""
        if not os.path.lexists(self._path):
            own = _Proposal(*self._facts(patch), targets, os.urandom(16).hex())
            self._declared.write(_PROPOSED, own)

    def approved(self) -> Approved:
        own = load(_Proposal, self._path)
        event, patch, _ = _approved(self._workspace, self.id, own.applier if own else "")
        if not own or own.top != self._workspace.checkout.top:
            raise NotPermittedError(
                f"HITL event '{self.id}' was not proposed in this worktree, so it is not applied "
                f"here. Apply it in {event.worktree}, or propose it again.",
                event=event,
            )
        targets = event.action.targets if event.action else ()
        if (*self._facts(patch), targets) != own[:3] or event.id != self.id:
            raise ConflictError(
                f"The server's diff for HITL event '{self.id}' is not the one that was proposed "
                "here. Nothing was applied.",
                code="changed",
                event=event,
            )
        self._own = own
        return Approved(event, patch, own.applying)

    def begin(self, files: tuple[Rewrite, ...]) -> None:
        self._declared.write(_PROPOSED, self._own._replace(applying=files))
        _begin(self._workspace, self.id, files, self._own.applier)

    def finish(self, *, forced: bool) -> Event:
        event = _finish(self._workspace, self.id, self._own.applier, forced)
        # Then no server, not even a restored one, has it applied again.
        self._declared.remove(_PROPOSED)
        return event

    def abandon(self, reason: str) -> None:
        _abandon(self._workspace, self.id, reason, self._own.applier)
        self._declared.write(_PROPOSED, self._own._replace(applying=()))

    def _facts(self, patch: bytes) -> tuple[str, str]:
        return self._workspace.checkout.top, hashlib.sha256(patch).hexdigest()


def declare(
    workspace: Workspace, patch: bytes, targets: tuple[Target, ...], ask: Callable[[], Event]
) -> Event:
    """A client's proposal."""
    with workspace.home.as_owner():
        workspace.home.files.prepare(REMOTE)  # Refused before anyone is asked.
    event = ask()
    with workspace.home.as_owner():
        ClientRecords(workspace, event.id).declare(patch, targets)
    return event


@verb("apply.approved", "agent")
def _approved(workspace: Workspace, ref: str, applier: str) -> Approved:
    with workspace.open_event(ref, "all") as (_, lifecycle, event_id):
        return proposals.approved(lifecycle, workspace.call(), event_id, applier)


@verb("apply.begin", "agent", writes=True)
def _begin(workspace: Workspace, event_id: str, files: tuple[Rewrite, ...], applier: str) -> None:
    with as_requester(workspace, event_id) as lifecycle:
        action = lifecycle.peek(event_id).action
        targets = action.targets if action else ()
        if sorted(file.path for file in files) != sorted(target.path for target in targets):
            raise ConflictError(f"Those are not the files of HITL event '{event_id}'.")
        proposals.begin(lifecycle, workspace.call(), event_id, files, clean_text(applier, "id"))


@verb("apply.finish", "agent")
def _finish(workspace: Workspace, event_id: str, applier: str, forced: bool) -> Event:
    with as_requester(workspace, event_id) as lifecycle:
        event = proposals.finish(lifecycle, workspace.call(), event_id, applier, forced=forced)
    if workspace.caller.session:
        from ace_hitl.sessions.heartbeat import note_ending_seen, record_if_known

        note_ending_seen(workspace, event.id)
        record_if_known(workspace)
    return event


@verb("apply.abandon", "agent")
def _abandon(workspace: Workspace, event_id: str, reason: str, applier: str) -> None:
    with as_requester(workspace, event_id) as lifecycle:
        reason = clean_text(storable(reason), "reason")
        proposals.abandon(lifecycle, workspace.call(), event_id, reason, applier)
